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
#include "algorithms/tree.h"

typedef struct {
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
        position, order[(position + n - 1) % n], order[(position + 1) % n],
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

        (MCA_COLL_GPU_PATTERN_ALLREDUCE == program->task->pattern ? allreduce_on
                                                                  : allgather_on)(program, here);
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

const mca_coll_gpu_variant_t mca_coll_gpu_ring_allgather = {
    MCA_COLL_GPU_RING, MCA_COLL_GPU_PATTERN_ALLGATHER, "equal chunks", .traffic = allgather_traffic,
    .write = write_rings};
