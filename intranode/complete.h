/*
 * Step 4 of a stage on a node: learns that the kernels of all ranks have ended, and whether one
 * failed. Until then a peer's kernel may still be working in this rank's buffers.
 *
 * A kernel that may not wait for its peers stops where it would have to. This step launches it
 * again whenever a peer has made progress.
 */
#ifndef MCA_COLL_GPU_INTRANODE_COMPLETE_H
#define MCA_COLL_GPU_INTRANODE_COMPLETE_H

#include "intranode/enqueue.h"

/* Zero it before each run, apart from the deadline. */
typedef struct {
    double deadline; /* in microseconds, after which the kernel is aborted; 0 for none */
    bool timed_out;
    uint64_t failed_ranks; /* the result; each has its cause saved in its node */

    int at, kernel_at;
    unsigned polls;
    uint64_t published_steps;
    bool aborted;
} mca_coll_gpu_completion_t;

/* Resumable, on all ranks of the node. */
bool mca_coll_gpu_complete(mca_coll_gpu_completion_t *completion,
                           mca_coll_gpu_enqueued_t *enqueued);

#endif
