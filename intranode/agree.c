#include "intranode/agree.h"

#include "base/profile.h"
#include "base/resume.h"
#include "call/ordering.h"
#include "intranode/inline_data.h"
#include "node/exports.h"

#include <limits.h>
#include <string.h>

static bool is_alltoall(const mca_coll_gpu_stage_t *stage)
{
    return MCA_COLL_GPU_PATTERN_ALLTOALL == stage->task.pattern;
}

static bool has_table(const mca_coll_gpu_stage_t *stage, const mca_coll_gpu_post_t *post)
{
    return is_alltoall(stage) || mca_coll_gpu_has_flag(post, MCA_COLL_GPU_STRIDED);
}

/* Whether a blocking call of this size may work in peers' buffers. The size of an all-to-all is not
 * known yet. */
static bool size_allows_mapping(const mca_coll_gpu_stage_t *stage, int ranks)
{
    const mca_coll_gpu_rules_t *rules = &stage->call->args.collective->params.rules;

    return is_alltoall(stage) || stage->task.bytes >= mca_coll_gpu_params.ipc_min_zcopy
           || (stage->is_whole
               && MCA_COLL_GPU_DIRECT
                      == mca_coll_gpu_rules_choose(rules, ranks, stage->task.bytes));
}

/* A follower's buffers must be exported, since its leader works in them. Any other rank's are of
 * use only if a zero-copy variant might be chosen. */
static void export_buffers(const mca_coll_gpu_setup_t *setup, mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_call_t *call = stage->call;
    const mca_coll_gpu_team_t *team = call->stream.enqueues ? &setup->by_rank : &setup->by_gpu;
    const mca_coll_gpu_algorithm_t forced = stage->post.forced;
    const bool follows = has(team->followers, setup->node.board.rank);
    const bool of_use =
        team->members > 1
        && (size_allows_mapping(stage, setup->node.board.size) || !mca_coll_gpu_blocks(call))
        && (MCA_COLL_GPU_AUTO == forced || MCA_COLL_GPU_DIRECT == forced);
    const mca_coll_gpu_export_policy_t policy =
        follows ? MCA_COLL_GPU_EXPORT_FOR_LEADER
        : MCA_COLL_GPU_PERSISTENT == call->args.form || call->stream.captured
            ? MCA_COLL_GPU_EXPORT_AT_ONCE
            : MCA_COLL_GPU_EXPORT_ON_REUSE;

    mca_coll_gpu_post_t *post = &stage->post;

    mca_coll_gpu_set_flag(post, MCA_COLL_GPU_EXPORTED, false);
    if (!mca_coll_gpu_wants_kernels(stage, post->reason)) {
        return;
    }
    if (follows || of_use) {
        post->why_unexported = mca_coll_gpu_export_buffers(setup->node.pool->index, stage->buffers,
                                                           policy, post->exports);
        post->mapped_scopes = mca_coll_gpu_mapped_scopes(&setup->mappings, post->exports);
        mca_coll_gpu_set_flag(post, MCA_COLL_GPU_EXPORTED,
                              MCA_COLL_GPU_NO_REASON == post->why_unexported);
    }
    if (mca_coll_gpu_exports_make_room(setup->node.pool->index)) {
        mca_coll_gpu_set_flag(post, MCA_COLL_GPU_EVICTED, true);
    }
}

static void post(mca_coll_gpu_board_t *board, const mca_coll_gpu_stage_t *stage)
{
    const bool with_offsets = mca_coll_gpu_has_flag(&stage->post, MCA_COLL_GPU_EXPORTED)
                              && MCA_COLL_GPU_PATTERN_ALLGATHER == stage->task.pattern;

    if (mca_coll_gpu_fits_inline(stage)) {
        mca_coll_gpu_post_inline(stage->call, board);
    }
    if (has_table(stage, &stage->post)) {
        mca_coll_gpu_update_table(mca_coll_gpu_table_of(board, board->rank, board->meeting + 1),
                                  &stage->table, board->size);
    }
    mca_coll_gpu_board_post(board, &stage->post, with_offsets ? stage->share_offsets : NULL);
}

/* Of the ranks that have posted, the first gives the notice about those that have not. */
static bool all_have_posted(mca_coll_gpu_agree_state_t *state, mca_coll_gpu_node_t *node,
                            const mca_coll_gpu_args_t *args)
{
    mca_coll_gpu_board_t *board = &node->board;
    const bool met = mca_coll_gpu_board_met(board);

    if (!met && lowest(~board->missing) == board->rank) {
        mca_coll_gpu_wait_notice(&state->notice, mca_coll_gpu_name_of(args), args->comm,
                                 node->ranks, board->missing);
    }
    return met;
}

static bool same_call(const mca_coll_gpu_post_t *a, const mca_coll_gpu_post_t *b)
{
    const mca_coll_gpu_signature_t one = mca_coll_gpu_signature_of(a),
                                   other = mca_coll_gpu_signature_of(b);

    return mca_coll_gpu_same_signature(&one, &other);
}

/* `any` and `all` are the flags that any and all ranks have posted. */
static uint64_t ranks_with(const mca_coll_gpu_board_t *board, unsigned flag, unsigned any,
                           unsigned all)
{
    uint64_t ranks = 0 != (all & flag) ? first_bits(board->size) : 0;

    for (int rank = 0; 0 != (any & ~all & flag) && rank < board->size; ++rank) {
        ranks |= mca_coll_gpu_has_flag(mca_coll_gpu_post_of(board, rank), flag) ? bit(rank) : 0;
    }
    return ranks;
}

static void read_posts(const mca_coll_gpu_board_t *board, const mca_coll_gpu_stage_t *stage,
                       mca_coll_gpu_agreement_t *agreement)
{
    const mca_coll_gpu_post_t *first = mca_coll_gpu_post_of(board, 0);
    unsigned any = 0, all = UINT_MAX, reason = 0, why_unexported = 0;
    int mismatched_rank = 0;

    for (int rank = board->size - 1; rank >= 0; --rank) {
        const mca_coll_gpu_post_t *each = mca_coll_gpu_post_of(board, rank);

        mismatched_rank = same_call(each, first) ? mismatched_rank : rank;
        reason = MAX(reason, each->reason);
        why_unexported = MAX(why_unexported, each->why_unexported);
        agreement->workspaces = MAX(agreement->workspaces, (int) each->workspaces);
        any |= each->flags;
        all &= each->flags;
    }
    const bool on_device = 0 != (any & MCA_COLL_GPU_ON_DEVICE);

    agreement->mismatched_rank = mismatched_rank;
    agreement->reason = reason;
    agreement->why_unexported = why_unexported;
    agreement->suits_host = 0 != (all & MCA_COLL_GPU_SUITS_HOST);
    agreement->all_exclusive = 0 != (all & MCA_COLL_GPU_EXCLUSIVE);
    agreement->any_exclusive = 0 != (any & MCA_COLL_GPU_EXCLUSIVE);
    agreement->any_strided = 0 != (any & MCA_COLL_GPU_STRIDED);
    agreement->any_evicted = 0 != (any & MCA_COLL_GPU_EVICTED);
    agreement->exported_ranks = ranks_with(board, MCA_COLL_GPU_EXPORTED, any, all);
    agreement->scratch_ranks = ranks_with(board, MCA_COLL_GPU_NEEDS_SCRATCH, any, all);
    for (int rank = 0; MCA_COLL_GPU_NO_REASON != reason && rank < board->size; ++rank) {
        agreement->reason_ranks |=
            reason == mca_coll_gpu_post_of(board, rank)->reason ? bit(rank) : 0;
    }

    /* A call with host buffers gets what it would get without us, even if it is erroneous. */
    const bool may_go_below = mca_coll_gpu_blocks(stage->call) && stage->is_whole;

    if (!on_device
        && (may_go_below || (mca_coll_gpu_fits_inline(stage) && 0 == agreement->mismatched_rank))) {
        agreement->reason = MCA_COLL_GPU_HOST_BUFFERS;
    } else if (0 != agreement->mismatched_rank) {
        agreement->reason = MCA_COLL_GPU_MISMATCH;
    }
}

/* Completes the task from the ranks' block tables. */
static void read_tables(const mca_coll_gpu_board_t *board, mca_coll_gpu_stage_t *stage,
                        mca_coll_gpu_agreement_t *agreement)
{
    mca_coll_gpu_task_t *task = &stage->task;

    task->strided = agreement->any_strided || task->swaps;
    if (agreement->reason >= MCA_COLL_GPU_HOST_BUFFERS || !(task->strided || is_alltoall(stage))) {
        return;
    }
    for (int rank = 0; rank < board->size; ++rank) {
        task->tables[rank] = has_table(stage, mca_coll_gpu_post_of(board, rank))
                                 ? mca_coll_gpu_table_of(board, rank, board->meeting)
                                 : NULL;
    }
    if (is_alltoall(stage)) {
        mca_coll_gpu_add_up_tables(task, board->size);
        agreement->reason = task->totals.balanced ? agreement->reason : MCA_COLL_GPU_COUNTS_DIFFER;
    }
}

/* If only some ranks' calls are exclusive, those must now behave as if theirs were not, and wait
 * for their default streams. Returns whether that is so. */
static bool loses_exclusiveness(mca_coll_gpu_stage_t *stage,
                                const mca_coll_gpu_agreement_t *agreement)
{
    if (agreement->all_exclusive || !agreement->any_exclusive
        || agreement->reason >= MCA_COLL_GPU_HOST_BUFFERS) {
        return false;
    }
    mca_coll_gpu_set_flag(&stage->post, MCA_COLL_GPU_EXCLUSIVE, false);
    return true;
}

/* Forms the teams anew if any rank's pool has changed, and returns whether one has. */
static bool update_teams(mca_coll_gpu_setup_t *setup)
{
    const mca_coll_gpu_board_t *board = &setup->node.board;
    bool changed = false;

    for (int rank = 0; rank < board->size; ++rank) {
        const uint32_t generation = mca_coll_gpu_post_of(board, rank)->generation;

        changed |= generation != setup->generations[rank];
        setup->generations[rank] = generation;
    }
    if (changed) {
        mca_coll_gpu_team_form(&setup->by_gpu, &setup->node, mca_coll_gpu_params.share_device);
        mca_coll_gpu_team_form(&setup->by_rank, &setup->node, false);
        mca_coll_gpu_mappings_reset(&setup->mappings);
        mca_coll_gpu_workspace_release(&setup->for_stream);
    }
    return changed;
}

/*
 * Peers may touch exported buffers as soon as they see the post, so the program's earlier work on
 * them must have ended by then. Asking the runtime about that costs microseconds. Where every rank
 * launches a kernel there is a cheaper way: each enqueues its kernel on the default stream, and the
 * kernels wait for each other in an entry barrier.
 *
 * Those kernels hold the pool while they wait for the default stream. So that way is safe only if
 * the call is exclusive on all ranks. Otherwise the work on that stream may be waiting for another
 * call, which needs the pool.
 */
static void choose_ordering(const mca_coll_gpu_setup_t *setup, const mca_coll_gpu_stage_t *stage,
                            mca_coll_gpu_agreement_t *agreement)
{
    const bool by_stream = MCA_COLL_GPU_WAIT_FOR_DEFAULT_STREAM == mca_coll_gpu_params.wait_for;

    if (stage->call->stream.enqueues) {
        agreement->entry_barrier = true; /* and the bound stream does the waiting */
        return;
    }
    agreement->entry_barrier =
        by_stream && mca_coll_gpu_blocks(stage->call) && 0 == setup->by_gpu.followers;
    agreement->earlier_work_done = !by_stream
                                   || !mca_coll_gpu_has_flag(&stage->post, MCA_COLL_GPU_EXCLUSIVE)
                                   || (mca_coll_gpu_has_flag(&stage->post, MCA_COLL_GPU_EXPORTED)
                                       && !agreement->entry_barrier);
}

bool mca_coll_gpu_meet(mca_coll_gpu_agree_state_t *state, mca_coll_gpu_node_t *node,
                       const mca_coll_gpu_stage_t *stage, mca_coll_gpu_agreement_t *agreement)
{
    RESUMABLE (state->at) {
        *agreement = (mca_coll_gpu_agreement_t){0};
        state->notice = (mca_coll_gpu_wait_notice_t){0};
        mca_coll_gpu_board_post(&node->board, &stage->post, NULL);
        AWAIT(all_have_posted(state, node, &stage->call->args));
        if (OMPI_SUCCESS == node->board.error) {
            read_posts(&node->board, stage, agreement);
        }
    }
    return DONE;
}

/* The ranks meet again where the first meeting changes what they must export or wait for. */
bool mca_coll_gpu_agree(mca_coll_gpu_agree_state_t *state, mca_coll_gpu_setup_t *setup,
                        mca_coll_gpu_stage_t *stage, mca_coll_gpu_agreement_t *agreement)
{
    mca_coll_gpu_call_t *call = stage->call;

    RESUMABLE (state->at) {
        for (;;) {
            *agreement = (mca_coll_gpu_agreement_t){0};
            export_buffers(setup, stage);
            choose_ordering(setup, stage, agreement);

            state->rc = OMPI_SUCCESS;
            AWAIT(!agreement->earlier_work_done
                  || mca_coll_gpu_await_earlier_work(call, &state->rc));
            if (OMPI_SUCCESS != mca_coll_gpu_node_save_cause(&setup->node, state->rc)) {
                stage->post.reason = MAX(stage->post.reason, MCA_COLL_GPU_FAULT);
            }
            post(&setup->node.board, stage);
            mca_coll_gpu_profile_mark(MCA_COLL_GPU_DESCRIBING);
            state->notice = (mca_coll_gpu_wait_notice_t){0};
            AWAIT(all_have_posted(state, &setup->node, &call->args));
            mca_coll_gpu_profile_mark(MCA_COLL_GPU_MEETING);
            if (OMPI_SUCCESS != setup->node.board.error) {
                break;
            }
            read_posts(&setup->node.board, stage, agreement);
            read_tables(&setup->node.board, stage, agreement);
            if (!loses_exclusiveness(stage, agreement)
                && !(mca_coll_gpu_wants_kernels(stage, agreement->reason) && update_teams(setup))) {
                break;
            }
            mca_coll_gpu_unpin_exports(stage->post.exports);
        }
    }
    return DONE;
}
