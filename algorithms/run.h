/* Runs a row of the algorithm table on the node, under a claim of the pool. */
#ifndef MCA_COLL_GPU_RUN_H
#define MCA_COLL_GPU_RUN_H

#include "algorithms/algorithms.h"

typedef struct {
    mca_coll_gpu_node_t *node;
    const mca_coll_gpu_team_t *team;
    const mca_coll_gpu_variant_t *variant;
    const mca_coll_gpu_task_t *task;
    mca_coll_gpu_launch_mode_t mode;
    bool ordered;    /* the default stream has been waited for */
    double deadline; /* in microseconds, after which waits are given up; 0 for none */

    int rc;
    uint64_t failed; /* ranks, or none if all ended well; each has its cause in the node */

    int at, launch_at;
    unsigned polls;
    uint64_t progress_seen, steps_shown;
    bool given_up;
} mca_coll_gpu_run_state_t;

/* Resumable. It ends with a vote, so that no kernel of any rank is left when it is done. */
bool mca_coll_gpu_run(mca_coll_gpu_run_state_t *run);

#endif
