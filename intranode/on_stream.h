/*
 * A stage on the program's stream. Every rank launches for itself, in the communicator's workspace,
 * and no host completes the kernels.
 */
#ifndef MCA_COLL_GPU_INTRANODE_ON_STREAM_H
#define MCA_COLL_GPU_INTRANODE_ON_STREAM_H

#include "intranode/planner.h"

/* It starts as zero. */
typedef struct {
    int at;
    bool opens;    /* the call opens the workspace, so the ranks did not count it when they met */
    int candidate; /* for the next self-test: twice its variant, plus 1 if it is strided */
} mca_coll_gpu_on_stream_t;

/* Resumable, under a claim of the pool: plans the stage and enqueues it. If no kernel can serve it
 * there, it does nothing, and leaves the outcome's algorithm BELOW. */
bool mca_coll_gpu_run_on_stream(mca_coll_gpu_on_stream_t *state, mca_coll_gpu_planner_t *planner,
                                mca_coll_gpu_setup_t *setup, mca_coll_gpu_stage_t *stage,
                                const mca_coll_gpu_agreement_t *agreement,
                                mca_coll_gpu_plan_t *plan, mca_coll_gpu_outcome_t *outcome);

#endif
