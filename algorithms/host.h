/* The host algorithm, for any memory, any datatype of a gather, and any operation. */
#ifndef MCA_COLL_GPU_HOST_H
#define MCA_COLL_GPU_HOST_H

#include "algorithms/task.h"
#include "device/buffer.h"
#include "device/streams.h"
#include "node/node.h"

enum {
    /* A rank has two windows coming in and two going out. An element must fit one. */
    MCA_COLL_GPU_WINDOW = MCA_COLL_GPU_HOST_SLOT_BYTES / 4
};

/* It starts as zero. */
typedef struct {
    mca_coll_gpu_node_t *node;
    const mca_coll_gpu_task_t *task;                   /* its addresses are not used */
    const mca_coll_gpu_buffer_t *buffers;              /* the input and the output */
    mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES]; /* for their copies */
    const mca_coll_gpu_args_t
        *args;     /* for a reduction's type, which has no gaps, and an all-to-all's blocks */
    bool in_turns; /* the ranks take turns on a GPU */
    int rc;        /* of the wait for the program's work on them, which the caller has done */

    uint64_t failed; /* ranks, or none if all ended well; each has its cause in the node */

    int at;
    size_t window, windows, step;
    int parts; /* of a window: one, or in an all-to-all one for each rank */
    int cursor_count;
    mca_coll_gpu_cursor_t *cursors; /* by part and side. The owner frees them. */
} mca_coll_gpu_host_t;

/* right = left op right, for packed elements of a reduction. */
void mca_coll_gpu_combine(const mca_coll_gpu_args_t *args, const char *left, char *right,
                          size_t bytes);

/* Resumable, under a claim of the pool. It ends with a vote. */
bool mca_coll_gpu_host_run(mca_coll_gpu_host_t *host);

#endif
