#include "intranode/self_test.h"

#include "base/resume.h"
#include "device/buffer.h"

/* In microseconds: long enough for all ranks to take turns on a busy GPU. */
static const double TIMEOUT = 2e6, TIMEOUT_A_RANK = 0.25e6;

static uint32_t input_of(int variant, int rank, size_t word)
{
    return (uint32_t) (hash_in(hash_in(hash_in(1, variant), rank), word) >> 16) | 1;
}

/* In an all-to-all, each pair of ranks has a block of this many words. */
static size_t block_words(int ranks)
{
    return MCA_COLL_GPU_TEST_WORDS / ranks;
}

/* The strides leave no gap, so the answer is the same with them. */
static void describe_table(mca_coll_gpu_self_test_t *test, int ranks)
{
    const size_t bytes = block_words(ranks) * sizeof(uint32_t);
    mca_coll_gpu_block_table_t *table = &test->table;

    table->longest_block = table->longest_pair = bytes;
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        table->bytes[side] = ranks * bytes;
        table->block_count[side] = ranks;
        table->strides_count[side] = test->task.strided;
        table->strides[side][0] =
            (mca_coll_gpu_strides_t){MCA_COLL_GPU_PACK, {{MCA_COLL_GPU_PACK, 0}}};
        for (int rank = 0; rank < ranks; ++rank) {
            table->starts[side][rank + 1] = rank + 1;
            table->blocks[side][rank] = (mca_coll_gpu_block_t){(ptrdiff_t) (rank * bytes), bytes};
            test->task.tables[rank] = table;
        }
    }
    if (MCA_COLL_GPU_PATTERN_ALLTOALL == test->task.pattern) {
        mca_coll_gpu_add_up_tables(&test->task, ranks);
    }
}

/* Equal shares, or a sum of integers. In parts, the ranks get theirs in reverse order. */
static void describe(mca_coll_gpu_self_test_t *test, const mca_coll_gpu_node_t *node, int variant)
{
    const int ranks = node->board.size;
    mca_coll_gpu_task_t *task = &test->task;

    task->pattern = mca_coll_gpu_variants[variant]->pattern;
    task->bytes = MCA_COLL_GPU_TEST_BYTES;
    task->reduction = MCA_COLL_GPU_COPY;
    if (mca_coll_gpu_reduces(task->pattern)) {
        task->reduction.op = MCA_COLL_GPU_OP_SUM;
        task->reduction.element = MCA_COLL_GPU_UINT32;
        task->reduction.extent = sizeof(uint32_t);
    }
    for (int rank = 0; rank < ranks; ++rank) {
        task->input[rank] = mca_coll_gpu_address(mca_coll_gpu_staging_of(node, rank),
                                                 offsetof(mca_coll_gpu_staging_t, test_input));
        task->output[rank] = task->input[rank] + MCA_COLL_GPU_TEST_BYTES;
        task->shares[rank] =
            part_of((mca_coll_gpu_range_t){0, task->bytes}, rank, ranks, sizeof(uint32_t));
        test->share_offsets[rank] = (ptrdiff_t) task->shares[rank].at;
        task->share_offsets[rank] = test->share_offsets;
        task->output_ranges[ranks - 1 - rank] = MCA_COLL_GPU_PATTERN_SCAN == task->pattern
                                                    ? (mca_coll_gpu_range_t){0, task->bytes}
                                                    : task->shares[rank];
    }
    task->is_inclusive = true;
    describe_table(test, ranks);
    for (size_t word = 0; word < MCA_COLL_GPU_TEST_WORDS; ++word) {
        test->words[MCA_COLL_GPU_INPUT][word] = input_of(variant, node->board.rank, word);
        test->words[MCA_COLL_GPU_OUTPUT][word] = 0;
    }
}

static uint32_t answer(const mca_coll_gpu_task_t *task, int variant,
                       const mca_coll_gpu_board_t *board, size_t word)
{
    const size_t share = task->shares[0].bytes / sizeof(uint32_t), block = block_words(board->size);
    uint32_t sum = 0;

    if (MCA_COLL_GPU_PATTERN_ALLTOALL == task->pattern) {
        return word < board->size * block
                   ? input_of(variant, (int) (word / block), board->rank * block + word % block)
                   : 0;
    }
    if (!mca_coll_gpu_reduces(task->pattern)) {
        return input_of(variant, (int) (word / share), word % share);
    }
    MCA_COLL_GPU_FOREACH_BIT (rank, mca_coll_gpu_sources_of(task, board->size, board->rank)) {
        sum += input_of(variant, rank, word);
    }
    return sum;
}

static int check(const mca_coll_gpu_self_test_t *test, int variant,
                 const mca_coll_gpu_board_t *board)
{
    const mca_coll_gpu_range_t ours = mca_coll_gpu_output_range(&test->task, board->rank);

    for (size_t word = 0; word < MIN(ours.bytes / sizeof(uint32_t), MCA_COLL_GPU_TEST_WORDS);
         ++word) {
        if (answer(&test->task, variant, board, ours.at / sizeof(uint32_t) + word)
            != test->words[MCA_COLL_GPU_OUTPUT][word]) {
            return mca_coll_gpu_fail(
                "%s (%s) gave a wrong result",
                mca_coll_gpu_algorithm_names[mca_coll_gpu_variants[variant]->algorithm],
                mca_coll_gpu_variants[variant]->name);
        }
    }
    return OMPI_SUCCESS;
}

/* Runs a variant once. It is LATE if it only ran out of time. */
static bool run_trial(mca_coll_gpu_self_test_t *test, mca_coll_gpu_node_t *node,
                      const mca_coll_gpu_team_t *team, int variant, mca_coll_gpu_launch_mode_t mode)
{
    const mca_coll_gpu_stream_t stream = mca_coll_gpu_pool_stream(node->pool);
    mca_coll_gpu_board_t *board = &node->board;

    mode.self_test = true;
    RESUMABLE (test->trial_at) {
        describe(test, node, variant);
        test->completion.timed_out = false;

        /* The program's earlier work must not use up the time that waiting kernels are given. */
        test->mark =
            mca_coll_gpu_mark_program(mode.waits && !mode.captured ? node->pool->context : 0);
        AWAIT(mca_coll_gpu_mark_passed(&test->mark, NULL, &test->rc));
        test->rc = mca_coll_gpu_copy(stream, test->task.input[board->rank], test->words,
                                     sizeof(test->words));
        AWAIT(mca_coll_gpu_is_idle(stream, &test->rc));
        mca_coll_gpu_node_save_cause(node, test->rc);
        AWAIT(mca_coll_gpu_vote_on(board, test->rc));

        if (0 == board->tally) {
            mca_coll_gpu_plan_write(&test->plan, mca_coll_gpu_variants[variant], &test->task, team,
                                    node, mode);
            mca_coll_gpu_enqueue(&test->plan, stream, &test->enqueued);
            test->completion = (mca_coll_gpu_completion_t){
                .deadline =
                    mode.waits ? microseconds() + TIMEOUT + TIMEOUT_A_RANK * team->ranks : 0};
            AWAIT(mca_coll_gpu_complete(&test->completion, &test->enqueued));
            mca_coll_gpu_plan_free(&test->plan);
        }
        if (0 == board->tally) {
            test->rc = mca_coll_gpu_copy(stream, test->words[MCA_COLL_GPU_OUTPUT],
                                         test->task.output[board->rank], MCA_COLL_GPU_TEST_BYTES);
            AWAIT(mca_coll_gpu_is_idle(stream, &test->rc));
            test->rc = mca_coll_gpu_node_save_cause(
                node, OMPI_SUCCESS == test->rc ? check(test, variant, board) : test->rc);
            AWAIT(mca_coll_gpu_vote_on(board, test->rc));
        }
        test->failed_ranks = board->tally;
        test->verdict = MCA_COLL_GPU_TEST_PASSED;
        if (0 != test->failed_ranks) {
            AWAIT(mca_coll_gpu_vote(board, test->completion.timed_out ? bit(board->rank) : 0));
            test->verdict = board->tally == test->failed_ranks ? MCA_COLL_GPU_TEST_LATE
                                                               : MCA_COLL_GPU_TEST_FAILED;
        }
    }
    return DONE;
}

/* The variant of the same pattern that passes data through staging slots, on any links. */
static int staged_variant(int like)
{
    int variant = 0;

    while (mca_coll_gpu_variants[variant]->pattern != mca_coll_gpu_variants[like]->pattern
           || MCA_COLL_GPU_DIRECT != mca_coll_gpu_variants[variant]->algorithm
           || mca_coll_gpu_variants[variant]->zero_copy) {
        ++variant;
    }
    return variant;
}

/* A kernel that waits too long has lost a write, or has a peer that the program's kernels keep off
 * the GPU. Kernels that stop instead of waiting tell the two apart, since they need no timeout. */
bool mca_coll_gpu_self_test(mca_coll_gpu_self_test_t *test, mca_coll_gpu_node_t *node,
                            const mca_coll_gpu_team_t *team, int variant,
                            mca_coll_gpu_launch_mode_t mode, bool strided)
{
    RESUMABLE (test->at) {
        test->task.strided = strided;
        AWAIT(run_trial(test, node, team, variant, mode));
        if (MCA_COLL_GPU_TEST_LATE == test->verdict) {
            AWAIT(run_trial(test, node, team, staged_variant(variant),
                            (mca_coll_gpu_launch_mode_t){.waits = false}));
            test->verdict = MCA_COLL_GPU_TEST_PASSED == test->verdict ? MCA_COLL_GPU_TEST_LATE
                                                                      : MCA_COLL_GPU_TEST_FAILED;
        }
        mca_coll_gpu_node_warn(node, MCA_COLL_GPU_WARN_SELF_TEST, test->failed_ranks, node->cause);
    }
    return DONE;
}
