#include "intranode/planner.h"

#include "algorithms/float16.h"
#include "base/resume.h"
#include "intranode/in_place.h"
#include "intranode/select.h"
#include "node/show.h"

#include <stdlib.h>
#include <string.h>

/* Ranks that share a GPU have one of them launch, as long as it can map the others' buffers and
 * they have no streams of their own. */
static mca_coll_gpu_team_t *choose_team(mca_coll_gpu_setup_t *setup,
                                        const mca_coll_gpu_call_t *call,
                                        const mca_coll_gpu_agreement_t *agreement)
{
    mca_coll_gpu_team_t *team = &setup->by_gpu;

    /* Even if it cannot serve, its links decide the order of addition. */
    if (0 != team->followers && !team->connected) {
        return team;
    }
    return 0 != team->followers && !call->stream.enqueues
                   && 0 == (team->followers & ~agreement->exported_ranks)
                   && !setup->mappings.refused[MCA_COLL_GPU_MAP_FOLLOWERS] && team->usable
               ? team
               : &setup->by_rank;
}

/* What a staged variant needs mapped. */
static mca_coll_gpu_map_scope_t staged_scope(const mca_coll_gpu_team_t *team)
{
    return 0 != team->followers ? MCA_COLL_GPU_MAP_FOLLOWERS : MCA_COLL_GPU_MAP_NOTHING;
}

static mca_coll_gpu_map_scope_t zero_copy_scope(const mca_coll_gpu_setup_t *setup,
                                                const mca_coll_gpu_team_t *team)
{
    if (1 == team->members) {
        return staged_scope(team);
    }
    return team == &setup->by_gpu ? MCA_COLL_GPU_MAP_ALL_BY_GPU : MCA_COLL_GPU_MAP_ALL_BY_RANK;
}

static void measure(mca_coll_gpu_facts_t *facts, const mca_coll_gpu_task_t *task,
                    const mca_coll_gpu_team_t *team)
{
    const mca_coll_gpu_totals_t *totals = &task->totals;

    if (MCA_COLL_GPU_PATTERN_ALLTOALL == task->pattern) {
        facts->longest =
            MAX(totals->most_bytes[MCA_COLL_GPU_INPUT], totals->most_bytes[MCA_COLL_GPU_OUTPUT]);
        facts->most_blocks =
            team->most_ranks
            * (totals->most_blocks[MCA_COLL_GPU_INPUT] + totals->most_blocks[MCA_COLL_GPU_OUTPUT]);
        return;
    }
    for (int rank = 0; rank < team->ranks; ++rank) {
        facts->longest = MAX(facts->longest, mca_coll_gpu_input_range(task, rank).bytes);
    }
}

/* The size that rules and host_max go by. The ranks of an all-to-all know only their own blocks
 * when they call, but all have read the same block tables by now. */
static size_t size_of_call(const mca_coll_gpu_facts_t *facts)
{
    return MCA_COLL_GPU_PATTERN_ALLTOALL == facts->pattern ? facts->longest : facts->bytes;
}

static int select_variant(mca_coll_gpu_planner_t *planner)
{
    if (!mca_coll_gpu_same_facts(&planner->facts, &planner->selected_for)) {
        planner->selected = mca_coll_gpu_select(&planner->facts);
        planner->selected_for = planner->facts;
    }
    return planner->selected;
}

/* A call across nodes has stages that redistribute, and that pattern lacks most algorithms. */
static mca_coll_gpu_algorithm_t forced_for(const mca_coll_gpu_stage_t *stage)
{
    return MCA_COLL_GPU_PATTERN_REDISTRIBUTE == stage->task.pattern ? MCA_COLL_GPU_AUTO
                                                                    : stage->post.forced;
}

static void choose_variant(mca_coll_gpu_planner_t *planner, const mca_coll_gpu_setup_t *setup,
                           const mca_coll_gpu_stage_t *stage,
                           const mca_coll_gpu_agreement_t *agreement)
{
    const mca_coll_gpu_team_t *team = planner->team;
    const mca_coll_gpu_task_t *task = &stage->task;
    const mca_coll_gpu_map_scope_t zero_copy = zero_copy_scope(setup, team);
    mca_coll_gpu_facts_t *facts = &planner->facts;

    planner->mode = (mca_coll_gpu_launch_mode_t){.waits = !team->time_sliced
                                                          && mca_coll_gpu_blocks(stage->call),
                                                 .entry_barrier = agreement->entry_barrier,
                                                 .captured = stage->call->stream.captured};
    *facts = (mca_coll_gpu_facts_t){
        .topology = &team->topology,
        .by_gpu = team->stands_in ? &setup->by_gpu.topology : NULL,
        .pattern = task->pattern,
        .ranks = team->ranks,
        .bytes = task->bytes,
        .half_precision = mca_coll_gpu_is_16_bit_float(task->reduction),
        .strided = task->strided || 0 != task->input_pitch,
        .waits = planner->mode.waits,
        .mapped = 1 == team->members
                  || (first_bits(team->ranks) == agreement->exported_ranks
                      && !setup->mappings.refused[zero_copy]),
        .forced = forced_for(stage),
    };
    measure(facts, task, team);
    if (stage->is_whole) {
        facts->tuned = mca_coll_gpu_rules_choose(&stage->call->args.collective->params.rules,
                                                 team->ranks, size_of_call(facts));
    }
    planner->variant = team->usable && !setup->self_test_failed ? select_variant(planner) : -1;
    planner->scope = planner->variant >= 0 && mca_coll_gpu_variants[planner->variant]->zero_copy
                         ? zero_copy
                         : staged_scope(team);
}

/* No reason if the chosen variant works in mapped buffers, or has no such form and nothing kept us
 * from choosing one that has. */
static mca_coll_gpu_reason_t why_staged(const mca_coll_gpu_planner_t *planner,
                                        const mca_coll_gpu_setup_t *setup,
                                        const mca_coll_gpu_call_t *call,
                                        const mca_coll_gpu_agreement_t *agreement)
{
    const mca_coll_gpu_variant_t *variant = mca_coll_gpu_variants[planner->variant];
    const mca_coll_gpu_team_t *team = planner->team;

    if (!team->topology.all_linked) {
        return MCA_COLL_GPU_RELAYED;
    }
    if (variant->zero_copy) {
        return MCA_COLL_GPU_NO_REASON;
    }
    if (!team->topology.coherent && MCA_COLL_GPU_DIRECT == variant->algorithm) {
        return MCA_COLL_GPU_INCOHERENT;
    }
    if (MCA_COLL_GPU_NO_REASON != agreement->why_unexported) {
        return agreement->why_unexported;
    }
    if ((team->stands_in && !call->stream.enqueues)
        || setup->mappings.refused[zero_copy_scope(setup, team)]) {
        return MCA_COLL_GPU_NOT_MAPPED;
    }
    return MCA_COLL_GPU_DIRECT == variant->algorithm ? MCA_COLL_GPU_STAGED_BY_CHOICE
                                                     : MCA_COLL_GPU_NO_REASON;
}

/* Where ranks take turns on a GPU, each launch waits for a time slice, but a copy to the host does
 * not. The host adds in rank order, so it cannot stand in for a variant that reorders. */
static bool host_is_faster(const mca_coll_gpu_planner_t *planner,
                           const mca_coll_gpu_agreement_t *agreement)
{
    const mca_coll_gpu_facts_t *facts = &planner->facts;

    return planner->team->time_sliced && agreement->suits_host && MCA_COLL_GPU_AUTO == facts->forced
           && size_of_call(facts) <= mca_coll_gpu_params.host_max
           && !mca_coll_gpu_variants[planner->variant]->reorders;
}

static void find_addresses(const mca_coll_gpu_planner_t *planner, const mca_coll_gpu_node_t *node,
                           mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_board_t *board = &node->board;
    mca_coll_gpu_task_t *task = &stage->task;

    task->input[board->rank] = stage->buffers[MCA_COLL_GPU_INPUT].first;
    task->output[board->rank] = stage->buffers[MCA_COLL_GPU_OUTPUT].first;
    task->share_offsets[board->rank] = stage->share_offsets;
    MCA_COLL_GPU_FOREACH_BIT (rank, mca_coll_gpu_ranks_to_map(planner->team, planner->scope)) {
        const mca_coll_gpu_export_ref_t *exports = mca_coll_gpu_post_of(board, rank)->exports;

        task->input[rank] = mca_coll_gpu_view_address(mca_coll_gpu_view_of(node, rank),
                                                      &exports[MCA_COLL_GPU_INPUT]);
        task->output[rank] = mca_coll_gpu_view_address(mca_coll_gpu_view_of(node, rank),
                                                       &exports[MCA_COLL_GPU_OUTPUT]);
        task->share_offsets[rank] = mca_coll_gpu_share_offsets_of(board, rank);
    }
}

static bool is_new_choice(mca_coll_gpu_planner_t *planner, const mca_coll_gpu_args_t *args)
{
    const uint64_t choice = hash_in(hash_in(hash_in(1, args->collective->index), planner->variant),
                                    size_of_call(&planner->facts));

    for (int i = 0; i < MCA_COLL_GPU_COUNT(planner->traced); ++i) {
        if (choice == planner->traced[i]) {
            return false;
        }
    }
    planner->traced[planner->traces++ % MCA_COLL_GPU_COUNT(planner->traced)] = choice;
    return true;
}

static void trace(mca_coll_gpu_planner_t *planner, const mca_coll_gpu_args_t *args)
{
    const mca_coll_gpu_variant_t *variant = mca_coll_gpu_variants[planner->variant];
    char *costs;

    MCA_COLL_GPU_TRACE(2, "wrote a plan for %s", mca_coll_gpu_name_of(args));
    if (0 == ompi_comm_rank(args->comm) && is_new_choice(planner, args)
        && NULL != (costs = mca_coll_gpu_explain(&planner->facts))) {
        MCA_COLL_GPU_TRACE(
            1, "%s of %zu bytes: %s (%s), %s of%s", mca_coll_gpu_name_of(args),
            size_of_call(&planner->facts), mca_coll_gpu_algorithm_names[variant->algorithm],
            variant->name,
            MCA_COLL_GPU_AUTO != planner->facts.tuned ? "by a rule, out" : "the cheapest", costs);
        free(costs);
    }
}

/* Saves the posts, and returns whether they are the ones saved before. They name the ranks' pools
 * and exports, and a persistent request has nothing else that can change. */
static bool posts_repeat(mca_coll_gpu_planner_t *planner, const mca_coll_gpu_board_t *board)
{
    const size_t bytes = offsetof(mca_coll_gpu_post_t, why_unexported) + 1;
    bool same = true;

    for (int rank = 0; rank < board->size; ++rank) {
        if (0 != memcmp(&planner->planned_for[rank], mca_coll_gpu_post_of(board, rank), bytes)) {
            memcpy(&planner->planned_for[rank], mca_coll_gpu_post_of(board, rank), bytes);
            same = false;
        }
    }
    return same;
}

static void write_plan(mca_coll_gpu_planner_t *planner, mca_coll_gpu_setup_t *setup,
                       mca_coll_gpu_stage_t *stage, const mca_coll_gpu_agreement_t *agreement,
                       mca_coll_gpu_plan_t *plan)
{
    if (planner->variant < 0) {
        plan->variant = NULL;
        return;
    }
    planner->reason = why_staged(planner, setup, stage->call, agreement);
    find_addresses(planner, &setup->node, stage);

    const mca_coll_gpu_task_t *task = &stage->task;
    mca_coll_gpu_task_t narrowed;

    if (0 != agreement->scratch_ranks) {
        narrowed = *task;
        mca_coll_gpu_narrow_to_round(&narrowed, &setup->node, agreement->scratch_ranks,
                                     stage->round);
        task = &narrowed;
    }
    mca_coll_gpu_plan_write(plan, mca_coll_gpu_variants[planner->variant], task, planner->team,
                            &setup->node, planner->mode);
    if (mca_coll_gpu_params.verbose > 0) {
        trace(planner, &stage->call->args);
    }
}

/* A test that was late is run again at once the first time, and then ever less often. The calls in
 * between go through the host. */
bool mca_coll_gpu_test_variant(mca_coll_gpu_planner_t *planner, mca_coll_gpu_setup_t *setup,
                               mca_coll_gpu_team_t *team, int variant,
                               mca_coll_gpu_launch_mode_t mode, bool strided)
{
    mca_coll_gpu_backoff_t *backoff = &setup->after_late_test;

    if (!mca_coll_gpu_self_test(&planner->self_test, &setup->node, team, variant, mode, strided)) {
        return false;
    }
    if (MCA_COLL_GPU_TEST_LATE == planner->self_test.verdict) {
        mca_coll_gpu_backoff_reset(backoff, false);
        backoff->calls = 1 == backoff->failures ? 0 : backoff->calls;
    } else {
        *backoff = (mca_coll_gpu_backoff_t){0};
        team->tested[mode.waits][strided] |= bit(variant);
        setup->self_test_failed = MCA_COLL_GPU_TEST_FAILED == planner->self_test.verdict;
    }
    return true;
}

bool mca_coll_gpu_connect_team(mca_coll_gpu_planner_t *planner, mca_coll_gpu_team_t *team,
                               mca_coll_gpu_node_t *node)
{
    planner->selected_for.topology = NULL; /* it is about to change */
    if (!mca_coll_gpu_team_connect(team, node)) {
        return false;
    }
    if (0 == node->board.rank && mca_coll_gpu_params.show_node) {
        mca_coll_gpu_show_node(team, node);
    }
    return true;
}

bool mca_coll_gpu_plan(mca_coll_gpu_planner_t *planner, mca_coll_gpu_setup_t *setup,
                       mca_coll_gpu_stage_t *stage, const mca_coll_gpu_agreement_t *agreement,
                       mca_coll_gpu_plan_t *plan)
{
    mca_coll_gpu_node_t *node = &setup->node;

    RESUMABLE (planner->at) {
        if (MCA_COLL_GPU_PERSISTENT == stage->call->args.form && stage->is_whole
            && 1 == stage->rounds && posts_repeat(planner, &node->board) && NULL != plan->variant
            && OMPI_SUCCESS == plan->rc) {
            return DONE;
        }
        mca_coll_gpu_mappings_count_call(&setup->mappings);

        /* A later round keeps the choice of the first. */
        while (0 == stage->round) {
            planner->team = choose_team(setup, stage->call, agreement);
            if (!planner->team->connected) {
                AWAIT(mca_coll_gpu_connect_team(planner, planner->team, node));
                continue;
            }
            choose_variant(planner, setup, stage, agreement);
            if (planner->variant < 0) {
                planner->reason = setup->self_test_failed ? MCA_COLL_GPU_FAILED_TEST
                                  : planner->team->usable && 0 != planner->facts.most_blocks
                                      ? MCA_COLL_GPU_MANY_BLOCKS
                                      : MCA_COLL_GPU_NO_ROUTE;
                break;
            }
            if (host_is_faster(planner, agreement)) {
                planner->reason = why_staged(planner, setup, stage->call, agreement);
                planner->variant = -1;
                break;
            }
            if (!has(planner->team->tested[planner->mode.waits][stage->task.strided],
                     planner->variant)) {
                if (setup->after_late_test.calls > 0) {
                    --setup->after_late_test.calls;
                    planner->variant = -1;
                    planner->reason = MCA_COLL_GPU_BUSY;
                    break;
                }
                AWAIT(mca_coll_gpu_test_variant(planner, setup, planner->team, planner->variant,
                                                planner->mode, stage->task.strided));
                continue;
            }
            AWAIT(
                mca_coll_gpu_mappings_open(&setup->mappings, node, planner->team, planner->scope));
            if (!setup->mappings.refused[planner->scope]) {
                break;
            }
        }
        write_plan(planner, setup, stage, agreement, plan);
    }
    return DONE;
}
