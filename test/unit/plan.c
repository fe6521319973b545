/* Plans as values, and the limits of a program, on a node of one rank with an emulated GPU. */
#include "device/vendor.h"
#include "intranode/complete.h"
#include "node/pool.h"
#include "unit.h"

enum {
    BYTES = 4096,
    PIECE = 16,
};

static mca_coll_gpu_process_t process;
static mca_coll_gpu_peer_t self = {.process = &process};
static mca_coll_gpu_board_entry_t entry;
static mca_coll_gpu_node_t node = {.peers = {&self}, .ranks = (const int[]){0}};
static mca_coll_gpu_team_t team;

static char *device_buffer(void)
{
    void *buffer = NULL;

    assert_int_equal(hipMalloc(&buffer, BYTES), hipSuccess);
    return buffer;
}

static int open_node(void **state)
{
    mca_coll_gpu_memory_t memory;

    (void) state;
    mca_coll_gpu_self = &self;
    mca_coll_gpu_locate(device_buffer(), &memory);
    mca_coll_gpu_board_init(&node.board, NULL, NULL, 1, 0);
    node.board.entries = &entry;
    assert_true(mca_coll_gpu_pool_hold(memory.context, &node.pool));
    mca_coll_gpu_team_form(&team, &node, true);
    while (!mca_coll_gpu_team_connect(&team, &node)) {
    }
    return 0;
}

static mca_coll_gpu_plan_t plan_with(void (*write)(mca_coll_gpu_program_t *), char *from, char *to)
{
    const mca_coll_gpu_task_t task = {
        .reduction = MCA_COLL_GPU_COPY, .bytes = BYTES, .input = {from}, .output = {to}};
    const mca_coll_gpu_variant_t variant = {.write = write};
    mca_coll_gpu_plan_t plan = {0};

    mca_coll_gpu_plan_write(&plan, &variant, &task, &team, &node, (mca_coll_gpu_launch_mode_t){0});
    return plan;
}

/* Returns the ranks that failed. */
static uint64_t run(const mca_coll_gpu_plan_t *plan, hipStream_t stream)
{
    mca_coll_gpu_completion_t completion = {0};
    mca_coll_gpu_enqueued_t enqueued;

    mca_coll_gpu_enqueue(plan, (mca_coll_gpu_stream_t){node.pool->context, stream}, &enqueued);
    while (!mca_coll_gpu_complete(&completion, &enqueued)) {
    }
    return completion.failed_ranks;
}

/* So many moves that the program does not fit the kernel's arguments. */
static void copy_in_pieces(mca_coll_gpu_program_t *program)
{
    for (size_t at = 0; at < BYTES; at += PIECE) {
        mca_coll_gpu_move(program, PIECE, 0);
        mca_coll_gpu_from_inputs(program, bit(0), at);
        mca_coll_gpu_to_outputs(program, bit(0), at);
    }
}

TEST(two_plans_can_each_be_enqueued_many_times_on_any_stream)
{
    char *buffers[] = {device_buffer(), device_buffer(), device_buffer()};
    mca_coll_gpu_plan_t plans[] = {plan_with(copy_in_pieces, buffers[0], buffers[1]),
                                   plan_with(copy_in_pieces, buffers[1], buffers[2])};
    hipStream_t streams[3] = {NULL};
    char input[BYTES], output[BYTES];

    assert_int_equal(hipStreamCreateWithFlags(&streams[1], hipStreamNonBlocking), hipSuccess);
    assert_int_equal(hipStreamCreateWithFlags(&streams[2], 0), hipSuccess);
    for (int round = 0; round < 6; ++round) {
        for (int i = 0; i < BYTES; ++i) {
            input[i] = (char) (i * 7 + round);
        }
        assert_int_equal(hipMemcpy(buffers[0], input, BYTES, hipMemcpyDefault), hipSuccess);
        assert_int_equal(run(&plans[0], streams[round % 3]), 0);
        assert_int_equal(run(&plans[1], streams[round / 2]), 0);
        assert_int_equal(hipMemcpy(output, buffers[2], BYTES, hipMemcpyDefault), hipSuccess);
        assert_memory_equal(input, output, BYTES);
    }
    mca_coll_gpu_plan_free(&plans[0]);
    mca_coll_gpu_plan_free(&plans[1]);
}

static void too_many_words(mca_coll_gpu_program_t *program)
{
    for (int words = 0; words <= MCA_COLL_GPU_PROGRAM_WORDS; words += BYTES / PIECE) {
        copy_in_pieces(program);
    }
}

static void too_many_tracks(mca_coll_gpu_program_t *program)
{
    for (int i = 0; i <= MCA_COLL_GPU_MAX_LANES; ++i) {
        mca_coll_gpu_track(program, PIECE, 0, 1);
    }
}

static void too_many_slots(mca_coll_gpu_program_t *program)
{
    mca_coll_gpu_track(program, PIECE, 0, MCA_COLL_GPU_SLOT_BYTES / MCA_COLL_GPU_SLOT_ALIGN);
}

static void too_many_steps(mca_coll_gpu_program_t *program)
{
    mca_coll_gpu_track(program, (size_t) 1 << 56, 0, 1);
}

static void check_refused(void (*write)(mca_coll_gpu_program_t *), const char *cause)
{
    mca_coll_gpu_plan_t plan = plan_with(write, device_buffer(), device_buffer());

    assert_int_equal(run(&plan, NULL), bit(0));
    assert_non_null(strstr(node.cause, cause));
    mca_coll_gpu_plan_free(&plan);
}

TEST(a_program_beyond_a_limit_fails_and_names_the_limit)
{
    check_refused(too_many_words, "too long");
    check_refused(too_many_tracks, "too many tracks");
    check_refused(too_many_slots, "too many slots");
    check_refused(too_many_steps, "too many steps");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_plans_can_each_be_enqueued_many_times_on_any_stream),
        cmocka_unit_test(a_program_beyond_a_limit_fails_and_names_the_limit),
    };

    return cmocka_run_group_tests(tests, open_node, NULL);
}
