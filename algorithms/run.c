#include "algorithms/run.h"

#include "base/profile.h"
#include "base/resume.h"
#include "node/exports.h"
#include "node/pool.h"

enum {
    POLLS_BETWEEN_CHECKS = 256
};

/* It goes with the claim. */
static mca_coll_gpu_program_t program;

static int prepare(const mca_coll_gpu_run_state_t *run)
{
    mca_coll_gpu_launcher_t *launcher = &mca_coll_gpu_pool.launcher;

    mca_coll_gpu_program_begin(&program, run->task, run->team, run->node);
    run->variant->write(&program);
    mca_coll_gpu_launcher_set_stream(launcher, !run->ordered);

    const int rc = mca_coll_gpu_program_end(&program, run->mode);
    return OMPI_SUCCESS != rc || 0 == program.far_words
               ? rc
               : mca_coll_gpu_launcher_upload(launcher, mca_coll_gpu_pool.program.base,
                                              program.far_words);
}

/* A rank that has failed says so in the final vote, which it reaches early. */
static bool gives_up(mca_coll_gpu_run_state_t *run)
{
    if (run->given_up || 0 != ++run->polls % POLLS_BETWEEN_CHECKS) {
        return run->given_up;
    }
    if (mca_coll_gpu_board_early_failure(&run->node->board)) {
        run->given_up = true;
    } else if (0 != run->deadline && microseconds() > run->deadline) {
        run->given_up = true;
        run->rc = mca_coll_gpu_fail("a peer's data did not arrive");
    }
    return run->given_up;
}

static bool kernel_ended(mca_coll_gpu_run_state_t *run)
{
    if (gives_up(run)) {
        mca_coll_gpu_launcher_abort(&mca_coll_gpu_pool.launcher);
    }
    return mca_coll_gpu_launcher_ended(&mca_coll_gpu_pool.launcher, &run->rc);
}

static uint64_t others_progress(const mca_coll_gpu_board_t *board)
{
    uint64_t sum = 0;

    MCA_COLL_GPU_FOREACH_BIT (rank, first_bits(board->size) & ~bit(board->rank)) {
        sum += board->entries[rank].progress;
    }
    return sum;
}

/* A kernel that stopped can get further once another member has, after it was launched. */
static void show_progress(mca_coll_gpu_run_state_t *run)
{
    const uint32_t *cursors = mca_coll_gpu_pool.launcher.mailbox->cursors;
    mca_coll_gpu_board_t *board = &run->node->board;
    uint64_t steps = 0;

    for (uint32_t lane = 0; lane < program.args.pipeline.lanes; ++lane) {
        steps += cursors[lane];
    }
    board->entries[board->rank].progress += steps - run->steps_shown;
    run->steps_shown = steps;
}

/* Whether no kernel can get further: each rank has voted, or has stopped and seen all progress. A
 * clock cannot tell, since the ranks of a request may be away for any time. */
static bool all_stalled(mca_coll_gpu_run_state_t *run)
{
    mca_coll_gpu_board_t *board = &run->node->board;
    const uint64_t stalled = run->progress_seen + board->entries[board->rank].progress + 1;

    if (stalled != board->entries[board->rank].stalled) {
        board->entries[board->rank].stalled = stalled;
    }
    MCA_COLL_GPU_FOREACH_BIT (rank,
                              first_bits(board->size) & ~mca_coll_gpu_board_early_voters(board)) {
        if (stalled != board->entries[rank].stalled) {
            return false;
        }
    }
    if (others_progress(board) != run->progress_seen) {
        return false;
    }
    run->rc = mca_coll_gpu_fail("a peer's data did not arrive");
    return true;
}

static bool is_stepwise(const mca_coll_gpu_run_state_t *run)
{
    return !run->mode.waits && program.track_count > 0;
}

static bool launch_and_wait(mca_coll_gpu_run_state_t *run)
{
    mca_coll_gpu_launcher_t *launcher = &mca_coll_gpu_pool.launcher;
    const mca_coll_gpu_board_t *board = &run->node->board;

    RESUMABLE (run->launch_at) {
        while (OMPI_SUCCESS == run->rc && !run->given_up) {
            run->progress_seen = is_stepwise(run) ? others_progress(board) : 0;
            mca_coll_gpu_profile_mark(MCA_COLL_GPU_PLANNING);
            run->rc = mca_coll_gpu_launch(launcher, &program.launch);
            mca_coll_gpu_profile_mark(MCA_COLL_GPU_LAUNCHING);
            mca_coll_gpu_exports_retire(false); /* while there is time to spare */
            AWAIT(0 == launcher->blocks || kernel_ended(run));
            mca_coll_gpu_profile_mark(MCA_COLL_GPU_IN_KERNEL);
            if (!is_stepwise(run)) {
                if (launcher->stopped && !run->given_up && OMPI_SUCCESS == run->rc) {
                    run->rc = mca_coll_gpu_fail("a kernel stopped before its end");
                }
                break;
            }
            show_progress(run);
            if (!launcher->stopped) {
                break;
            }
            program.args.pipeline.resume = 1;
            AWAIT(OMPI_SUCCESS != run->rc || others_progress(board) != run->progress_seen
                  || gives_up(run) || all_stalled(run));
        }
    }
    return DONE;
}

bool mca_coll_gpu_run(mca_coll_gpu_run_state_t *run)
{
    mca_coll_gpu_board_t *board = &run->node->board;

    RESUMABLE (run->at) {
        run->given_up = false;
        run->steps_shown = 0;
        run->rc = run->team->leads ? prepare(run) : OMPI_SUCCESS;
        if (run->team->leads && program.launch.blocks > 0) {
            AWAIT(launch_and_wait(run));
        } else {
            mca_coll_gpu_exports_retire(false);
        }
        if (0 != board->entries[board->rank].stalled) {
            board->entries[board->rank].stalled = 0;
        }
        mca_coll_gpu_node_save_cause(run->node, run->rc);
        AWAIT(mca_coll_gpu_vote_on(board, run->rc));
        mca_coll_gpu_profile_mark(MCA_COLL_GPU_VOTING);
        run->failed = board->tally;
        if (0 != run->failed) {
            run->rc = mca_coll_gpu_pool_clear_flags();
            AWAIT(mca_coll_gpu_is_idle(mca_coll_gpu_pool_stream(), &run->rc));
            mca_coll_gpu_pool.flags_dirty |= OMPI_SUCCESS != run->rc;
        }
    }
    return DONE;
}
