/* Launches kernels that tell the host when they have ended. A launcher runs one at a time. */
#ifndef MCA_COLL_GPU_DEVICE_LAUNCHER_H
#define MCA_COLL_GPU_DEVICE_LAUNCHER_H

#include "device/device.h"
#include "device/graphs.h"
#include "device/marks.h"
#include "kernels/kernels.h"

enum {
    MCA_COLL_GPU_PROGRAM_WORDS = 16 * 1024
};

/* Pinned memory that the host and the kernel share. */
typedef struct {
    mca_coll_gpu_signals_t signals;
    uint32_t cursors[MCA_COLL_GPU_MAX_LANES];
    uint64_t upload[MCA_COLL_GPU_PROGRAM_WORDS];
} mca_coll_gpu_mailbox_t;

typedef struct {
    mca_coll_gpu_mailbox_t *mailbox;
    mca_coll_gpu_mailbox_t *mailbox_on_device;
    mca_coll_gpu_graphs_t *graphs;
    void *own_stream; /* which does not wait for the default stream */
} mca_coll_gpu_launcher_t;

/* A kernel that has been launched. */
typedef struct {
    mca_coll_gpu_signals_t *signals;
    mca_coll_gpu_stream_t stream;
    mca_coll_gpu_mark_t mark; /* behind the kernel, if that is on the default stream */
    int blocks;               /* 0 if the launch failed */
    int ended;
    unsigned polls;
    bool by_flag;
    bool stopped; /* a block ended before its work did */
} mca_coll_gpu_running_t;

int mca_coll_gpu_launcher_open(mca_coll_gpu_launcher_t *launcher);

/* After a device reset the stream is gone already, and `alive` is false. */
void mca_coll_gpu_launcher_close(mca_coll_gpu_launcher_t *launcher, bool alive);

/* Queues a copy of at most MCA_COLL_GPU_PROGRAM_WORDS to device memory, for the next launch. */
int mca_coll_gpu_launcher_upload(mca_coll_gpu_launcher_t *launcher, mca_coll_gpu_stream_t stream,
                                 void *to, const uint64_t *words, size_t count);

int mca_coll_gpu_launch(mca_coll_gpu_launcher_t *launcher, mca_coll_gpu_stream_t stream,
                        const mca_coll_gpu_launch_t *launch, mca_coll_gpu_running_t *kernel);

/* Whether the kernel has ended and its writes are visible everywhere, or it failed and so set *rc.
 */
bool mca_coll_gpu_kernel_ended(mca_coll_gpu_running_t *kernel, int *rc);

/* Makes the kernel give up its waits. */
void mca_coll_gpu_kernel_abort(mca_coll_gpu_running_t *kernel);

#endif
