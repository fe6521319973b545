#include "intranode/run.h"

#include "base/resume.h"
#include "call/observation.h"
#include "call/ordering.h"
#include "intranode/errors.h"
#include "intranode/inline_data.h"
#include "node/exports.h"

#include <stdlib.h>
#include <string.h>

/* The planner's array of posts follows the structure. A node with more ranks than the
 * limit is never used. */
mca_coll_gpu_intranode_t *mca_coll_gpu_intranode_new(ompi_communicator_t *comm)
{
    const size_t ranks = MIN(ompi_comm_size(comm), MCA_COLL_GPU_MAX_RANKS);
    mca_coll_gpu_intranode_t *run = calloc(1, sizeof(*run) + ranks * sizeof(mca_coll_gpu_post_t));

    if (NULL != run) {
        run->planner.planned_for = (void *) (run + 1);
    }
    return run;
}

void mca_coll_gpu_intranode_free(mca_coll_gpu_intranode_t *run)
{
    if (NULL != run) {
        mca_coll_gpu_plan_free(&run->plan);
        free(run->host.cursors);
        mca_coll_gpu_mappings_reset(&run->setup.mappings);
        mca_coll_gpu_workspace_release(&run->setup.for_stream);
        mca_coll_gpu_node_close(&run->setup.node);
        free(run);
    }
}

/* Forming the teams anew takes milliseconds, so a channel stays on its GPU until several calls in a
 * row have been on another. */
static bool stays_on_other_gpu(mca_coll_gpu_setup_t *setup, mca_coll_gpu_context_t context)
{
    const mca_coll_gpu_pool_t *usual = setup->node.pool;

    if (NULL != usual && 0 != usual->context && context != usual->context) {
        return setup->other_gpu.calls-- > 0 && mca_coll_gpu_is_alive(&usual->staging);
    }
    mca_coll_gpu_backoff_reset(&setup->other_gpu, true);
    return false;
}

/* Holds the pools, and returns whether one is on the call's GPU. If the stage's buffers are not all
 * there too, the post gets the reason. */
static bool hold_pool(mca_coll_gpu_setup_t *setup, mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_context_t context = mca_coll_gpu_work_context(stage->call);
    const bool wants_pool =
        0 != context && !stage->call->gpu_failed && !stays_on_other_gpu(setup, context);
    const bool on_pool = mca_coll_gpu_pool_hold(wants_pool ? context : 0, &setup->node.pool);
    const mca_coll_gpu_pool_t *pool = setup->node.pool;
    mca_coll_gpu_reason_t reason = MCA_COLL_GPU_NO_REASON;

    if (on_pool) {
        stage->post.generation = mca_coll_gpu_pool_info(pool)->generation;
    } else if (0 == context) {
        reason = MCA_COLL_GPU_MIXED_MEMORY;
    } else {
        mca_coll_gpu_workspaces_collect(); /* one may be what keeps the pool from being set up again
                                            */
        reason = !wants_pool || 0 != pool->context ? MCA_COLL_GPU_OTHER_GPU
                 : pool->put_off                   ? MCA_COLL_GPU_BUSY
                                                   : MCA_COLL_GPU_NO_POOL;
    }
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        const mca_coll_gpu_buffer_t *buffer = &stage->buffers[side];

        if (0 != buffer->bytes && context != buffer->memory.context) {
            reason = MAX(reason, mca_coll_gpu_on_device(buffer) ? MCA_COLL_GPU_OTHER_GPU
                                                                : MCA_COLL_GPU_MIXED_MEMORY);
        }
    }
    stage->post.reason = MAX(stage->post.reason, reason);
    return on_pool;
}

static mca_coll_gpu_stream_t stream_for_kernel(const mca_coll_gpu_agreement_t *agreement,
                                               const mca_coll_gpu_pool_t *pool)
{
    return agreement->earlier_work_done ? mca_coll_gpu_pool_stream(pool)
                                        : mca_coll_gpu_stream_behind_program(pool->context);
}

static void prepare_host_algorithm(mca_coll_gpu_host_t *host, mca_coll_gpu_setup_t *setup,
                                   const mca_coll_gpu_stage_t *stage)
{
    host->node = &setup->node;
    host->in_turns = setup->by_rank.time_sliced;
    host->task = &stage->task;
    host->buffers = stage->buffers;
    host->args = &stage->call->args;
    host->rc = OMPI_SUCCESS;
    mca_coll_gpu_streams_for(stage->buffers, host->streams);
}

/* Plans, enqueues and completes. If no kernel can serve, the outcome's algorithm stays BELOW. */
static bool run_kernels(mca_coll_gpu_intranode_t *run)
{
    const mca_coll_gpu_agreement_t *agreement = &run->agreement;
    mca_coll_gpu_stage_t *stage = &run->stage;
    mca_coll_gpu_node_t *node = &run->setup.node;
    mca_coll_gpu_outcome_t *outcome = &run->outcome;

    RESUMABLE (run->kernels_at) {
        stage->rounds =
            mca_coll_gpu_rounds(&stage->task, node->board.size, agreement->scratch_ranks);
        for (stage->round = 0; stage->round < stage->rounds && OMPI_SUCCESS == outcome->rc;
             ++stage->round) {
            AWAIT(mca_coll_gpu_plan(&run->planner, &run->setup, stage, agreement, &run->plan));
            outcome->reason = run->planner.reason;
            if (NULL == run->plan.variant) {
                break;
            }
            outcome->algorithm = run->plan.variant->algorithm;
            mca_coll_gpu_observe_algorithm(stage->call, outcome->algorithm);
            mca_coll_gpu_enqueue(&run->plan, stream_for_kernel(agreement, node->pool),
                                 &run->enqueued);
            run->completion = (mca_coll_gpu_completion_t){0};
            AWAIT(mca_coll_gpu_complete(&run->completion, &run->enqueued));
            outcome->rc =
                mca_coll_gpu_report_failure(node, run->completion.failed_ranks, stage->call);
            if (OMPI_SUCCESS == outcome->rc && 0 != agreement->scratch_ranks) {
                AWAIT(mca_coll_gpu_copy_back(&run->copy_back, node, stage));
                outcome->rc =
                    mca_coll_gpu_report_failure(node, run->copy_back.failed_ranks, stage->call);
            }
        }
    }
    return DONE;
}

/* Closing a mapping waits for the GPU, so this is left to other calls and the helper thread, unless
 * a rank is short of memory. */
static bool run_claimed_on_stream(mca_coll_gpu_intranode_t *run)
{
    const mca_coll_gpu_agreement_t *agreement = &run->agreement;

    RESUMABLE (run->claimed_at) {
        if (mca_coll_gpu_wants_kernels(&run->stage, agreement->reason)) {
            AWAIT(!agreement->any_evicted
                  || mca_coll_gpu_mappings_close_unused(&run->setup.mappings, &run->setup.node,
                                                        true));
            AWAIT(mca_coll_gpu_run_on_stream(&run->on_stream, &run->planner, &run->setup,
                                             &run->stage, agreement, &run->plan, &run->outcome));
        }
    }
    return DONE;
}

static void bounce(const mca_coll_gpu_stage_t *stage, int side)
{
    const mca_coll_gpu_bounce_t *of = &stage->bounce;
    const mca_coll_gpu_range_t range = of->ranges[side];

    if (!stage->is_whole && 0 != range.bytes) {
        memcpy((MCA_COLL_GPU_INPUT == side ? of->pinned : of->host) + range.at,
               (MCA_COLL_GPU_INPUT == side ? of->host : of->pinned) + range.at, range.bytes);
    }
}

/* All that follows the agreement, and needs the pool. */
static bool run_claimed(mca_coll_gpu_intranode_t *run)
{
    const mca_coll_gpu_agreement_t *agreement = &run->agreement;
    const mca_coll_gpu_call_t *call = run->stage.call;
    mca_coll_gpu_node_t *node = &run->setup.node;
    mca_coll_gpu_outcome_t *outcome = &run->outcome;

    RESUMABLE (run->claimed_at) {
        bounce(&run->stage, MCA_COLL_GPU_INPUT);
        AWAIT(!mca_coll_gpu_wants_kernels(&run->stage, agreement->reason) || run_kernels(run));
        if (MCA_COLL_GPU_BELOW == outcome->algorithm && agreement->suits_host) {
            outcome->algorithm = MCA_COLL_GPU_HOST;
            mca_coll_gpu_observe_algorithm(call, MCA_COLL_GPU_HOST);
            prepare_host_algorithm(&run->host, &run->setup, &run->stage);
            AWAIT(mca_coll_gpu_await_earlier_work(run->stage.call, &run->host.rc));
            AWAIT(mca_coll_gpu_host_run(&run->host));
            outcome->rc = mca_coll_gpu_report_failure(node, run->host.failed, call);
        } else if (MCA_COLL_GPU_BELOW == outcome->algorithm) {
            outcome->reason = MCA_COLL_GPU_UNSLICEABLE_TYPE;
        }
        bounce(&run->stage, MCA_COLL_GPU_OUTPUT);
        AWAIT(!run->on_pool
              || mca_coll_gpu_mappings_close_unused(
                  &run->setup.mappings, node,
                  agreement->any_evicted && MCA_COLL_GPU_NO_REASON == agreement->reason));
    }
    return DONE;
}

/* All that follows the agreement. */
static bool run_agreed(mca_coll_gpu_intranode_t *run)
{
    const mca_coll_gpu_agreement_t *agreement = &run->agreement;
    mca_coll_gpu_stage_t *stage = &run->stage;
    mca_coll_gpu_node_t *node = &run->setup.node;
    mca_coll_gpu_outcome_t *outcome = &run->outcome;

    RESUMABLE (run->agreed_at) {
        outcome->reason = agreement->reason;
        if (MCA_COLL_GPU_NO_POOL == agreement->reason) {
            mca_coll_gpu_node_warn(node, MCA_COLL_GPU_WARN_GPU, agreement->reason_ranks,
                                   NULL != node->pool ? node->pool->cause : "");
        }
        if (agreement->reason >= MCA_COLL_GPU_FAULT) {
            AWAIT(!mca_coll_gpu_on_helper_thread); /* the message names Open MPI's objects */
            outcome->rc = mca_coll_gpu_report_disagreement(agreement, node, stage->call);
        } else if (MCA_COLL_GPU_HOST_BUFFERS != agreement->reason) {
            AWAIT(mca_coll_gpu_claim(&run->claim, node, agreement->all_exclusive));
            if (OMPI_SUCCESS == node->board.error) {
                AWAIT(stage->call->stream.enqueues ? run_claimed_on_stream(run) : run_claimed(run));
                mca_coll_gpu_release_claim();
            }
        } else if (0 == agreement->mismatched_rank && mca_coll_gpu_fits_inline(stage)) {
            outcome->algorithm = MCA_COLL_GPU_HOST;
            mca_coll_gpu_reduce_inline(stage->call, &node->board);
        }
        /* A barrier, so that no rank's error handler ends the job before the cause is printed. A
         * rank that has failed to enqueue is the only one to know. */
        AWAIT(OMPI_SUCCESS == outcome->rc
              || (stage->call->stream.enqueues && MCA_COLL_GPU_BELOW != outcome->algorithm)
              || mca_coll_gpu_vote(&node->board, 0));
    }
    return DONE;
}

bool mca_coll_gpu_intranode_run(mca_coll_gpu_intranode_t *run)
{
    const mca_coll_gpu_board_t *board = &run->setup.node.board;
    mca_coll_gpu_stage_t *stage = &run->stage;

    RESUMABLE (run->at) {
        run->outcome =
            (mca_coll_gpu_outcome_t){.rc = board->error, .algorithm = MCA_COLL_GPU_BELOW};
        if (OMPI_SUCCESS != board->error) {
            return DONE;
        }
        run->on_pool = hold_pool(&run->setup, stage);
        AWAIT(mca_coll_gpu_agree(&run->agreeing, &run->setup, stage, &run->agreement));
        if (OMPI_SUCCESS == board->error) {
            AWAIT(run_agreed(run));
        }
        if (OMPI_SUCCESS != board->error) {
            run->outcome.rc = board->error;
        }
        if (mca_coll_gpu_has_flag(&stage->post, MCA_COLL_GPU_EXPORTED)) {
            mca_coll_gpu_unpin_exports(stage->post.exports);
        }
        mca_coll_gpu_pool_drop();
    }
    return DONE;
}
