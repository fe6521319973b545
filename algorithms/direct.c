/*
 * direct, for members that are all linked.
 *
 * Reduce: each member reads its slice of every input, reduces it in rank order, and writes it to
 * every output. Gather: each member writes its ranks' shares to every output, except that the
 * others fetch a heavy share in slices and pass it round.
 *
 * In mapped buffers nothing is staged and nothing waits. Otherwise what would be read from a peer
 * is pushed into a staging slot first, and what would be written to one is fetched from a slot.
 */
#include "algorithms/staged_reduce.h"
#include "algorithms/tree.h"

static mca_coll_gpu_range_t slice_of(const mca_coll_gpu_program_t *program, int member)
{
    return mca_coll_gpu_slice((mca_coll_gpu_range_t){0, program->task->bytes}, member,
                              program->team->members);
}

static mca_coll_gpu_traffic_t allreduce_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double both_ways = 2 * (double) facts->bytes * mca_coll_gpu_ranks_each(facts);

    return (mca_coll_gpu_traffic_t){.each_peer = both_ways / facts->topology->members,
                                    .in_memory = both_ways};
}

static void write_allreduce(mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_range_t slice = slice_of(program, program->team->member);
    const uint64_t all = first_bits(program->team->ranks);

    mca_coll_gpu_move(program, slice.bytes, 0);
    mca_coll_gpu_from_inputs(program, all, slice.at);
    mca_coll_gpu_to_outputs(program, all, slice.at);
}

static mca_coll_gpu_traffic_t staged_allreduce_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double members = facts->topology->members, each = mca_coll_gpu_ranks_each(facts);
    const double each_peer = (double) facts->bytes / members * (each + 1);

    return (mca_coll_gpu_traffic_t){.steps = 2,
                                    .each_peer = each_peer,
                                    .in_memory = 2 * (double) facts->bytes * each
                                                 + 2 * each_peer * (members - 1)};
}

static void write_staged_allreduce(mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_team_t *team = program->team;
    const uint64_t others = mca_coll_gpu_other_members(team);
    const mca_coll_gpu_range_t ours = slice_of(program, team->member);

    mca_coll_gpu_track(program, slice_of(program, 0).bytes, 0, team->ranks);
    mca_coll_gpu_phase(program);
    MCA_COLL_GPU_FOREACH_BIT_FROM (member, others, team->member) {
        mca_coll_gpu_push_inputs(program, MCA_COLL_GPU_ALL_RANKS, slice_of(program, member),
                                 bit(member));
    }

    mca_coll_gpu_phase(program);
    mca_coll_gpu_reduce_pushed(program, MCA_COLL_GPU_ALL_RANKS, ours);
    mca_coll_gpu_to_outputs(program, mca_coll_gpu_our_ranks(team), ours.at);
    mca_coll_gpu_to_members(program, others, mca_coll_gpu_leader(team, team->member));

    mca_coll_gpu_phase(program);
    MCA_COLL_GPU_FOREACH_BIT (member, others) {
        const mca_coll_gpu_range_t slice = slice_of(program, member);

        mca_coll_gpu_move(program, slice.bytes, 0);
        mca_coll_gpu_from_member(program, member, mca_coll_gpu_leader(team, member));
        mca_coll_gpu_to_outputs(program, mca_coll_gpu_our_ranks(team), slice.at);
    }
}

static mca_coll_gpu_traffic_t allgather_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double total = (double) facts->bytes, each = mca_coll_gpu_ranks_each(facts);
    const int members = facts->topology->members;

    return (mca_coll_gpu_traffic_t){
        .each_peer = each * MIN((double) facts->longest, 2 * total / MAX(members - 1, 1)),
        .in_memory = total * (each + 1.0 / members)};
}

static void copy_share(mca_coll_gpu_program_t *program, int owner, mca_coll_gpu_range_t part,
                       uint64_t ranks)
{
    mca_coll_gpu_move(program, part.bytes, 0);
    mca_coll_gpu_from_inputs(program, bit(owner), part.at);
    mca_coll_gpu_to_shares(program, ranks, owner, part.at);
}

static void write_allgather(mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_team_t *team = program->team;
    const uint64_t all = first_bits(team->ranks);

    for (int owner = 0; owner < team->ranks; ++owner) {
        const mca_coll_gpu_range_t share = {0, program->task->shares[owner].bytes};
        const int root = team->member_of[owner];
        const bool heavy = mca_coll_gpu_is_heavy(share.bytes, program->task->bytes, team->members);

        if (root == team->member) {
            copy_share(program, owner, share, heavy ? team->ranks_of[root] : all);
        } else if (heavy) {
            copy_share(
                program, owner,
                mca_coll_gpu_slice(share, team->member - (team->member > root), team->members - 1),
                all & ~team->ranks_of[root]);
        }
    }
}

const mca_coll_gpu_variant_t mca_coll_gpu_direct_allreduce = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_ALLREDUCE, "mapped buffers",
    .zero_copy = true,   .traffic = allreduce_traffic,   .write = write_allreduce};

const mca_coll_gpu_variant_t mca_coll_gpu_direct_allgather = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_ALLGATHER, "mapped buffers",
    .zero_copy = true,   .traffic = allgather_traffic,   .write = write_allgather};

const mca_coll_gpu_variant_t mca_coll_gpu_staged_allreduce = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_ALLREDUCE, "staging slots",
    .traffic = staged_allreduce_traffic, .write = write_staged_allreduce};

const mca_coll_gpu_variant_t mca_coll_gpu_staged_allgather = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_ALLGATHER, "staging slots",
    .traffic = mca_coll_gpu_flat_bcast_all_traffic, .write = mca_coll_gpu_flat_bcast_all};
