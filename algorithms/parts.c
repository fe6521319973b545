/*
 * direct, where each rank gets its own part of the result, or in a scan its own prefix. Whoever has
 * inputs for a part delivers them to the rank that gets it, and they are reduced there in rank
 * order. In mapped buffers the members divide that work evenly, whatever the parts are.
 */
#include "algorithms/algorithms.h"
#include "algorithms/staged_reduce.h"

typedef struct {
    uint64_t sources; /* ranks */
    int rank;
    mca_coll_gpu_range_t part; /* of the result */
    size_t input_at;           /* where that part begins in the sources' inputs */
} delivery_t;

/* Rank by rank, from `first` on and round. */
static void for_each_delivery(mca_coll_gpu_program_t *program, int first,
                              void (*write)(mca_coll_gpu_program_t *, delivery_t))
{
    const mca_coll_gpu_task_t *task = program->task;
    const int ranks = program->team->ranks;

    MCA_COLL_GPU_FOREACH_BIT_FROM (rank, first_bits(ranks), first) {
        if (0 != task->output_ranges[rank].bytes && mca_coll_gpu_reduces(task->pattern)) {
            write(program, (delivery_t){mca_coll_gpu_sources_of(task, ranks, rank), rank,
                                        task->output_ranges[rank],
                                        task->output_ranges[rank].at
                                            + mca_coll_gpu_gaps_before(task, rank)});
            continue;
        }
        for (int owner = 0; 0 != task->output_ranges[rank].bytes && owner < ranks; ++owner) {
            const mca_coll_gpu_range_t part =
                overlap_of(task->output_ranges[rank], task->shares[owner]);

            if (0 != part.bytes) {
                write(program,
                      (delivery_t){bit(owner), rank, part, part.at - task->shares[owner].at});
            }
        }
    }
}

static void to_output(mca_coll_gpu_program_t *program, int rank, mca_coll_gpu_range_t part)
{
    mca_coll_gpu_to_outputs(program, bit(rank), part.at - program->task->output_ranges[rank].at);
}

static void deliver_mapped(mca_coll_gpu_program_t *program, delivery_t delivery)
{
    /* All parts of a scan are the same range, which need not be the whole vector. */
    const mca_coll_gpu_range_t whole = MCA_COLL_GPU_PATTERN_SCAN == program->task->pattern
                                           ? delivery.part
                                           : (mca_coll_gpu_range_t){0, program->task->bytes};
    const mca_coll_gpu_range_t part = overlap_of(
        delivery.part, mca_coll_gpu_slice(whole, program->team->member, program->team->members));

    mca_coll_gpu_move(program, part.bytes, 0);
    mca_coll_gpu_from_inputs(program, delivery.sources,
                             delivery.input_at + (part.at - delivery.part.at));
    to_output(program, delivery.rank, part);
}

static void deliver_staged(mca_coll_gpu_program_t *program, delivery_t delivery)
{
    const mca_coll_gpu_team_t *team = program->team;
    const mca_coll_gpu_range_t input = {delivery.input_at, delivery.part.bytes};
    const int member = team->member_of[delivery.rank];

    mca_coll_gpu_track(program, input.bytes, 1, team->ranks);
    mca_coll_gpu_phase(program);
    if (member == team->member) {
        mca_coll_gpu_reduce_pushed(program, delivery.sources, input);
        to_output(program, delivery.rank, delivery.part);
    } else {
        mca_coll_gpu_push_inputs(program, delivery.sources, input, bit(member));
    }
}

static void write_mapped(mca_coll_gpu_program_t *program)
{
    for_each_delivery(program, mca_coll_gpu_leader(program->team, program->team->member),
                      deliver_mapped);
}

static void write_staged(mca_coll_gpu_program_t *program)
{
    for_each_delivery(program, 0, deliver_staged);
}

static mca_coll_gpu_traffic_t mapped_traffic(const mca_coll_gpu_facts_t *facts)
{
    /* In a scan, an input goes into half of the outputs on average. */
    const double uses = MCA_COLL_GPU_PATTERN_SCAN == facts->pattern ? (facts->ranks + 1) / 2.0 : 1;
    const double inputs = (double) facts->longest * mca_coll_gpu_ranks_each(facts) * uses;

    return (mca_coll_gpu_traffic_t){.each_peer = inputs / facts->topology->members,
                                    .in_memory = inputs};
}

static mca_coll_gpu_traffic_t staged_traffic(const mca_coll_gpu_facts_t *facts)
{
    const mca_coll_gpu_traffic_t mapped = mapped_traffic(facts);

    return (mca_coll_gpu_traffic_t){
        .steps = 1, .each_peer = mapped.each_peer, .in_memory = 3 * mapped.in_memory};
}

const mca_coll_gpu_variant_t mca_coll_gpu_direct_reduce_scatter = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_REDUCE_SCATTER, "mapped buffers",
    .zero_copy = true,   .traffic = mapped_traffic,           .write = write_mapped};

const mca_coll_gpu_variant_t mca_coll_gpu_direct_redistribute = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_REDISTRIBUTE, "mapped buffers",
    .zero_copy = true,   .traffic = mapped_traffic,         .write = write_mapped};

const mca_coll_gpu_variant_t mca_coll_gpu_staged_reduce_scatter = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_REDUCE_SCATTER, "staging slots",
    .traffic = staged_traffic, .write = write_staged};

/* Its data passes between GPUs only once, so the staged variant is a one-shot too. */
const mca_coll_gpu_variant_t mca_coll_gpu_oneshot_reduce_scatter = {
    MCA_COLL_GPU_ONESHOT, MCA_COLL_GPU_PATTERN_REDUCE_SCATTER, "a flag a block",
    .traffic = staged_traffic, .write = write_staged};

const mca_coll_gpu_variant_t mca_coll_gpu_staged_redistribute = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_REDISTRIBUTE, "staging slots",
    .traffic = staged_traffic, .write = write_staged};

const mca_coll_gpu_variant_t mca_coll_gpu_direct_scan = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_SCAN, "mapped buffers",
    .zero_copy = true,   .traffic = mapped_traffic, .write = write_mapped};

const mca_coll_gpu_variant_t mca_coll_gpu_staged_scan = {
    MCA_COLL_GPU_DIRECT, MCA_COLL_GPU_PATTERN_SCAN, "staging slots", .traffic = staged_traffic,
    .write = write_staged};

const mca_coll_gpu_variant_t mca_coll_gpu_oneshot_scan = {
    MCA_COLL_GPU_ONESHOT, MCA_COLL_GPU_PATTERN_SCAN, "a flag a block", .traffic = staged_traffic,
    .write = write_staged};
