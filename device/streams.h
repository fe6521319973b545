/*
 * Work on streams, and waiting for it. Queueing takes place in the context that the caller has
 * pushed; the other functions push it themselves.
 */
#ifndef MCA_COLL_GPU_STREAMS_H
#define MCA_COLL_GPU_STREAMS_H

#include "device/device.h"

typedef struct {
    mca_coll_gpu_context_t context; /* 0 for host memory, whose stream is always idle */
    void *handle;                   /* NULL for the default stream */
} mca_coll_gpu_stream_t;

/* A stream whose work waits for the program's on the default stream. It is that stream itself,
 * unless a blocking stream is being captured: any use of the default stream would invalidate the
 * capture. Get it just before each use, in its context. */
mca_coll_gpu_stream_t mca_coll_gpu_stream_behind_program(mca_coll_gpu_context_t context);

/* A stream that does not wait for the default one; or that one, if the runtime has no other to
 * give. It lasts until the program resets the device, so do not keep it between calls. */
mca_coll_gpu_stream_t mca_coll_gpu_side_stream(mca_coll_gpu_context_t context);

typedef enum {
    MCA_COLL_GPU_NOT_CAPTURED,
    MCA_COLL_GPU_CAPTURED,
    MCA_COLL_GPU_CAPTURE_INVALID, /* it takes no work until the program ends the capture */
} mca_coll_gpu_capture_t;

mca_coll_gpu_capture_t mca_coll_gpu_capture_of(mca_coll_gpu_stream_t stream);

/* Whether work in the context of a stream of ours has failed, so that none will run there again. It
 * does not wait. */
bool mca_coll_gpu_is_broken(mca_coll_gpu_stream_t stream);

int mca_coll_gpu_copy(mca_coll_gpu_stream_t stream, void *to, const void *from, size_t bytes);

/* A short copy to the GPU, made so that it need not wait for this process's turn on that GPU. */
int mca_coll_gpu_copy_out_of_turn(mca_coll_gpu_stream_t stream, char *to, const char *from,
                                  size_t bytes);

int mca_coll_gpu_zero(mca_coll_gpu_stream_t stream, void *at, size_t bytes);
int mca_coll_gpu_queue_kernel(mca_coll_gpu_stream_t stream, const void *kernel, const void *args,
                              size_t blocks, int threads);

/* Whether the current GPU can launch our kernels while the one ahead of them is still running
 * (kernels/platform.h). That hides most of the time that a queued launch takes. */
bool mca_coll_gpu_can_launch_early(void);

/* Only where it can, and for a kernel that waits for the one ahead of it by itself. */
int mca_coll_gpu_queue_kernel_early(mca_coll_gpu_stream_t stream, const void *kernel,
                                    const void *args, size_t blocks, int threads);

/* Whether a stream is idle, or has failed and so set *rc. */
bool mca_coll_gpu_is_idle(mca_coll_gpu_stream_t stream, int *rc);

/* The same of two streams, which are often one. */
bool mca_coll_gpu_both_idle(const mca_coll_gpu_stream_t streams[2], int *rc);

#endif
