/*
 * A mark stands for the work that the default stream held at some moment. It is the only way to
 * wait for that stream. Polling the stream would invalidate a capture that begins meanwhile, and
 * on ROCm 6.2 each query enqueues a marker, so that it may never read as idle.
 */
#ifndef MCA_COLL_GPU_DEVICE_MARKS_H
#define MCA_COLL_GPU_DEVICE_MARKS_H

#include "device/streams.h"

/* All zero is a mark that has been passed. */
typedef struct {
    mca_coll_gpu_context_t context;
    void *stream; /* NULL for the default one */
    void *event;  /* NULL if none could be recorded */
    bool all_streams;
    int attempts; /* to record one */
} mca_coll_gpu_mark_t;

mca_coll_gpu_mark_t mca_coll_gpu_mark(mca_coll_gpu_context_t context);

/* The work on a stream that is not being captured. */
mca_coll_gpu_mark_t mca_coll_gpu_mark_stream(mca_coll_gpu_stream_t stream);

/* The program's work that coll_gpu_wait_for names. */
mca_coll_gpu_mark_t mca_coll_gpu_mark_program(mca_coll_gpu_context_t context);

/* Whether that work is done, or has failed and so set *rc. Poll a mark until it is. After a failure
 * of the runtime this waits for the stream, and first ends any waiting kernel through `abort`. */
bool mca_coll_gpu_mark_passed(mca_coll_gpu_mark_t *mark, uint32_t *abort, int *rc);

/* For a mark that is no longer of interest. */
void mca_coll_gpu_drop_mark(mca_coll_gpu_mark_t *mark);

#endif
