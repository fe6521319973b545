#include "intranode/plan.h"

#include <stdlib.h>

void mca_coll_gpu_plan_write(mca_coll_gpu_plan_t *plan, const mca_coll_gpu_variant_t *variant,
                             const mca_coll_gpu_task_t *task, const mca_coll_gpu_team_t *team,
                             mca_coll_gpu_node_t *node, mca_coll_gpu_launch_mode_t mode)
{
    mca_coll_gpu_program_t program;

    plan->variant = variant;
    plan->node = node;
    plan->rc = OMPI_SUCCESS;
    mca_coll_gpu_program_begin(&program, &plan->executable, task, team, node);
    if (team->leads) {
        variant->write(&program);
        plan->rc = mca_coll_gpu_node_save_cause(node, mca_coll_gpu_program_end(&program, mode));
    }
}

void mca_coll_gpu_plan_free(mca_coll_gpu_plan_t *plan)
{
    free(plan->executable.words);
    *plan = (mca_coll_gpu_plan_t){0};
}
