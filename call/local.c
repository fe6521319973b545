#include "call/local.h"

#include "base/profile.h"
#include "base/resume.h"
#include "call/earlier.h"
#include "call/enclosure.h"
#include "node/exports.h"
#include "node/pool.h"

#include <stdlib.h>

mca_coll_gpu_local_t *mca_coll_gpu_local_new(ompi_communicator_t *comm)
{
    const size_t ranks = MIN(ompi_comm_size(comm), MCA_COLL_GPU_MAX_RANKS);
    mca_coll_gpu_local_t *local =
        calloc(1, sizeof(*local) + ranks * sizeof(*local->mappings.serials));

    if (NULL != local) {
        local->mappings.serials = (void *) (local + 1);
    }
    return local;
}

void mca_coll_gpu_local_free(mca_coll_gpu_local_t *local)
{
    if (NULL != local) {
        mca_coll_gpu_node_close(&local->node);
        free(local);
    }
}

/* Holds the pool, and adds what the stage's memory rules out. */
static void take_stock(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_context_t context = mca_coll_gpu_call_context(local->stage.call);
    mca_coll_gpu_post_t *post = &local->stage.post;
    mca_coll_gpu_reason_t reason = MCA_COLL_GPU_NO_REASON;

    local->on_pool = mca_coll_gpu_pool_hold(local->stage.call->astray ? 0 : context);
    if (local->on_pool) {
        post->generation = mca_coll_gpu_pool.generation;
    } else if (0 == context) {
        reason = MCA_COLL_GPU_MIXED_MEMORY;
    } else {
        reason = 0 == mca_coll_gpu_pool.context ? MCA_COLL_GPU_NO_POOL : MCA_COLL_GPU_OTHER_GPU;
    }
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        const mca_coll_gpu_buffer_t *buffer = &local->stage.buffers[side];

        if (0 != buffer->bytes && context != buffer->memory.context) {
            reason = MAX(reason, mca_coll_gpu_on_device(buffer) ? MCA_COLL_GPU_OTHER_GPU
                                                                : MCA_COLL_GPU_MIXED_MEMORY);
        }
    }
    post->reason = MAX(post->reason, reason);
}

static bool wants_kernels(const mca_coll_gpu_local_t *local, mca_coll_gpu_reason_t reason)
{
    return MCA_COLL_GPU_NO_REASON == reason && MCA_COLL_GPU_HOST != local->stage.post.forced;
}

/* A follower's buffers are always needed. Others are only of use to a zero-copy row. */
static void ref(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_team_t *team = &local->by_gpu;
    const mca_coll_gpu_call_t *call = local->stage.call;
    const mca_coll_gpu_algorithm_t forced = local->stage.post.forced;
    const bool follows = has(team->followers, local->node.board.rank);
    const bool of_use = team->members > 1
                        && (local->stage.task.bytes >= mca_coll_gpu_params.ipc_min_zcopy
                            || !mca_coll_gpu_blocks(call))
                        && (MCA_COLL_GPU_AUTO == forced || MCA_COLL_GPU_DIRECT == forced);
    const mca_coll_gpu_export_policy_t usefulness = MCA_COLL_GPU_PERSISTENT == call->args.form
                                                        ? MCA_COLL_GPU_EXPORT_IF_ROOM
                                                        : MCA_COLL_GPU_EXPORT_ON_REUSE;

    local->stage.post.exported =
        wants_kernels(local, local->stage.post.reason) && (follows || of_use)
        && mca_coll_gpu_export_buffers(local->stage.buffers,
                                       follows ? MCA_COLL_GPU_EXPORT_ALWAYS : usefulness,
                                       local->stage.post.exports);
}

/* Returns whether the teams had to be formed anew, which changes what ranks must offer. */
static bool form_teams(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_board_t *board = &local->node.board;
    bool changed = false;

    for (int rank = 0; rank < board->size; ++rank) {
        const uint32_t generation = mca_coll_gpu_post_of(board, rank)->generation;

        changed |= generation != local->generations[rank];
        local->generations[rank] = generation;
    }
    if (changed) {
        mca_coll_gpu_team_form(&local->by_gpu, &local->node, mca_coll_gpu_params.share_device);
        mca_coll_gpu_team_form(&local->by_rank, &local->node, false);
        mca_coll_gpu_mappings_reset(&local->mappings, board->size);
        mca_coll_gpu_unpin_exports(local->stage.post.exports);
    }
    return changed;
}

/* The first of the ranks that have come speaks for them. */
static bool all_have_come(mca_coll_gpu_local_t *local)
{
    mca_coll_gpu_board_t *board = &local->node.board;
    const bool met = mca_coll_gpu_board_met(board);

    if (!met && lowest(~board->missing) == board->rank) {
        mca_coll_gpu_notice(&local->notice, local->stage.call, local->node.ranks, board->missing);
    }
    return met;
}

/* A rank that was alone has not waited for its default stream, and must, since another is not. */
static bool ceases_to_be_alone(mca_coll_gpu_local_t *local)
{
    if (local->minutes.exclusive || !local->minutes.any_alone
        || local->minutes.reason >= MCA_COLL_GPU_HOST_BUFFERS) {
        return false;
    }
    local->stage.post.exclusive = false;
    mca_coll_gpu_unpin_exports(local->stage.post.exports);
    return true;
}

/* Others may touch offered buffers as soon as they see the post, so the default stream must be idle
 * first. Asking costs microseconds after a launch. So where every rank has a kernel of its own,
 * that goes behind the default stream, and the others wait for it at their gates. That is
 * under the claim, so it will not do if another call wants a pool: the stream may be waiting for
 * that one. A call that is not alone has waited already. */
static bool meet(mca_coll_gpu_local_t *local)
{
    mca_coll_gpu_board_t *board = &local->node.board;
    const mca_coll_gpu_call_t *call = local->stage.call;
    const bool blocks = mca_coll_gpu_blocks(call);

    RESUMABLE (local->step_at) {
        do {
            ref(local);
            local->rc = OMPI_SUCCESS;
            local->mode.entry_barrier = blocks && 0 == local->by_gpu.followers;
            local->ordered = !local->stage.post.exclusive
                             || (local->stage.post.exported && !local->mode.entry_barrier);
            if (call->exclusive && local->ordered) {
                AWAIT(mca_coll_gpu_is_idle(
                    mca_coll_gpu_default_stream(mca_coll_gpu_call_context(call)), &local->rc));
            }
            if (OMPI_SUCCESS != mca_coll_gpu_node_save_cause(&local->node, local->rc)) {
                local->stage.post.reason = MCA_COLL_GPU_FAULT;
            }
            if (mca_coll_gpu_encloses(&local->stage)) {
                mca_coll_gpu_enclose(call, board);
            }
            mca_coll_gpu_board_post(board, &local->stage.post,
                                    local->stage.post.exported
                                            && MCA_COLL_GPU_PATTERN_ALLGATHER
                                                   == local->stage.task.pattern
                                        ? local->stage.share_offsets
                                        : NULL);
            mca_coll_gpu_profile_mark(MCA_COLL_GPU_DESCRIBING);
            local->notice = (mca_coll_gpu_notice_t){0};
            AWAIT(all_have_come(local));
            mca_coll_gpu_profile_mark(MCA_COLL_GPU_MEETING);
            local->minutes = mca_coll_gpu_minutes(board, blocks && local->stage.is_whole,
                                                  mca_coll_gpu_encloses(&local->stage));
        } while (ceases_to_be_alone(local)
                 || (wants_kernels(local, local->minutes.reason) && form_teams(local)));
    }
    return DONE;
}

/* Through the staging slots, since the two places may overlap. */
static int shift_down(mca_coll_gpu_stream_t stream, const mca_coll_gpu_stage_t *stage, int rank)
{
    const mca_coll_gpu_range_t part = stage->task.output_ranges[rank];
    char *first = stage->buffers[MCA_COLL_GPU_OUTPUT].first;
    char *slots = mca_coll_gpu_pool.staging.base + offsetof(mca_coll_gpu_staging_t, slots);
    int rc = OMPI_SUCCESS;

    if (part.at >= part.bytes) {
        return mca_coll_gpu_copy(stream, first, first + part.at, part.bytes);
    }
    for (size_t at = 0; at < part.bytes && OMPI_SUCCESS == rc; at += MCA_COLL_GPU_SLOT_BYTES) {
        const size_t bytes = MIN(part.bytes - at, MCA_COLL_GPU_SLOT_BYTES);

        if (OMPI_SUCCESS == (rc = mca_coll_gpu_copy(stream, slots, first + part.at + at, bytes))) {
            rc = mca_coll_gpu_copy(stream, first + at, slots, bytes);
        }
    }
    return rc;
}

/* A scatter in place puts a rank's part at the start of its buffer, where kernels are still reading
 * another's. So the part moves there once all have ended. */
static bool shift(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_stream_t stream =
        local->ordered ? mca_coll_gpu_pool_stream()
                       : mca_coll_gpu_default_stream(mca_coll_gpu_pool.context);
    mca_coll_gpu_board_t *board = &local->node.board;

    RESUMABLE (local->step_at) {
        local->rc = OMPI_SUCCESS;
        if (local->stage.post.shifts) {
            local->rc = shift_down(stream, &local->stage, board->rank);
            AWAIT(mca_coll_gpu_is_idle(stream, &local->rc));
            mca_coll_gpu_node_save_cause(&local->node, local->rc);
        }
        AWAIT(mca_coll_gpu_vote_on(board, local->rc));
        local->run.failed = board->tally;
    }
    return DONE;
}

static bool run(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_call_t *call = local->stage.call;
    mca_coll_gpu_outcome_t *outcome = &local->stage.outcome;

    RESUMABLE (local->run_at) {
        local->variant = -1;
        if (wants_kernels(local, local->minutes.reason)) {
            AWAIT(mca_coll_gpu_plan(local));
        }
        if (local->variant >= 0) {
            local->run = (mca_coll_gpu_run_state_t){
                &local->node,       local->team, mca_coll_gpu_variants[local->variant],
                &local->stage.task, local->mode, .ordered = local->ordered};
            AWAIT(mca_coll_gpu_run(&local->run));
            if (0 == local->run.failed && 0 != local->minutes.shifting) {
                AWAIT(shift(local));
            }
            outcome->rc = mca_coll_gpu_own_up(&local->node, local->run.failed, call);
        } else if (local->minutes.suits_host) {
            outcome->algorithm = MCA_COLL_GPU_HOST;
            local->host.node = &local->node;
            local->host.task = &local->stage.task;
            local->host.buffers = local->stage.buffers;
            mca_coll_gpu_streams_for(call, local->stage.buffers, local->host.streams);
            local->host.type = call->args.type;
            local->host.op = call->args.op;
            AWAIT(mca_coll_gpu_host_run(&local->host));
            outcome->rc = mca_coll_gpu_own_up(&local->node, local->host.failed, call);
        } else {
            outcome->reason = MCA_COLL_GPU_ODD_REDUCTION;
        }
        AWAIT(!local->on_pool
              || mca_coll_gpu_mappings_close_unused(&local->mappings, &local->node));
    }
    return DONE;
}

bool mca_coll_gpu_local_serve(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_call_t *call = local->stage.call;
    mca_coll_gpu_outcome_t *outcome = &local->stage.outcome;

    RESUMABLE (local->at) {
        *outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_BELOW};
        take_stock(local);
        AWAIT(meet(local));
        outcome->reason = local->minutes.reason;
        if (MCA_COLL_GPU_NO_POOL == outcome->reason) {
            mca_coll_gpu_node_warn(&local->node, MCA_COLL_GPU_WARN_GPU, local->minutes.blamed,
                                   mca_coll_gpu_pool.cause);
        }
        if (outcome->reason >= MCA_COLL_GPU_FAULT) {
            outcome->rc = mca_coll_gpu_object(&local->minutes, &local->node, call);
        } else if (MCA_COLL_GPU_HOST_BUFFERS != outcome->reason) {
            AWAIT(mca_coll_gpu_claim(&local->claim, &local->node, local->minutes.exclusive));
            AWAIT(run(local));
            mca_coll_gpu_release_claim();
        } else if (0 == local->minutes.odd_rank && mca_coll_gpu_encloses(&local->stage)) {
            outcome->algorithm = MCA_COLL_GPU_HOST;
            mca_coll_gpu_reduce_enclosures(call, &local->node.board);
        }
        /* No rank's error handler ends the job before the cause has been told. */
        AWAIT(OMPI_SUCCESS == outcome->rc || mca_coll_gpu_vote(&local->node.board, 0));
        if (local->stage.post.exported) {
            mca_coll_gpu_unpin_exports(local->stage.post.exports);
        }
        mca_coll_gpu_pool_drop();
    }
    return DONE;
}
