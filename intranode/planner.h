/*
 * Step 2 of a stage on a node: from an agreement to a plan. It chooses a team and a variant, and on
 * first use connects the team, tests the variant and maps the buffers. Each of those can fail. All
 * ranks learn of that in a vote, and choose again without what failed.
 */
#ifndef MCA_COLL_GPU_INTRANODE_PLANNER_H
#define MCA_COLL_GPU_INTRANODE_PLANNER_H

#include "intranode/agree.h"
#include "intranode/self_test.h"

typedef struct {
    mca_coll_gpu_reason_t reason; /* for the report: why the plan has no variant, or a slow one */

    /* The choice so far. */
    mca_coll_gpu_team_t *team;
    mca_coll_gpu_launch_mode_t mode;
    mca_coll_gpu_facts_t facts;
    int variant; /* an index of the table, or -1 */
    mca_coll_gpu_map_scope_t scope;
    int at;

    /* For a persistent request: the ranks' posts from which its plan was made. The owner provides
     * room for them. */
    mca_coll_gpu_post_t *planned_for;

    /* The selector's latest answer. Loops often repeat a size, in whatever buffers. */
    mca_coll_gpu_facts_t selected_for;
    int selected;

    uint64_t traced[16]; /* hashes of the latest choices, so that each is printed once */
    unsigned traces;
    mca_coll_gpu_self_test_t self_test;
} mca_coll_gpu_planner_t;

/* Two parts of planning, for a caller that wants them done early. Both are resumable. */
bool mca_coll_gpu_connect_team(mca_coll_gpu_planner_t *planner, mca_coll_gpu_team_t *team,
                               mca_coll_gpu_node_t *node);
bool mca_coll_gpu_test_variant(mca_coll_gpu_planner_t *planner, mca_coll_gpu_setup_t *setup,
                               mca_coll_gpu_team_t *team, int variant,
                               mca_coll_gpu_launch_mode_t mode, bool strided);

/* Resumable, under a claim of the pool. It fills in the task's addresses. A persistent request's
 * plan is left as it is if the ranks have posted the same as when it was made. */
bool mca_coll_gpu_plan(mca_coll_gpu_planner_t *planner, mca_coll_gpu_setup_t *setup,
                       mca_coll_gpu_stage_t *stage, const mca_coll_gpu_agreement_t *agreement,
                       mca_coll_gpu_plan_t *plan);

#endif
