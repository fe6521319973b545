/*
 * Copies out of write-combined memory, such as a GPU's behind a large BAR. The CPU does not cache
 * it, so every ordinary load is a round trip over the bus, while a streaming load fetches a whole
 * line. Needs nothing from Open MPI or a GPU runtime, so the benchmark uses it too.
 */
#ifndef MCA_COLL_GPU_STREAMING_H
#define MCA_COLL_GPU_STREAMING_H

#include <stddef.h>

/*
 * Like memcpy, for any alignment and length. It loads each byte of [from, from + bytes) once, and
 * no other. The CPU may fetch the rest of their 64-byte lines, which lie in the same pages.
 *
 * The caller must have seen the GPU's writes complete. No load here is older than that.
 */
void mca_coll_gpu_stream_from(void *to, const void *from, size_t bytes);

typedef struct {
    const char *name;
    void (*copy)(void *to, const void *from, size_t bytes);
} mca_coll_gpu_stream_form_t;

/* The forms that this CPU can run, up to one with no name. The first is the widest, and in use. */
const mca_coll_gpu_stream_form_t *mca_coll_gpu_stream_forms(void);

#endif
