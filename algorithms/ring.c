/*
 * ring, for long messages where the members are not all equally linked. Each ring of the topology
 * carries an equal part of the message.
 *
 * Reduce, among n members: a slice goes n - 1 steps round while each member adds its inputs, and
 * n - 1 steps more while each keeps the result. All n slices are under way at once.
 *
 * Gather: all shares, packed, are one sequence of equal chunks, and each chunk goes n - 1 steps
 * round from its owner. So the time depends on the total, and not on who owns it.
 */
#include "algorithms/spread.h"

typedef struct {
    int position, previous, next;
    mca_coll_gpu_range_t part;
} seat_t;

static seat_t seat_on(const mca_coll_gpu_program_t *program, int ring)
{
    const mca_coll_gpu_topology_t *topology = &program->team->topology;
    const uint8_t *order = topology->ring[ring];
    const int n = topology->members;
    int position = 0;

    while (order[position] != program->team->member) {
        ++position;
    }
    return (seat_t){
        position, order[(position + n - 1) % n], order[(position + 1) % n],
        mca_coll_gpu_slice((mca_coll_gpu_range_t){0, program->task->bytes}, ring, topology->rings)};
}

static void reduce_on(mca_coll_gpu_program_t *program, seat_t seat)
{
    const int n = program->team->members;
    const uint64_t ours = mca_coll_gpu_our_ranks(program->team);

    mca_coll_gpu_track(program, mca_coll_gpu_slice(seat.part, 0, n).bytes, 0, 1);
    for (int step = 0; step <= 2 * (n - 1); ++step) {
        const mca_coll_gpu_range_t slice =
            mca_coll_gpu_slice(seat.part, (seat.position + 2 * n - step) % n, n);

        mca_coll_gpu_phase(program);
        mca_coll_gpu_move(program, slice.bytes, 0);
        if (step > 0) {
            mca_coll_gpu_from_member(program, seat.previous, 0);
        }
        if (step <= n - 1) {
            mca_coll_gpu_from_inputs(program, ours, slice.at);
        }
        if (step >= n - 1) {
            mca_coll_gpu_to_outputs(program, ours, slice.at);
        }
        if (step < 2 * (n - 1)) {
            mca_coll_gpu_to_members(program, bit(seat.next), 0);
        }
    }
}

static void gather_on(mca_coll_gpu_program_t *program, seat_t seat)
{
    const mca_coll_gpu_team_t *team = program->team;

    for (int owner = 0; owner < team->ranks; ++owner) {
        const bool last = seat.next == team->member_of[owner];

        mca_coll_gpu_spread(
            program, owner, overlap_of(program->task->shares[owner], seat.part),
            (mca_coll_gpu_tree_t){seat.previous, last ? 0 : bit(seat.next), team->members - 1});
    }
}

static void write_rings(mca_coll_gpu_program_t *program)
{
    for (int ring = 0; ring < program->team->topology.rings; ++ring) {
        const seat_t seat = seat_on(program, ring);

        (MCA_COLL_GPU_REDUCE == program->task->pattern ? reduce_on : gather_on)(program, seat);
    }
}

static mca_coll_gpu_demand_t reduce_demand(const mca_coll_gpu_facts_t *facts)
{
    const double n = facts->topology->members, bytes = (double) facts->bytes;
    const double sent = 2 * bytes * (n - 1) / n;

    return (mca_coll_gpu_demand_t){.steps = 2 * (n - 1),
                                   .on_rings = sent,
                                   .in_memory =
                                       2 * (bytes * mca_coll_gpu_ranks_each(facts) + sent)};
}

static mca_coll_gpu_demand_t gather_demand(const mca_coll_gpu_facts_t *facts)
{
    const double total = (double) facts->bytes;

    return (mca_coll_gpu_demand_t){.steps = facts->topology->members - 1,
                                   .on_rings = total,
                                   .in_memory = total * (2 + mca_coll_gpu_ranks_each(facts))};
}

const mca_coll_gpu_row_t mca_coll_gpu_ring_reduce = {
    MCA_COLL_GPU_RING, MCA_COLL_GPU_REDUCE,     "reduce-scatter and allgather",
    .reorders = true,  .demand = reduce_demand, .write = write_rings};

const mca_coll_gpu_row_t mca_coll_gpu_ring_gather = {MCA_COLL_GPU_RING, MCA_COLL_GPU_GATHER,
                                                     "equal chunks", .demand = gather_demand,
                                                     .write = write_rings};
