#include "intranode/complete.h"

#include "base/profile.h"
#include "base/resume.h"
#include "node/exports.h"

enum {
    POLLS_BETWEEN_CHECKS = 256
};

static void fail(mca_coll_gpu_enqueued_t *enqueued, const char *cause)
{
    enqueued->rc =
        mca_coll_gpu_node_save_cause(enqueued->plan->node, mca_coll_gpu_fail("%s", cause));
}

/* A peer that has failed will send no more data. It goes straight to the final vote, so its failure
 * shows there before this rank has voted. */
static bool must_abort(mca_coll_gpu_completion_t *completion, mca_coll_gpu_enqueued_t *enqueued)
{
    if (completion->aborted || 0 != ++completion->polls % POLLS_BETWEEN_CHECKS) {
        return completion->aborted;
    }
    if (mca_coll_gpu_board_early_failure(&enqueued->plan->node->board)) {
        completion->aborted = true;
    } else if (0 != completion->deadline && microseconds() > completion->deadline) {
        completion->aborted = completion->timed_out = true;
        fail(enqueued, "a peer's data did not arrive");
    }
    return completion->aborted;
}

static bool launch_ended(mca_coll_gpu_completion_t *completion, mca_coll_gpu_enqueued_t *enqueued)
{
    int rc = OMPI_SUCCESS;

    if (must_abort(completion, enqueued)) {
        mca_coll_gpu_kernel_abort(&enqueued->kernel);
    }
    const bool ended = mca_coll_gpu_kernel_ended(&enqueued->kernel, &rc);

    if (OMPI_SUCCESS != rc) {
        enqueued->rc = mca_coll_gpu_node_save_cause(enqueued->plan->node, rc);
    }
    return ended;
}

/* Tells the peers how far this rank's kernel has come. */
static void publish_progress(mca_coll_gpu_completion_t *completion, const mca_coll_gpu_plan_t *plan)
{
    const uint32_t *cursors = plan->node->pool->launcher.mailbox->cursors;
    mca_coll_gpu_board_t *board = &plan->node->board;
    uint64_t steps = 0;

    for (uint32_t lane = 0; lane < plan->executable.launch.args.pipeline.lanes; ++lane) {
        steps += cursors[lane];
    }
    board->entries[board->rank].progress += steps - completion->published_steps;
    completion->published_steps = steps;
}

/* Whether no kernel can get further, which means that a write was lost: each rank has either voted,
 * or has stopped although it had seen all the progress there is. A timeout could not tell, since
 * the ranks of a request may stay outside MPI for any time. */
static bool all_stalled(const mca_coll_gpu_enqueued_t *enqueued)
{
    mca_coll_gpu_board_t *board = &enqueued->plan->node->board;
    mca_coll_gpu_board_entry_t *own = &board->entries[board->rank];
    const uint64_t stalled = enqueued->peers_progress + own->progress + 1;

    if (stalled != own->stalled) {
        own->stalled = stalled;
    }
    MCA_COLL_GPU_FOREACH_BIT (rank,
                              first_bits(board->size) & ~mca_coll_gpu_board_early_voters(board)) {
        if (stalled != board->entries[rank].stalled) {
            return false;
        }
    }
    return mca_coll_gpu_board_peers_progress(board) == enqueued->peers_progress;
}

/* Whether a stopped kernel can get further now, or never will. */
static bool stall_is_over(mca_coll_gpu_completion_t *completion, mca_coll_gpu_enqueued_t *enqueued)
{
    if (mca_coll_gpu_board_peers_progress(&enqueued->plan->node->board) != enqueued->peers_progress
        || must_abort(completion, enqueued)) {
        return true;
    }
    if (all_stalled(enqueued)) {
        fail(enqueued, "a peer's data did not arrive");
    }
    return OMPI_SUCCESS != enqueued->rc;
}

static bool goes_on(const mca_coll_gpu_completion_t *completion,
                    const mca_coll_gpu_enqueued_t *enqueued)
{
    return OMPI_SUCCESS == enqueued->rc && !completion->aborted;
}

static bool own_kernel_done(mca_coll_gpu_completion_t *completion,
                            mca_coll_gpu_enqueued_t *enqueued)
{
    const mca_coll_gpu_plan_t *plan = enqueued->plan;

    RESUMABLE (completion->kernel_at) {
        while (0 != enqueued->kernel.blocks) {
            AWAIT(launch_ended(completion, enqueued));
            mca_coll_gpu_profile_mark(MCA_COLL_GPU_IN_KERNEL);
            if (plan->executable.resumable) {
                publish_progress(completion, plan);
            } else if (enqueued->kernel.stopped && goes_on(completion, enqueued)) {
                fail(enqueued, "a kernel stopped before its end");
            }
            if (!enqueued->kernel.stopped || !goes_on(completion, enqueued)) {
                break;
            }
            AWAIT(stall_is_over(completion, enqueued));
            if (!goes_on(completion, enqueued)) {
                break;
            }
            mca_coll_gpu_enqueue_rest(enqueued);
        }
    }
    return DONE;
}

bool mca_coll_gpu_complete(mca_coll_gpu_completion_t *completion, mca_coll_gpu_enqueued_t *enqueued)
{
    mca_coll_gpu_board_t *board = &enqueued->plan->node->board;
    mca_coll_gpu_pool_t *pool = enqueued->plan->node->pool;

    RESUMABLE (completion->at) {
        mca_coll_gpu_exports_retire_freed(false); /* here, because the host has time to spare now */
        AWAIT(own_kernel_done(completion, enqueued));
        if (0 != board->entries[board->rank].stalled) {
            board->entries[board->rank].stalled = 0;
        }
        AWAIT(mca_coll_gpu_vote_on(board, enqueued->rc));
        mca_coll_gpu_profile_mark(MCA_COLL_GPU_VOTING);
        completion->failed_ranks = board->tally;
        if (0 != completion->failed_ranks) {
            enqueued->rc = mca_coll_gpu_pool_clear_flags(pool);
            AWAIT(mca_coll_gpu_is_idle(mca_coll_gpu_pool_stream(pool), &enqueued->rc));
            pool->flags_dirty |= OMPI_SUCCESS != enqueued->rc;
        }
    }
    return DONE;
}
