/*
 * Takes a stage through its four steps among the ranks of a node: agree, plan, enqueue and
 * complete. Where no kernel can serve, the host algorithm takes the place of the last two. A stage
 * on the program's stream ends after the third.
 */
#ifndef MCA_COLL_GPU_INTRANODE_RUN_H
#define MCA_COLL_GPU_INTRANODE_RUN_H

#include "algorithms/host.h"
#include "intranode/in_place.h"
#include "intranode/on_stream.h"
#include "node/claim.h"

/* A channel has one of these, and runs one stage at a time. */
typedef struct {
    mca_coll_gpu_setup_t setup;

    /* The stage under way, which the caller describes, and what the steps make of it. */
    mca_coll_gpu_stage_t stage;
    mca_coll_gpu_agreement_t agreement;
    mca_coll_gpu_plan_t plan;
    mca_coll_gpu_enqueued_t enqueued;
    mca_coll_gpu_outcome_t outcome;

    /* The state of each step, which only that step touches. */
    mca_coll_gpu_agree_state_t agreeing;
    mca_coll_gpu_claim_t claim;
    mca_coll_gpu_completion_t completion;
    mca_coll_gpu_copy_back_t copy_back;
    mca_coll_gpu_planner_t planner;
    mca_coll_gpu_on_stream_t on_stream;
    mca_coll_gpu_host_t host;

    bool on_pool; /* the pool is on the call's GPU */
    int at, agreed_at, claimed_at, kernels_at;
} mca_coll_gpu_intranode_t;

/* Its node is still to be opened. Returns NULL if there is no memory. */
mca_coll_gpu_intranode_t *mca_coll_gpu_intranode_new(ompi_communicator_t *comm);
void mca_coll_gpu_intranode_free(mca_coll_gpu_intranode_t *run);

/* Whether the GPU has the stage's work, and the host only waits for it. */
static inline bool mca_coll_gpu_intranode_is_completing(const mca_coll_gpu_intranode_t *run)
{
    return 0 != run->completion.at;
}

/* Resumable, in the call's context, once the stage is described. If it ends without an error and
 * the outcome's algorithm is BELOW, the component below must still serve the call. */
bool mca_coll_gpu_intranode_run(mca_coll_gpu_intranode_t *run);

#endif
