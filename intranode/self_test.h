/*
 * The known-answer test that a variant must pass before a team relies on it. A node can claim peer
 * access that loses writes, and this finds that out in memory of our own.
 */
#ifndef MCA_COLL_GPU_INTRANODE_SELF_TEST_H
#define MCA_COLL_GPU_INTRANODE_SELF_TEST_H

#include "intranode/complete.h"

enum {
    MCA_COLL_GPU_TEST_WORDS = MCA_COLL_GPU_TEST_BYTES / sizeof(uint32_t)
};

typedef enum {
    MCA_COLL_GPU_TEST_PASSED,
    MCA_COLL_GPU_TEST_FAILED,
    MCA_COLL_GPU_TEST_LATE, /* it ran out of time, though the links lose nothing */
} mca_coll_gpu_verdict_t;

typedef struct {
    mca_coll_gpu_verdict_t verdict; /* the same on all ranks */

    uint64_t failed_ranks;
    int at, trial_at, rc;
    mca_coll_gpu_mark_t mark;
    mca_coll_gpu_task_t task;
    ptrdiff_t share_offsets[MCA_COLL_GPU_MAX_RANKS];
    mca_coll_gpu_block_table_t table; /* of every rank */
    uint32_t words[MCA_COLL_GPU_SIDES][MCA_COLL_GPU_TEST_WORDS];
    mca_coll_gpu_plan_t plan;
    mca_coll_gpu_enqueued_t enqueued;
    mca_coll_gpu_completion_t completion;
} mca_coll_gpu_self_test_t;

/* Resumable, under a claim of the pool. `variant` is an index of the table. A failure is shown to
 * the user. */
bool mca_coll_gpu_self_test(mca_coll_gpu_self_test_t *test, mca_coll_gpu_node_t *node,
                            const mca_coll_gpu_team_t *team, int variant,
                            mca_coll_gpu_launch_mode_t mode, bool strided);

#endif
