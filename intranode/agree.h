/*
 * Step 1 of a stage on a node: each rank posts a description of its part on the board, waits for
 * the others' posts, and derives the same agreement from them as every other rank does.
 */
#ifndef MCA_COLL_GPU_INTRANODE_AGREE_H
#define MCA_COLL_GPU_INTRANODE_AGREE_H

#include "base/wait_notice.h"
#include "intranode/setup.h"
#include "intranode/stage.h"

typedef struct {
    mca_coll_gpu_reason_t reason; /* why kernels cannot serve the stage */
    uint64_t reason_ranks;        /* that posted this reason */
    int mismatched_rank;          /* the first whose call differs from that of rank 0; or 0 */
    uint64_t exported_ranks, scratch_ranks;
    mca_coll_gpu_reason_t why_unexported; /* the last in the list that any rank has posted */
    int workspaces;                       /* the most that any rank has posted */
    bool any_evicted, any_strided;
    bool suits_host; /* on all ranks */
    bool all_exclusive, any_exclusive;
    bool entry_barrier; /* kernels in peers' buffers begin by waiting for each other */

    /* The one field that can differ between ranks. If it is false, this rank's kernel must be
     * enqueued on the default stream, behind the program's earlier work. */
    bool earlier_work_done;
} mca_coll_gpu_agreement_t;

typedef struct {
    mca_coll_gpu_wait_notice_t notice;
    int at, rc;
} mca_coll_gpu_agree_state_t;

/* Resumable, while the pool is held. It may export the stage's buffers, as the stage's post then
 * says, and the caller must unpin them in the end. If the board has an error afterwards, there is
 * no agreement. */
bool mca_coll_gpu_agree(mca_coll_gpu_agree_state_t *state, mca_coll_gpu_setup_t *setup,
                        mca_coll_gpu_stage_t *stage, mca_coll_gpu_agreement_t *agreement);

/* Resumable. It only compares the posts, and needs nothing of the stage but its call and post. */
bool mca_coll_gpu_meet(mca_coll_gpu_agree_state_t *state, mca_coll_gpu_node_t *node,
                       const mca_coll_gpu_stage_t *stage, mca_coll_gpu_agreement_t *agreement);

static inline bool mca_coll_gpu_wants_kernels(const mca_coll_gpu_stage_t *stage,
                                              mca_coll_gpu_reason_t reason)
{
    return MCA_COLL_GPU_NO_REASON == reason && MCA_COLL_GPU_HOST != stage->post.forced;
}

#endif
