/*
 * From a meeting to a row that is ready to run. Connecting a team, testing a row and mapping
 * buffers can each fail. All ranks learn of that by a vote, and choose again without it.
 */
#include "algorithms/halves.h"
#include "base/resume.h"
#include "call/local.h"
#include "call/select.h"

/* Ranks that share a GPU have one of them launch, as long as it can map the others' buffers. */
static mca_coll_gpu_team_t *choose_team(mca_coll_gpu_local_t *local)
{
    mca_coll_gpu_team_t *team = &local->by_gpu;

    return 0 != team->followers && 0 == (team->followers & ~local->minutes.offered)
                   && !local->mappings.refused[MCA_COLL_GPU_OWN_FOLLOWERS]
                   && (team->usable || !team->connected)
               ? team
               : &local->by_rank;
}

static mca_coll_gpu_reach_t narrowest_reach(const mca_coll_gpu_team_t *team)
{
    return 0 != team->followers ? MCA_COLL_GPU_OWN_FOLLOWERS : MCA_COLL_GPU_NOTHING;
}

static mca_coll_gpu_reach_t widest_reach(const mca_coll_gpu_local_t *local)
{
    if (1 == local->team->members) {
        return narrowest_reach(local->team);
    }
    return local->team == &local->by_gpu ? MCA_COLL_GPU_ALL_BY_GPU : MCA_COLL_GPU_ALL_BY_RANK;
}

static void choose_row(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_team_t *team = local->team;
    const mca_coll_gpu_task_t *task = &local->stage.task;
    const mca_coll_gpu_reach_t widest = widest_reach(local);
    const mca_coll_gpu_collective_t collective = local->stage.call->args.collective;
    mca_coll_gpu_facts_t *facts = &local->facts;

    local->manner.waits = !team->crowded && mca_coll_gpu_blocks(local->stage.call);
    *facts = (mca_coll_gpu_facts_t){
        .topology = &team->topology,
        .pattern = task->pattern,
        .ranks = team->ranks,
        .bytes = task->bytes,
        .narrow = mca_coll_gpu_is_half(task->reduction),
        .crowded = team->crowded,
        .waits = local->manner.waits,
        .mapped = 1 == team->members
                  || (first_bits(team->ranks) == local->minutes.offered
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
        facts->longest = MAX(facts->longest, mca_coll_gpu_given(task, rank).bytes);
    }
    local->row = team->usable && !local->proof.failed ? mca_coll_gpu_select(facts) : -1;
    local->reach = local->row >= 0 && mca_coll_gpu_rows[local->row]->zero_copy
                       ? widest
                       : narrowest_reach(team);
}

static void find_addresses(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_board_t *board = &local->node.board;
    mca_coll_gpu_task_t *task = &local->stage.task;

    task->input[board->rank] = local->stage.buffers[MCA_COLL_GPU_INPUT].first;
    task->output[board->rank] = local->stage.buffers[MCA_COLL_GPU_OUTPUT].first;
    task->places[board->rank] = local->stage.places;
    MCA_COLL_GPU_FOREACH_BIT (rank, mca_coll_gpu_reached(local->team, local->reach)) {
        const mca_coll_gpu_offer_t *offers = mca_coll_gpu_post_of(board, rank)->offers;
        const mca_coll_gpu_peer_t *peer = local->node.peers[rank];

        task->input[rank] = mca_coll_gpu_peer_address(peer, &offers[MCA_COLL_GPU_INPUT]);
        task->output[rank] = mca_coll_gpu_peer_address(peer, &offers[MCA_COLL_GPU_OUTPUT]);
        task->places[rank] = mca_coll_gpu_places_of(board, rank);
    }
    MCA_COLL_GPU_FOREACH_BIT (rank, local->minutes.shifting) {
        task->output[rank] =
            mca_coll_gpu_address(task->input[rank], (ptrdiff_t) task->wanted[rank].at);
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
    const mca_coll_gpu_row_t *row = mca_coll_gpu_rows[local->row];
    const uint64_t choice = hash_in(hash_in(1, local->row), local->stage.task.bytes);
    char text[1024];

    if (0 == ompi_comm_rank(local->stage.call->args.comm) && is_new(local, choice)) {
        mca_coll_gpu_explain(&local->facts, text, sizeof(text));
        MCA_COLL_GPU_TRACE(
            1, "%s of %zu bytes: %s (%s), %s of%s", mca_coll_gpu_call_name(local->stage.call),
            local->stage.task.bytes, mca_coll_gpu_algorithm_names[row->algorithm], row->form,
            MCA_COLL_GPU_AUTO != local->facts.tuned ? "by a rule, out" : "the cheapest", text);
    }
}

static void conclude(mca_coll_gpu_local_t *local)
{
    mca_coll_gpu_outcome_t *outcome = &local->stage.outcome;

    if (local->row < 0) {
        outcome->reason = local->proof.failed ? MCA_COLL_GPU_FAILED_TEST : MCA_COLL_GPU_NO_ROUTE;
        return;
    }
    outcome->algorithm = mca_coll_gpu_rows[local->row]->algorithm;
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
            if (local->row < 0) {
                break;
            }
            if (!has(local->team->proven[local->manner.waits], local->row)) {
                AWAIT(mca_coll_gpu_prove(&local->proof, &local->node, local->team, local->row,
                                         local->manner));
                continue;
            }
            AWAIT(mca_coll_gpu_mappings_open(&local->mappings, &local->node, local->team,
                                             local->reach));
            if (!local->mappings.refused[local->reach]) {
                break;
            }
        }
        conclude(local);
    }
    return DONE;
}
