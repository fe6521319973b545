/*
 * A plan is all that this rank launches for a stage. It is a value: its owner may keep it, and
 * enqueue it on any stream as often as it likes, while the pool and the mappings that it was
 * written for last.
 */
#ifndef MCA_COLL_GPU_INTRANODE_PLAN_H
#define MCA_COLL_GPU_INTRANODE_PLAN_H

#include "algorithms/algorithms.h"

/* It starts as zero. Writing it again reuses its memory. */
typedef struct {
    const mca_coll_gpu_variant_t *variant; /* NULL if no kernel can serve the stage */
    mca_coll_gpu_node_t *node;
    mca_coll_gpu_executable_t executable; /* of no blocks if this rank launches nothing */
    int rc; /* of writing it. The other ranks learn of a failure when the plan is completed. */
} mca_coll_gpu_plan_t;

/* Writes the variant's program for a task whose addresses are known. It waits for nothing. */
void mca_coll_gpu_plan_write(mca_coll_gpu_plan_t *plan, const mca_coll_gpu_variant_t *variant,
                             const mca_coll_gpu_task_t *task, const mca_coll_gpu_team_t *team,
                             mca_coll_gpu_node_t *node, mca_coll_gpu_launch_mode_t mode);

void mca_coll_gpu_plan_free(mca_coll_gpu_plan_t *plan);

#endif
