#include "algorithms/tree.h"

void mca_coll_gpu_tree_bcast(mca_coll_gpu_program_t *program, int owner, mca_coll_gpu_range_t part,
                             mca_coll_gpu_tree_t tree)
{
    const mca_coll_gpu_team_t *team = program->team;
    const size_t at = part.at - program->task->shares[owner].at;

    if (0 == part.bytes) {
        return;
    }
    mca_coll_gpu_track(program, part.bytes, tree.depth, 1);
    mca_coll_gpu_phase(program);
    mca_coll_gpu_move(program, part.bytes, part.at);
    if (team->member == team->member_of[owner]) {
        mca_coll_gpu_from_inputs(program, bit(owner), at);
    } else {
        mca_coll_gpu_from_member(program, tree.parent, 0);
    }
    mca_coll_gpu_to_shares(program, mca_coll_gpu_our_ranks(team), owner, at);
    mca_coll_gpu_to_members(program, tree.children, 0);
}

void mca_coll_gpu_flat_bcast(mca_coll_gpu_program_t *program, int owner)
{
    const mca_coll_gpu_team_t *team = program->team;
    const int root = team->member_of[owner];

    mca_coll_gpu_tree_bcast(
        program, owner, program->task->shares[owner],
        (mca_coll_gpu_tree_t){root, root == team->member ? mca_coll_gpu_other_members(team) : 0,
                              1});
}

void mca_coll_gpu_flat_bcast_all(mca_coll_gpu_program_t *program)
{
    for (int owner = 0; owner < program->team->ranks; ++owner) {
        mca_coll_gpu_flat_bcast(program, owner);
    }
}

mca_coll_gpu_traffic_t mca_coll_gpu_flat_bcast_all_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double total = (double) facts->bytes, each = mca_coll_gpu_ranks_each(facts);

    return (mca_coll_gpu_traffic_t){.steps = 1,
                                    .each_peer = MIN((double) facts->longest * each, total),
                                    .in_memory = total * (2 + each)};
}
