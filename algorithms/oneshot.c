/*
 * oneshot, for short messages in any memory. One kernel a member
 *   1. pushes its ranks' inputs into every other member's staging memory,
 *   2. waits for theirs,
 *   3. reduces them all in rank order, or copies each to its place.
 * For the shortest, the flag travels inside each store. Above that there is a flag a block.
 */
#include "algorithms/staged_reduce.h"
#include "algorithms/tree.h"

static bool serves_inword(const mca_coll_gpu_facts_t *facts)
{
    return facts->waits && !facts->strided && facts->topology->all_linked
           && facts->topology->members == facts->ranks && facts->ranks <= MCA_COLL_GPU_INWORD_RANKS
           && facts->longest <= MCA_COLL_GPU_INWORD_BYTES;
}

/* Flags double the bytes, but need no fence. */
static mca_coll_gpu_traffic_t inword_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double longest = (double) facts->longest;

    return (mca_coll_gpu_traffic_t){
        .steps = 0.25, .each_peer = 2 * longest, .in_memory = 6 * longest * facts->ranks};
}

static void write_inword(mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_task_t *task = program->task;
    const mca_coll_gpu_team_t *team = program->team;
    const bool gathers = MCA_COLL_GPU_PATTERN_ALLGATHER == task->pattern;
    const mca_coll_gpu_range_t wanted = mca_coll_gpu_output_range(task, team->member);
    mca_coll_gpu_inword_args_t *args = &program->launch->args.inword;

    args->signals = mca_coll_gpu_signals_for(program);
    args->input = task->input[team->member];
    args->reduction = task->reduction;
    args->ranks = team->ranks;
    args->rank = team->member;
    args->longest = 0;
    args->wanted_from = wanted.at;
    args->wanted_to = wanted.at + wanted.bytes;
    for (int rank = 0; rank < team->ranks; ++rank) {
        args->of[rank].inbox = mca_coll_gpu_staging_for(task, program->node, rank)
                               + offsetof(mca_coll_gpu_staging_t, inbox);
        args->of[rank].bytes = mca_coll_gpu_input_range(task, rank).bytes;
        args->of[rank].output = gathers ? mca_coll_gpu_share_address(task, team->member, rank)
                                        : task->output[team->member];
        args->longest = MAX(args->longest, args->of[rank].bytes);
    }
    if (gathers && args->input == args->of[team->member].output) {
        args->of[team->member].output = NULL;
    }
    program->launch->kernel = NULL != task->workspace ? mca_coll_gpu_stream_inword_kernel()
                                                      : mca_coll_gpu_inword_kernel();
    program->launch->bytes = (char *) &args->of[team->ranks] - (char *) args;
    program->launch->threads = MIN(team->threads, MCA_COLL_GPU_INWORD_THREADS);
    program->launch->blocks =
        MIN((int) divide_up(args->longest, program->launch->threads * MCA_COLL_GPU_PACK),
            program->blocks);
}

static mca_coll_gpu_traffic_t allreduce_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double sent = (double) facts->bytes * mca_coll_gpu_ranks_each(facts);

    return (mca_coll_gpu_traffic_t){
        .steps = 1, .each_peer = sent, .in_memory = sent * (2 * facts->topology->members + 1)};
}

static void write_allreduce(mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_team_t *team = program->team;
    const mca_coll_gpu_range_t all = {0, program->task->bytes};

    mca_coll_gpu_track(program, all.bytes, 0, team->ranks);
    mca_coll_gpu_phase(program);
    mca_coll_gpu_push_inputs(program, MCA_COLL_GPU_ALL_RANKS, all,
                             mca_coll_gpu_other_members(team));

    mca_coll_gpu_phase(program);
    mca_coll_gpu_reduce_pushed(program, MCA_COLL_GPU_ALL_RANKS, all);
    mca_coll_gpu_to_outputs(program, mca_coll_gpu_our_ranks(team), 0);
}

const mca_coll_gpu_variant_t mca_coll_gpu_inword_allreduce = {
    MCA_COLL_GPU_ONESHOT,    MCA_COLL_GPU_PATTERN_ALLREDUCE, "in-word flags",
    .serves = serves_inword, .traffic = inword_traffic,      .write = write_inword};

const mca_coll_gpu_variant_t mca_coll_gpu_inword_reduce_scatter = {
    MCA_COLL_GPU_ONESHOT,    MCA_COLL_GPU_PATTERN_REDUCE_SCATTER, "in-word flags",
    .serves = serves_inword, .traffic = inword_traffic,           .write = write_inword};

const mca_coll_gpu_variant_t mca_coll_gpu_inword_allgather = {
    MCA_COLL_GPU_ONESHOT,    MCA_COLL_GPU_PATTERN_ALLGATHER, "in-word flags",
    .serves = serves_inword, .traffic = inword_traffic,      .write = write_inword};

const mca_coll_gpu_variant_t mca_coll_gpu_oneshot_allreduce = {
    MCA_COLL_GPU_ONESHOT, MCA_COLL_GPU_PATTERN_ALLREDUCE, "a flag a block",
    .traffic = allreduce_traffic, .write = write_allreduce};

const mca_coll_gpu_variant_t mca_coll_gpu_oneshot_allgather = {
    MCA_COLL_GPU_ONESHOT, MCA_COLL_GPU_PATTERN_ALLGATHER, "a flag a block",
    .traffic = mca_coll_gpu_flat_bcast_all_traffic, .write = mca_coll_gpu_flat_bcast_all};
