/* Launches one kernel at a time, and tells when it has ended. */
#ifndef MCA_COLL_GPU_LAUNCHER_H
#define MCA_COLL_GPU_LAUNCHER_H

#include "device/device.h"
#include "device/graphs.h"
#include "kernels/kernels.h"

enum {
    MCA_COLL_GPU_PROGRAM_WORDS = 16 * 1024
};

/* Pinned memory that the host and the kernel share. */
typedef struct {
    mca_coll_gpu_signals_t signals;
    uint32_t cursors[MCA_COLL_GPU_MAX_LANES];
    uint64_t program[MCA_COLL_GPU_PROGRAM_WORDS];
} mca_coll_gpu_mailbox_t;

typedef struct {
    mca_coll_gpu_mailbox_t *mailbox;
    mca_coll_gpu_mailbox_t *mailbox_on_device;
    mca_coll_gpu_graphs_t *graphs;
    void *own_stream;
    void *stream; /* of the launch under way */
    int blocks, ended;
    unsigned polls;
    bool by_flag;
    bool stopped; /* a block ended before its work did */
} mca_coll_gpu_launcher_t;

int mca_coll_gpu_launcher_open(mca_coll_gpu_launcher_t *launcher);

/* After a device reset the stream is gone already, and `alive` is false. */
void mca_coll_gpu_launcher_close(mca_coll_gpu_launcher_t *launcher, bool alive);

/* Chooses the stream of the next launches. Behind the default stream, a kernel need not be held
 * back until that stream is idle. */
void mca_coll_gpu_launcher_set_stream(mca_coll_gpu_launcher_t *launcher,
                                      bool behind_default_stream);

/* Copies the console's program to device memory, ahead of the next launch. */
int mca_coll_gpu_launcher_upload(mca_coll_gpu_launcher_t *launcher, void *to, size_t words);

int mca_coll_gpu_launch(mca_coll_gpu_launcher_t *launcher, const mca_coll_gpu_launch_t *launch);

/* Whether the kernel has ended and its writes are visible everywhere, or it failed and so set *rc.
 */
bool mca_coll_gpu_launcher_ended(mca_coll_gpu_launcher_t *launcher, int *rc);

/* Makes the kernel give up its waits. */
void mca_coll_gpu_launcher_abort(mca_coll_gpu_launcher_t *launcher);

#endif
