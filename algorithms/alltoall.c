/*
 * direct, for an all-to-all: each block goes from its sender to its receiver, and crosses one link.
 *
 * In mapped buffers the senders write them. If the work is more evenly spread among the receivers,
 * as in a scatter, those read them instead. In place, two ranks swap their blocks, each doing half.
 *
 * Otherwise a sender pushes each block into a slot, and the receiver copies it out. A lane sends
 * its piece of every block before it receives the same piece, so that works in place as it is.
 */
#include "algorithms/algorithms.h"

/* A block on its way, with its index in the tables of its two ranks. */
typedef struct {
    int ranks[MCA_COLL_GPU_SIDES], indices[MCA_COLL_GPU_SIDES];
    size_t bytes;
    bool same_source; /* as the message before, as in a neighbourhood gather */
} message_t;

static bool has_same_source(const mca_coll_gpu_block_table_t *table, int block, int other)
{
    const mca_coll_gpu_block_t *blocks = table->blocks[MCA_COLL_GPU_INPUT];

    return blocks[block].offset == blocks[other].offset
           && blocks[block].bytes == blocks[other].bytes
           && mca_coll_gpu_strides_in(table, MCA_COLL_GPU_INPUT, block)
                  == mca_coll_gpu_strides_in(table, MCA_COLL_GPU_INPUT, other);
}

/* The messages on one side of our ranks. Each rank begins with itself and goes round, so that they
 * all turn to different peers at any moment. */
static void for_each_message(mca_coll_gpu_program_t *program, int side,
                             void (*write)(mca_coll_gpu_program_t *, const message_t *))
{
    const mca_coll_gpu_block_table_t *const *tables = program->task->tables;
    const int other_side = MCA_COLL_GPU_SIDES - 1 - side;
    message_t message;

    MCA_COLL_GPU_FOREACH_BIT (rank, mca_coll_gpu_our_ranks(program->team)) {
        const uint8_t *starts = tables[rank]->starts[side];
        int previous = -1;

        MCA_COLL_GPU_FOREACH_BIT_FROM (peer, first_bits(program->team->ranks), rank) {
            for (int index = starts[peer]; index < starts[peer + 1]; ++index) {
                message.ranks[side] = rank;
                message.indices[side] = index;
                message.ranks[other_side] = peer;
                message.indices[other_side] =
                    tables[peer]->starts[other_side][rank] + index - starts[peer];
                message.bytes = tables[rank]->blocks[side][index].bytes;
                message.same_source = MCA_COLL_GPU_INPUT == side && previous >= 0
                                      && has_same_source(tables[rank], index, previous);
                previous = index;
                write(program, &message);
            }
        }
    }
}

static mca_coll_gpu_place_t place_of(const mca_coll_gpu_task_t *task, const message_t *message,
                                     int side, size_t at)
{
    const int rank = message->ranks[side], index = message->indices[side];
    const char *buffer = MCA_COLL_GPU_INPUT == side ? task->input[rank] : task->output[rank];

    return (mca_coll_gpu_place_t){buffer + task->tables[rank]->blocks[side][index].offset,
                                  mca_coll_gpu_strides_in(task->tables[rank], side, index), at};
}

/* Messages with the same source share a move, which reads it once. */
static void read_source(mca_coll_gpu_program_t *program, const message_t *message)
{
    if (!message->same_source) {
        mca_coll_gpu_move(program, message->bytes, 0);
        mca_coll_gpu_from_place(program, place_of(program->task, message, MCA_COLL_GPU_INPUT, 0));
    }
}

static void copy(mca_coll_gpu_program_t *program, const message_t *message)
{
    const mca_coll_gpu_task_t *task = program->task;

    if (task->swaps) {
        const mca_coll_gpu_range_t half = mca_coll_gpu_slice(
            (mca_coll_gpu_range_t){0, message->bytes},
            message->ranks[MCA_COLL_GPU_INPUT] > message->ranks[MCA_COLL_GPU_OUTPUT], 2);

        mca_coll_gpu_swap(program, half.bytes, place_of(task, message, MCA_COLL_GPU_INPUT, half.at),
                          place_of(task, message, MCA_COLL_GPU_OUTPUT, half.at));
        return;
    }
    read_source(program, message);
    mca_coll_gpu_to_place(program, place_of(task, message, MCA_COLL_GPU_OUTPUT, 0));
}

static void write_mapped(mca_coll_gpu_program_t *program)
{
    const size_t *most = program->task->totals.most_bytes;

    for_each_message(program,
                     most[MCA_COLL_GPU_INPUT] <= most[MCA_COLL_GPU_OUTPUT] ? MCA_COLL_GPU_INPUT
                                                                           : MCA_COLL_GPU_OUTPUT,
                     copy);
}

static int member_on(const mca_coll_gpu_program_t *program, const message_t *message, int side)
{
    return program->team->member_of[message->ranks[side]];
}

/* Each block that a member's ranks receive has a slot of its own. */
static int slot_of(const mca_coll_gpu_program_t *program, const message_t *message)
{
    const uint64_t ranks =
        program->team->ranks_of[member_on(program, message, MCA_COLL_GPU_OUTPUT)];

    return count_bits(ranks & first_bits(message->ranks[MCA_COLL_GPU_OUTPUT]))
               * program->task->totals.most_blocks[MCA_COLL_GPU_OUTPUT]
           + message->indices[MCA_COLL_GPU_OUTPUT];
}

static void push(mca_coll_gpu_program_t *program, const message_t *message)
{
    const int member = member_on(program, message, MCA_COLL_GPU_OUTPUT);

    if (member == program->team->member) {
        copy(program, message);
        return;
    }
    read_source(program, message);
    mca_coll_gpu_to_members(program, bit(member), slot_of(program, message));
}

static void copy_out(mca_coll_gpu_program_t *program, const message_t *message)
{
    const int member = member_on(program, message, MCA_COLL_GPU_INPUT);

    if (member != program->team->member) {
        mca_coll_gpu_move(program, message->bytes, 0);
        mca_coll_gpu_from_member(program, member, slot_of(program, message));
        mca_coll_gpu_to_place(program, place_of(program->task, message, MCA_COLL_GPU_OUTPUT, 0));
    }
}

static void write_staged(mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_totals_t *totals = &program->task->totals;

    mca_coll_gpu_track(
        program, totals->longest_block, 0,
        MAX(program->team->most_ranks * totals->most_blocks[MCA_COLL_GPU_OUTPUT], 1));
    mca_coll_gpu_phase(program);
    for_each_message(program, MCA_COLL_GPU_INPUT, push);
    mca_coll_gpu_phase(program);
    for_each_message(program, MCA_COLL_GPU_OUTPUT, copy_out);
}

/* The busiest member has at most a move for each block, and in a strided one each operand can bring
 * strides of its own. */
static bool fits_a_program(const mca_coll_gpu_facts_t *facts)
{
    enum {
        OTHER_WORDS = 16 + MCA_COLL_GPU_MAX_RANKS * MCA_COLL_GPU_MEMBER_WORDS,
        STRIDED_OPERAND =
            MCA_COLL_GPU_STRIDED_OPERAND_WORDS + sizeof(mca_coll_gpu_strides_t) / sizeof(uint64_t),
    };

    return facts->most_blocks
                   * (MCA_COLL_GPU_MOVE_WORDS + 2 * (facts->strided ? STRIDED_OPERAND : 1))
               + OTHER_WORDS
           <= MCA_COLL_GPU_PROGRAM_WORDS;
}

static mca_coll_gpu_traffic_t mapped_traffic(const mca_coll_gpu_facts_t *facts)
{
    const double members = facts->topology->members;

    return (mca_coll_gpu_traffic_t){.each_peer = (double) facts->longest
                                                 * mca_coll_gpu_ranks_each(facts) / members,
                                    .in_memory = 2 * (double) facts->bytes / members};
}

static mca_coll_gpu_traffic_t staged_traffic(const mca_coll_gpu_facts_t *facts)
{
    const mca_coll_gpu_traffic_t mapped = mapped_traffic(facts);

    return (mca_coll_gpu_traffic_t){
        .steps = 1, .each_peer = mapped.each_peer, .in_memory = 2 * mapped.in_memory};
}

const mca_coll_gpu_variant_t mca_coll_gpu_direct_alltoall = {
    MCA_COLL_GPU_DIRECT,  MCA_COLL_GPU_PATTERN_ALLTOALL, "mapped buffers",
    .zero_copy = true,    .serves = fits_a_program,      .traffic = mapped_traffic,
    .write = write_mapped};

const mca_coll_gpu_variant_t mca_coll_gpu_staged_alltoall = {
    MCA_COLL_GPU_DIRECT,      MCA_COLL_GPU_PATTERN_ALLTOALL, "staging slots",
    .serves = fits_a_program, .traffic = staged_traffic,     .write = write_staged};

/* Its data passes between GPUs only once, so the staged variant is a one-shot too. */
const mca_coll_gpu_variant_t mca_coll_gpu_oneshot_alltoall = {
    MCA_COLL_GPU_ONESHOT,     MCA_COLL_GPU_PATTERN_ALLTOALL, "a flag a block",
    .serves = fits_a_program, .traffic = staged_traffic,     .write = write_staged};
