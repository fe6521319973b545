/*
 * Copies between buffers, of any datatype and in any memory, and packed bytes. Gaps are neither
 * read nor written, and short runs go in batches, not in a copy call each.
 *
 * The stream is one of the buffer's context. The program's work on the buffer must be finished
 * before a call's first transfer, and the copies are done when that stream is idle.
 */
#ifndef MCA_COLL_GPU_DEVICE_PACK_H
#define MCA_COLL_GPU_DEVICE_PACK_H

#include "device/buffer.h"
#include "device/streams.h"

typedef enum {
    MCA_COLL_GPU_PACK_FROM_BUFFER, /* from the buffer */
    MCA_COLL_GPU_UNPACK_TO_BUFFER,
} mca_coll_gpu_direction_t;

/* A series of copies, all with buffers in the same memory. Set the first five and zero the rest.
 */
typedef struct {
    mca_coll_gpu_stream_t stream;
    mca_coll_gpu_direction_t direction;
    const mca_coll_gpu_memory_t *packed_memory; /* holds the packed bytes; NULL if the host does */
    bool single;   /* there is only one copy, so a batch would not pay */
    bool in_turns; /* processes take turns on the GPU */

    int rc;
    char *packed; /* of the batch */
    uint32_t runs, bytes;
} mca_coll_gpu_packer_t;

/* Copies the cursor's next bytes, by the end of the series. Nothing may wait in between. */
void mca_coll_gpu_packer_add(mca_coll_gpu_packer_t *packer, mca_coll_gpu_cursor_t *cursor,
                             char *packed, size_t bytes);
int mca_coll_gpu_packer_end(mca_coll_gpu_packer_t *packer);

/* A series of one, with the packed bytes on the host. */
int mca_coll_gpu_pack_on_host(mca_coll_gpu_stream_t stream, mca_coll_gpu_cursor_t *cursor,
                              char *packed, size_t bytes, mca_coll_gpu_direction_t direction);

/* Whether the CPU would read that much of the memory itself, with no call to the runtime. */
bool mca_coll_gpu_reads_by_cpu(const mca_coll_gpu_memory_t *memory, size_t bytes);

void mca_coll_gpu_packer_close(void);

#endif
