/*
 * The order in which streams, blocks and threads run.
 */
#include "harness.h"

#include <unistd.h>

#define BLOCKS (WORDS - 1)
/* Long enough for work that is wrongly free to run to have run. */
#define GRACE_MICROSECONDS 20000

static hipStream_t new_stream(unsigned flags)
{
    hipStream_t stream;
    OK(hipStreamCreateWithFlags(&stream, flags));
    return stream;
}

/* Keeps a stream busy until the flag is passed to let_go. */
static uint32_t *hold(hipStream_t stream)
{
    uint32_t *flag = pinned_buffer();
    OK(launch_wait(flag, stream));
    return flag;
}

static void let_go(uint32_t *flag)
{
    __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
}

static void give_work(hipStream_t stream)
{
    OK(hipMemsetAsync(device_buffer(0), 0, BYTES, stream));
}

static bool is_stuck(hipStream_t stream)
{
    usleep(GRACE_MICROSECONDS);
    return hipErrorNotReady == hipStreamQuery(stream);
}

TEST(a_stream_is_asynchronous_and_keeps_its_order)
{
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    uint32_t *result = pinned_buffer(), *flag = hold(stream);
    OK(hipMemsetD32Async(result, 7, WORDS, stream));
    CHECK(is_stuck(stream) && 0 == result[0]);
    let_go(flag);
    OK(hipStreamSynchronize(stream));
    CHECK(7 == result[0]);
}

TEST(streams_share_four_queues_whatever_their_priority)
{
    uint32_t *flag = hold(new_stream(hipStreamNonBlocking));
    for (int i = 0; i < 3; i++) {
        hipStream_t stream = new_stream(hipStreamNonBlocking);
        give_work(stream);
        OK(hipStreamSynchronize(stream));
    }
    hipStream_t fifth;
    int priority;
    OK(hipStreamCreateWithPriority(&fifth, hipStreamNonBlocking, -1));
    OK(hipStreamGetPriority(fifth, &priority));
    give_work(fifth);
    CHECK(-1 == priority && is_stuck(fifth));
    let_go(flag);
    OK(hipStreamSynchronize(fifth));
}

TEST(the_null_stream_covers_blocking_streams_only)
{
    hold(new_stream(hipStreamNonBlocking));
    OK(hipStreamQuery(NULL));
    uint32_t *flag = hold(new_stream(hipStreamDefault));
    CHECK(is_stuck(NULL));
    let_go(flag);
    OK(hipStreamSynchronize(NULL));
}

TEST(an_event_orders_two_streams)
{
    hipStream_t first = new_stream(hipStreamNonBlocking), second = new_stream(hipStreamNonBlocking);
    hipEvent_t event;
    uint32_t *flag = hold(first);
    OK(hipEventCreate(&event));
    OK(hipEventRecord(event, first));
    OK(hipStreamWaitEvent(second, event, 0));
    CHECK(is_stuck(second) && hipErrorNotReady == hipEventQuery(event));
    let_go(flag);
    OK(hipStreamSynchronize(second));
    OK(hipEventQuery(event));
}

TEST(a_free_hangs_behind_a_waiting_kernel)
{
    uint32_t *buffer = device_buffer(0);
    hold(new_stream(hipStreamNonBlocking));
    expect_death(SIGALRM, "");
    ualarm(5 * GRACE_MICROSECONDS, 0);
    OK(hipFree(buffer));
}

struct roll {
    const char *seed;
    uint32_t order[BLOCKS];
};

static void call_roll(void *argument)
{
    struct roll *roll = argument;
    setenv("COLL_GPU_EMU_SEED", roll->seed, 1);
    uint32_t *log = pinned_buffer(), seen = 0;
    OK(launch_roll_call(log, BLOCKS));
    OK(hipDeviceSynchronize());
    for (int i = 0; i < BLOCKS; i++) {
        roll->order[i] = log[1 + i];
        seen |= 1u << log[1 + i];
    }
    CHECK(BLOCKS == log[0] && (1u << BLOCKS) - 1 == seen);
}

TEST(the_seed_decides_the_order_of_blocks)
{
    struct roll *rolls = shared_memory(3 * sizeof(*rolls));
    for (int i = 0; i < 3; i++) {
        rolls[i].seed = i < 2 ? "5" : "6";
        join(spawn(call_roll, &rolls[i]));
    }
    CHECK(0 == memcmp(rolls[0].order, rolls[1].order, sizeof(rolls->order)));
    CHECK(0 != memcmp(rolls[0].order, rolls[2].order, sizeof(rolls->order)));
}

TEST(a_barrier_that_a_thread_skips_is_a_fault)
{
    expect_death(SIGABRT, "without reaching a barrier");
    OK(launch_split_barrier());
    OK(hipDeviceSynchronize());
}
