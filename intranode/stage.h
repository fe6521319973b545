/* What a node's ranks do together for a call: all of it, or one stage of one chunk. */
#ifndef MCA_COLL_GPU_INTRANODE_STAGE_H
#define MCA_COLL_GPU_INTRANODE_STAGE_H

#include "algorithms/task.h"
#include "call/call.h"
#include "node/board.h"

/* Kernels cannot reach ordinary host memory. A stage's buffers may lie in a pinned stand-in for
 * some, which is its own while it has claimed the pools. */
typedef struct {
    char *host, *pinned;
    mca_coll_gpu_range_t ranges[MCA_COLL_GPU_SIDES]; /* copied in before the stage, and out after */
} mca_coll_gpu_bounce_t;

typedef struct {
    mca_coll_gpu_call_t *call;
    bool is_whole;        /* it is the whole call */
    size_t round, rounds; /* see intranode/in_place.h */
    const mca_coll_gpu_buffer_t *buffers;
    mca_coll_gpu_bounce_t bounce;                    /* only if it is not the whole call */
    mca_coll_gpu_task_t task;                        /* without its addresses */
    ptrdiff_t share_offsets[MCA_COLL_GPU_MAX_RANKS]; /* of each share in our output, for a gather */
    mca_coll_gpu_block_table_t table; /* for an all-to-all, or a post that is STRIDED */
    mca_coll_gpu_post_t post;         /* as far as mca_coll_gpu_describe_post fills it */
} mca_coll_gpu_stage_t;

/* Whether the host algorithm can serve such a call. */
bool mca_coll_gpu_suits_host(const mca_coll_gpu_args_t *args);

/* Fills in what the ranks compare, and why the call's type or operation would rule out kernels.
 * Returns what kernels do with its elements. */
mca_coll_gpu_reduction_t mca_coll_gpu_describe_post(const mca_coll_gpu_call_t *call,
                                                    mca_coll_gpu_post_t *post);

/* For the blocks of an all-to-all that stay on a node of that many ranks. The call's sides name
 * them as their neighbours. */
void mca_coll_gpu_describe_local_blocks(mca_coll_gpu_call_t *call, int ranks, int rank,
                                        mca_coll_gpu_stage_t *stage);

/* For a communicator of one node. */
void mca_coll_gpu_describe_whole(mca_coll_gpu_call_t *call, mca_coll_gpu_stage_t *stage);

#endif
