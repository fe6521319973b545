/*
 * From a meeting to a row that is ready to run. Connecting a team, testing a row and mapping
 * buffers can each fail. All ranks learn of that by a vote, and choose again without it.
 */
#include "algorithms/float16.h"
#include "base/resume.h"
#include "call/local.h"
#include "call/select.h"

/* Ranks that share a GPU have one of them launch, as long as it can map the others' buffers. */
static mca_coll_gpu_team_t *choose_team(mca_coll_gpu_local_t *local)
{
    mca_coll_gpu_team_t *team = &local->by_gpu;

    return 0 != team->followers && 0 == (team->followers & ~local->minutes.exported)
                   && !local->mappings.refused[MCA_COLL_GPU_MAP_FOLLOWERS]
                   && (team->usable || !team->connected)
               ? team
               : &local->by_rank;
}

static mca_coll_gpu_map_scope_t narrowest_reach(const mca_coll_gpu_team_t *team)
{
    return 0 != team->followers ? MCA_COLL_GPU_MAP_FOLLOWERS : MCA_COLL_GPU_MAP_NOTHING;
}

static mca_coll_gpu_map_scope_t widest_reach(const mca_coll_gpu_local_t *local)
{
    if (1 == local->team->members) {
        return narrowest_reach(local->team);
    }
    return local->team == &local->by_gpu ? MCA_COLL_GPU_MAP_ALL_BY_GPU
                                         : MCA_COLL_GPU_MAP_ALL_BY_RANK;
}

static void choose_row(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_team_t *team = local->team;
    const mca_coll_gpu_task_t *task = &local->stage.task;
    const mca_coll_gpu_map_scope_t widest = widest_reach(local);
    const mca_coll_gpu_collective_t collective = local->stage.call->args.collective;
    mca_coll_gpu_facts_t *facts = &local->facts;

    local->mode.waits = !team->time_sliced && mca_coll_gpu_blocks(local->stage.call);
    *facts = (mca_coll_gpu_facts_t){
        .topology = &team->topology,
        .pattern = task->pattern,
        .ranks = team->ranks,
        .bytes = task->bytes,
        .half_precision = mca_coll_gpu_is_16_bit_float(task->reduction),
        .time_sliced = team->time_sliced,
        .waits = local->mode.waits,
        .mapped = 1 == team->members
                  || (first_bits(team->ranks) == local->minutes.exported
                      && !local->mappings.refused[widest]),
        .forced = mca_coll_gpu_in_parts(task->pattern) && !local->stage.is_whole
                      ? MCA_COLL_GPU_AUTO
                      : local->stage.post.forced,
    };
    if (local->stage.is_whole && (int) collective < MCA_COLL_GPU_TUNED) {
        facts->tuned = mca_coll_gpu_rules_choose(&mca_coll_gpu_params.rules[collective],
                                                 team->ranks, task->bytes);
    }
    for (int rank = 0; rank < team->ranks; ++rank) {
        facts->longest = MAX(facts->longest, mca_coll_gpu_input_range(task, rank).bytes);
    }
    local->variant = team->usable && !local->proof.failed ? mca_coll_gpu_select(facts) : -1;
    local->scope = local->variant >= 0 && mca_coll_gpu_variants[local->variant]->zero_copy
                       ? widest
                       : narrowest_reach(team);
}

static void find_addresses(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_board_t *board = &local->node.board;
    mca_coll_gpu_task_t *task = &local->stage.task;

    task->input[board->rank] = local->stage.buffers[MCA_COLL_GPU_INPUT].first;
    task->output[board->rank] = local->stage.buffers[MCA_COLL_GPU_OUTPUT].first;
    task->share_offsets[board->rank] = local->stage.share_offsets;
    MCA_COLL_GPU_FOREACH_BIT (rank, mca_coll_gpu_ranks_to_map(local->team, local->scope)) {
        const mca_coll_gpu_export_ref_t *exports = mca_coll_gpu_post_of(board, rank)->exports;
        const mca_coll_gpu_peer_t *peer = local->node.peers[rank];

        task->input[rank] = mca_coll_gpu_peer_address(peer, &exports[MCA_COLL_GPU_INPUT]);
        task->output[rank] = mca_coll_gpu_peer_address(peer, &exports[MCA_COLL_GPU_OUTPUT]);
        task->share_offsets[rank] = mca_coll_gpu_share_offsets_of(board, rank);
    }
    MCA_COLL_GPU_FOREACH_BIT (rank, local->minutes.shifting) {
        task->output[rank] =
            mca_coll_gpu_address(task->input[rank], (ptrdiff_t) task->output_ranges[rank].at);
    }
}

static bool is_new(mca_coll_gpu_local_t *local, uint64_t choice)
{
    for (int i = 0; i < MCA_COLL_GPU_COUNT(local->traced); ++i) {
        if (choice == local->traced[i]) {
            return false;
        }
    }
    local->traced[local->traces++ % MCA_COLL_GPU_COUNT(local->traced)] = choice;
    return true;
}

static void trace(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_variant_t *variant = mca_coll_gpu_variants[local->variant];
    const uint64_t choice = hash_in(hash_in(1, local->variant), local->stage.task.bytes);
    char text[1024];

    if (0 == ompi_comm_rank(local->stage.call->args.comm) && is_new(local, choice)) {
        mca_coll_gpu_explain(&local->facts, text, sizeof(text));
        MCA_COLL_GPU_TRACE(
            1, "%s of %zu bytes: %s (%s), %s of%s", mca_coll_gpu_call_name(local->stage.call),
            local->stage.task.bytes, mca_coll_gpu_algorithm_names[variant->algorithm],
            variant->name,
            MCA_COLL_GPU_AUTO != local->facts.tuned ? "by a rule, out" : "the cheapest", text);
    }
}

static void conclude(mca_coll_gpu_local_t *local)
{
    mca_coll_gpu_outcome_t *outcome = &local->stage.outcome;

    if (local->variant < 0) {
        outcome->reason = local->proof.failed ? MCA_COLL_GPU_FAILED_TEST : MCA_COLL_GPU_NO_ROUTE;
        return;
    }
    outcome->algorithm = mca_coll_gpu_variants[local->variant]->algorithm;
    if (!local->team->topology.all_linked) {
        outcome->reason = MCA_COLL_GPU_RELAYED;
    }
    find_addresses(local);
    if (mca_coll_gpu_params.verbose > 0) {
        trace(local);
    }
}

bool mca_coll_gpu_plan(mca_coll_gpu_local_t *local)
{
    RESUMABLE (local->step_at) {
        for (;;) {
            local->team = choose_team(local);
            if (!local->team->connected) {
                AWAIT(mca_coll_gpu_team_connect(local->team, &local->node));
                continue;
            }
            choose_row(local);
            if (local->variant < 0) {
                break;
            }
            if (!has(local->team->tested[local->mode.waits], local->variant)) {
                AWAIT(mca_coll_gpu_prove(&local->proof, &local->node, local->team, local->variant,
                                         local->mode));
                continue;
            }
            AWAIT(mca_coll_gpu_mappings_open(&local->mappings, &local->node, local->team,
                                             local->scope));
            if (!local->mappings.refused[local->scope]) {
                break;
            }
        }
        conclude(local);
    }
    return DONE;
}
