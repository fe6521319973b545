/*
 * ring, for long messages where the members are not all equally linked. Each ring of the topology
 * carries an equal part of the message.
 *
 * Reduce, among n members: a slice goes n - 1 steps round while each member adds its inputs, and
 * n - 1 steps more while each keeps the result. All n slices are under way at once.
 *
 * Reduce in parts: each rank's part has a slice on every ring. The slice begins after that rank's
 * member and goes n - 1 steps round while each member adds its inputs, so it ends where it belongs.
 *
 * Gather: all shares, packed, are one sequence of equal chunks, and each chunk goes n - 1 steps
 * round from its owner. So the time depends on the total, and not on who owns it.
 */
#include "algorithms/tree.h"

typedef struct {
    int index; /* of the ring */
    int position, previous, next;
    mca_coll_gpu_range_t part;
    uint64_t starts; /* the positions at which a slice of a reduction begins */
} ring_position_t;

/* Ranks that launch apart only because their buffers are not mapped must add in the same order as
 * if they shared a launch. So among them only the first of each GPU begins a slice. */
static uint64_t starts_on(const mca_coll_gpu_team_t *team, const uint8_t *order)
{
    uint64_t starts = 0;

    for (int position = 0; position < team->members; ++position) {
        starts |= !team->stands_in || has(team->topology.first_members, order[position])
                      ? bit(position)
                      : 0;
    }
    return starts;
}

static mca_coll_gpu_range_t slice_from(ring_position_t ring, int position)
{
    return has(ring.starts, position) ? mca_coll_gpu_slice(
               ring.part, count_bits(ring.starts & first_bits(position)), count_bits(ring.starts))
                                      : (mca_coll_gpu_range_t){0, 0};
}

static ring_position_t position_on(const mca_coll_gpu_program_t *program, int ring)
{
    const mca_coll_gpu_topology_t *topology = &program->team->topology;
    const uint8_t *order = topology->ring[ring];
    const int n = topology->members;
    int position = 0;

    while (order[position] != program->team->member) {
        ++position;
    }
    return (ring_position_t){
        ring,
        position,
        order[(position + n - 1) % n],
        order[(position + 1) % n],
        mca_coll_gpu_slice((mca_coll_gpu_range_t){0, program->task->bytes}, ring, topology->rings),
        starts_on(program->team, order)};
}

static void allreduce_on(mca_coll_gpu_program_t *program, ring_position_t here)
{
    const int n = program->team->members;
    const uint64_t ours = mca_coll_gpu_our_ranks(program->team);

    mca_coll_gpu_track(program, slice_from(here, 0).bytes, 0, 1);
    for (int step = 0; step <= 2 * (n - 1); ++step) {
        const mca_coll_gpu_range_t slice = slice_from(here, (here.position + 2 * n - step) % n);

        mca_coll_gpu_phase(program);
        mca_coll_gpu_move(program, slice.bytes, 0);
        if (step > 0) {
            mca_coll_gpu_from_member(program, here.previous, 0);
        }
        if (step <= n - 1) {
            mca_coll_gpu_from_inputs(program, ours, slice.at);
        }
        if (step >= n - 1) {
            mca_coll_gpu_to_outputs(program, ours, slice.at);
        }
        if (step < 2 * (n - 1)) {
            mca_coll_gpu_to_members(program, bit(here.next), 0);
        }
    }
}

/* What a ring carries of a rank's part. The ring decides the order of addition, so a call in place
 * cuts the whole part like any other call, and takes from that slice what lies in its round. */
static mca_coll_gpu_range_t slice_for(const mca_coll_gpu_program_t *program, int ring, int rank)
{
    const mca_coll_gpu_task_t *task = program->task;

    return overlap_of(task->output_ranges[rank],
                      mca_coll_gpu_slice(mca_coll_gpu_whole_output_range(task, rank), ring,
                                         program->team->topology.rings));
}

/* The ranks whose slices are complete at a position. Usually these are its member's. But ranks that
 * launch apart only because their buffers are not mapped must add in the same order as if they
 * shared a launch, so all their slices go on to the last member of their GPU. */
static uint64_t ending_at(const mca_coll_gpu_team_t *team, ring_position_t ring, int position)
{
    const uint8_t *order = team->topology.ring[ring.index];
    uint64_t ranks = 0;

    if (has(ring.starts, (position + 1) % team->members)) {
        do {
            ranks |= team->ranks_of[order[position]];
        } while (!has(ring.starts, position--));
    }
    return ranks;
}

/* A slice that has gone past its owner comes back in a slot of its own, because the owner's
 * predecessor is still writing the others. */
static int return_slot(const mca_coll_gpu_team_t *team)
{
    return team->topology.sharers;
}

/* The slices that end at one position travel in one message, each in its own slot. A ring with few
 * such messages, as in a Reduce, is a pipeline that has to fill. */
static void track_for_parts(mca_coll_gpu_program_t *program, ring_position_t here)
{
    const mca_coll_gpu_team_t *team = program->team;
    size_t longest = 0;
    int idle = 0;

    for (int position = 0; position < team->members; ++position) {
        size_t bytes = 0;

        MCA_COLL_GPU_FOREACH_BIT (rank, ending_at(team, here, position)) {
            bytes = MAX(bytes, slice_for(program, here.index, rank).bytes);
        }
        longest = MAX(longest, bytes);
        idle += 0 == bytes;
    }
    mca_coll_gpu_track(program, longest, idle,
                       team->stands_in ? return_slot(team) + 1 : team->most_ranks);
}

static void to_owner(mca_coll_gpu_program_t *program, int rank, mca_coll_gpu_range_t slice)
{
    const int member = program->team->member_of[rank];

    if (member == program->team->member) {
        mca_coll_gpu_to_outputs(program, bit(rank),
                                slice.at - program->task->output_ranges[rank].at);
    } else {
        mca_coll_gpu_to_members(program, bit(member), return_slot(program->team));
    }
}

/* If our slice has ended at another member of our GPU, we receive it from there. */
static void receive_own_slice(mca_coll_gpu_program_t *program, ring_position_t here)
{
    const mca_coll_gpu_team_t *team = program->team;
    const int rank = mca_coll_gpu_leader(team, team->member);
    const mca_coll_gpu_range_t slice = slice_for(program, here.index, rank);
    int end = here.position;

    while (!has(ending_at(team, here, end), rank)) {
        ++end;
    }
    if (end != here.position) {
        mca_coll_gpu_phase(program);
        mca_coll_gpu_move(program, slice.bytes, slice.at);
        mca_coll_gpu_from_member(program, team->topology.ring[here.index][end], return_slot(team));
        to_owner(program, rank, slice);
    }
}

static void reduce_scatter_on(mca_coll_gpu_program_t *program, ring_position_t here)
{
    const mca_coll_gpu_team_t *team = program->team;
    const int n = team->members;

    track_for_parts(program, here);
    for (int step = 0; step <= n - 1; ++step) {
        int slot = 0;

        mca_coll_gpu_phase(program);
        MCA_COLL_GPU_FOREACH_BIT (rank, ending_at(team, here, (here.position + n - 1 - step) % n)) {
            const mca_coll_gpu_range_t slice = slice_for(program, here.index, rank);

            mca_coll_gpu_move(program, slice.bytes, slice.at);
            if (step > 0) {
                mca_coll_gpu_from_member(program, here.previous, slot);
            }
            mca_coll_gpu_from_inputs(program, mca_coll_gpu_our_ranks(team),
                                     slice.at + mca_coll_gpu_gaps_before(program->task, rank));
            if (step < n - 1) {
                mca_coll_gpu_to_members(program, bit(here.next), slot);
            } else {
                to_owner(program, rank, slice);
            }
            ++slot;
        }
    }
    receive_own_slice(program, here);
}

static void allgather_on(mca_coll_gpu_program_t *program, ring_position_t here)
{
    const mca_coll_gpu_team_t *team = program->team;

    for (int owner = 0; owner < team->ranks; ++owner) {
        const bool last = here.next == team->member_of[owner];

        mca_coll_gpu_tree_bcast(
            program, owner, overlap_of(program->task->shares[owner], here.part),
            (mca_coll_gpu_tree_t){here.previous, last ? 0 : bit(here.next), team->members - 1});
    }
}

static void write_rings(mca_coll_gpu_program_t *program)
{
    for (int ring = 0; ring < program->team->topology.rings; ++ring) {
        const ring_position_t here = position_on(program, ring);

        switch (program->task->pattern) {
        case MCA_COLL_GPU_PATTERN_ALLREDUCE:
            allreduce_on(program, here);
            break;
        case MCA_COLL_GPU_PATTERN_REDUCE_SCATTER:
            reduce_scatter_on(program, here);
            break;
        default:
            allgather_on(program, here);
        }
    }
}

static mca_coll_gpu_traffic_t allreduce_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double n = facts->topology->members, bytes = (double) facts->bytes;
    const double sent = 2 * bytes * (n - 1) / n;

    return (mca_coll_gpu_traffic_t){.steps = 2 * (n - 1),
                                    .on_rings = sent,
                                    .in_memory =
                                        2 * (bytes * mca_coll_gpu_ranks_each(facts) + sent)};
}

/* A member sends all but its own part, which may be empty. */
static mca_coll_gpu_traffic_t reduce_scatter_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double bytes = (double) facts->bytes;

    return (mca_coll_gpu_traffic_t){.steps = facts->topology->members - 1,
                                    .on_rings = bytes,
                                    .in_memory = bytes * (2 + mca_coll_gpu_ranks_each(facts))};
}

/* Where all GPUs are linked alike, direct fills the links too, and it keeps the rank order. */
static bool serves_reduce_scatter(const mca_coll_gpu_facts_t *facts)
{
    return MCA_COLL_GPU_RING == facts->forced || !facts->topology->linked_alike;
}

static mca_coll_gpu_traffic_t allgather_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double total = (double) facts->bytes;

    return (mca_coll_gpu_traffic_t){.steps = facts->topology->members - 1,
                                    .on_rings = total,
                                    .in_memory = total * (2 + mca_coll_gpu_ranks_each(facts))};
}

const mca_coll_gpu_variant_t mca_coll_gpu_ring_allreduce = {
    MCA_COLL_GPU_RING, MCA_COLL_GPU_PATTERN_ALLREDUCE, "reduce-scatter and allgather",
    .reorders = true,  .traffic = allreduce_traffic,   .write = write_rings};

const mca_coll_gpu_variant_t mca_coll_gpu_ring_reduce_scatter = {
    MCA_COLL_GPU_RING,   MCA_COLL_GPU_PATTERN_REDUCE_SCATTER, "a slice of each part",
    .reorders = true,    .serves = serves_reduce_scatter,     .traffic = reduce_scatter_traffic,
    .write = write_rings};

const mca_coll_gpu_variant_t mca_coll_gpu_ring_allgather = {
    MCA_COLL_GPU_RING, MCA_COLL_GPU_PATTERN_ALLGATHER, "equal chunks", .traffic = allgather_traffic,
    .write = write_rings};
