#include "call/proof.h"

#include "base/resume.h"
#include "device/buffer.h"
#include "node/pool.h"

enum {
    WORDS = MCA_COLL_GPU_TEST_BYTES / sizeof(uint32_t)
};

/* Long enough for all ranks to take turns on a busy GPU, and to load their kernels. */
static const double PATIENCE = 2e6, PATIENCE_A_RANK = 0.25e6;

/* These go with the claim. */
static mca_coll_gpu_task_t task;
static ptrdiff_t share_offsets[MCA_COLL_GPU_MAX_RANKS];
static uint32_t words[2 * WORDS]; /* the input, then the output */

static uint32_t input_of(int variant, int rank, size_t word)
{
    return (uint32_t) (hash_in(hash_in(hash_in(1, variant), rank), word) >> 16) | 1;
}

static void plan(const mca_coll_gpu_node_t *node, int variant)
{
    const int ranks = node->board.size;

    task.pattern = mca_coll_gpu_variants[variant]->pattern;
    task.bytes = MCA_COLL_GPU_TEST_BYTES;
    task.reduction = MCA_COLL_GPU_COPY;
    if (mca_coll_gpu_reduces(task.pattern)) {
        task.reduction.op = MCA_COLL_GPU_OP_SUM;
        task.reduction.element = MCA_COLL_GPU_UINT32;
        task.reduction.extent = sizeof(uint32_t);
    }
    for (int rank = 0; rank < ranks; ++rank) {
        const char *staging = mca_coll_gpu_staging_of(node, rank);

        task.input[rank] =
            mca_coll_gpu_address(staging, offsetof(mca_coll_gpu_staging_t, test_input));
        task.output[rank] = task.input[rank] + MCA_COLL_GPU_TEST_BYTES;
        task.shares[rank] =
            part_of((mca_coll_gpu_range_t){0, task.bytes}, rank, ranks, sizeof(uint32_t));
        share_offsets[rank] = (ptrdiff_t) task.shares[rank].at;
        task.share_offsets[rank] = share_offsets;
        task.output_ranges[ranks - 1 - rank] = task.shares[rank];
    }
    for (size_t word = 0; word < WORDS; ++word) {
        words[word] = input_of(variant, node->board.rank, word);
        words[WORDS + word] = 0;
    }
}

static uint32_t answer(int variant, int ranks, size_t word)
{
    const size_t share = task.shares[0].bytes / sizeof(uint32_t);
    uint32_t sum = 0;

    if (!mca_coll_gpu_reduces(task.pattern)) {
        return input_of(variant, (int) (word / share), word % share);
    }
    for (int rank = 0; rank < ranks; ++rank) {
        sum += input_of(variant, rank, word);
    }
    return sum;
}

static int check(int variant, const mca_coll_gpu_board_t *board)
{
    const mca_coll_gpu_range_t ours = mca_coll_gpu_output_range(&task, board->rank);

    for (size_t word = 0; word < ours.bytes / sizeof(uint32_t); ++word) {
        if (answer(variant, board->size, ours.at / sizeof(uint32_t) + word)
            != words[WORDS + word]) {
            return mca_coll_gpu_fail(
                "%s (%s) gave a wrong result",
                mca_coll_gpu_algorithm_names[mca_coll_gpu_variants[variant]->algorithm],
                mca_coll_gpu_variants[variant]->name);
        }
    }
    return OMPI_SUCCESS;
}

bool mca_coll_gpu_prove(mca_coll_gpu_proof_t *proof, mca_coll_gpu_node_t *node,
                        mca_coll_gpu_team_t *team, int variant, mca_coll_gpu_launch_mode_t mode)
{
    const mca_coll_gpu_stream_t stream = mca_coll_gpu_pool_stream();
    mca_coll_gpu_board_t *board = &node->board;

    mode.tests = true;
    RESUMABLE (proof->at) {
        plan(node, variant);

        /* The program's work must not use up the time that waiting kernels are given. */
        proof->mark = mca_coll_gpu_mark(mode.waits ? mca_coll_gpu_pool.context : 0);
        AWAIT(mca_coll_gpu_mark_passed(&proof->mark, &proof->rc));
        proof->rc = mca_coll_gpu_copy(stream, task.input[board->rank], words, sizeof(words));
        AWAIT(mca_coll_gpu_is_idle(stream, &proof->rc));
        mca_coll_gpu_node_save_cause(node, proof->rc);
        AWAIT(mca_coll_gpu_vote_on(board, proof->rc));

        if (0 == board->tally) {
            proof->run = (mca_coll_gpu_run_state_t){
                node,
                team,
                mca_coll_gpu_variants[variant],
                &task,
                mode,
                .ordered = true,
                .deadline =
                    mode.waits ? microseconds() + PATIENCE + PATIENCE_A_RANK * team->ranks : 0};
            AWAIT(mca_coll_gpu_run(&proof->run));
        }
        if (0 == board->tally) {
            proof->rc =
                mca_coll_gpu_copy(stream, &words[WORDS], task.output[board->rank], task.bytes);
            AWAIT(mca_coll_gpu_is_idle(stream, &proof->rc));
            proof->rc = mca_coll_gpu_node_save_cause(
                node, OMPI_SUCCESS == proof->rc ? check(variant, board) : proof->rc);
            AWAIT(mca_coll_gpu_vote_on(board, proof->rc));
        }
        proof->failed = 0 != board->tally;
        team->tested[mode.waits] |= proof->failed ? 0 : 1U << variant;
        mca_coll_gpu_node_warn(node, MCA_COLL_GPU_WARN_SELF_TEST, board->tally, node->cause);
    }
    return DONE;
}
