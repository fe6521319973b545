/*
 * Faults that must not outlive their call, and a program that resets its GPU.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* For a job in which rank 1 drops its writes to peers. */
CASE(after_failed_test, the_other_ranks_still_get_right_results_among_themselves)
{
    MPI_Comm healthy;
    MPI_Comm_split(job.comm, 1 == job.rank ? MPI_UNDEFINED : 0, 0, &healthy);
    for (int round = 0; round < 2; round++) {
        for (int late = 0; MPI_COMM_NULL != healthy && late < job.ranks; late++) {
            allreduce_t call = {.comm = healthy, .count = 25, .any_route = true};
            void *ballast;
            allreduce_open(&call);
            allreduce_prepare(&call);
            /* This holds one kernel back, so that the other has to wait. */
            GPU(hipMalloc(&ballast, 64 * MIB));
            GPU(hipMemsetAsync(ballast, 1, late == job.rank ? 64 * MIB : 1, NULL));
            allreduce_call(&call);
            allreduce_verify(&call);
            allreduce_close(&call);
            GPU(hipFree(ballast));
        }
        check_allreduce((allreduce_t){.count = 25, .any_route = true}, 1);
    }
    if (MPI_COMM_NULL != healthy) {
        MPI_Comm_free(&healthy);
    }
}

static void reset_gpu(void)
{
    GPU(hipDeviceReset());
    GPU(hipSetDevice(own_gpu()));
}

CASE(reset, kernels_serve_again_after_a_rank_resets_its_gpu)
{
    for (int resetting = 0; resetting <= job.ranks; resetting++) {
        check_both((allreduce_t){.count = 25}, 1);
        check_both((allreduce_t){.count = long_count()}, 3);
        if (resetting == job.rank) {
            reset_gpu();
        }
    }
}

CASE(reset, a_requests_copies_go_on_after_a_reset)
{
    for (int round = 0; round < 2; round++) {
        check_allreduce((allreduce_t){.form = NONBLOCKING, .count = 1, .any_route = true}, 2);
        reset_gpu();
    }
}

static void *reduce_on_host(void *comm)
{
    int one = 1, sum = 0;
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, *(MPI_Comm *) comm);
    return sum == job.ranks ? comm : NULL;
}

CASE(threads, a_reset_is_noticed_while_another_thread_is_in_a_collective)
{
    MPI_Comm other;
    pthread_t thread = {0};
    void *right = NULL;
    MPI_Comm_dup(job.comm, &other);
    check_both((allreduce_t){.comm = other, .count = 25, .any_route = true}, 1);
    check_both((allreduce_t){.count = 25}, 1);
    const bool resets = 0 == job.rank;
    if (resets) {
        thread = start_thread(reduce_on_host, &other);
        usleep(200000);
        reset_gpu();
    }
    check_both((allreduce_t){.count = 25, .any_route = true}, 1);
    if (resets) {
        pthread_join(thread, &right);
    } else {
        right = reduce_on_host(&other);
    }
    check(NULL != right, "the other thread's sum is wrong");
    MPI_Comm_free(&other);
}

/* MPI_COMM_WORLD's handler would end the job. */
CASE(failed_requests, their_communicators_handler_runs_although_it_has_been_freed)
{
    for (int freed_first = 0; freed_first < 2; freed_first++) {
        allreduce_t call = {.form = NONBLOCKING, .count = 25};
        MPI_Comm_dup(job.comm, &call.comm);
        allreduce_open(&call);
        allreduce_repeat(&call, 3);
        emu_fail("hipLaunchKernel");
        allreduce_start(&call);
        if (freed_first) {
            MPI_Comm_free(&call.comm);
        }
        for (int done = 0; !done;) {
            MPI_Request_get_status(call.request, &done, MPI_STATUS_IGNORE);
        }
        emu_fail(NULL);
        if (!freed_first) {
            MPI_Comm_free(&call.comm);
        }
        check(MPI_SUCCESS != MPI_Wait(&call.request, MPI_STATUS_IGNORE), "the call did not fail");
        allreduce_close(&call);
    }
}

/* Leaves job.comm cold for its next few calls, which so go to the component below. */
static void pass_the_first_calls(void)
{
    for (int i = 0; i < 8; i++) {
        reduce_on_host(&job.comm);
    }
}

CASE(shadow, gaps_between_blocks_cost_no_host_memory)
{
    const size_t apart = (size_t) 56 << 30;
    const int counts[MAX_RANKS] = {1, 1}, displacements[MAX_RANKS] = {0, 1}, mine = job.rank + 7;
    MPI_Datatype wide;
    char *device;
    pass_the_first_calls();
    MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint) apart, &wide);
    MPI_Type_commit(&wide);
    device = memory_allocate(DEVICE, apart + sizeof(int));
    check(MPI_SUCCESS
              == MPI_Allgatherv(&mine, counts[job.rank], MPI_INT, device, counts, displacements,
                                wide, job.comm),
          "the call failed");
    for (int block = 0; block < 2; block++) {
        int got = 0;
        memory_copy(DEVICE, &got, device + block * apart, sizeof(got));
        check(block + 7 == got, "block %d holds %d", block, got);
    }
    memory_free(DEVICE, device, apart + sizeof(int));
    MPI_Type_free(&wide);
}

static void add_ints(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count; i++) {
        ((int *) right)[i] += ((int *) left)[i];
    }
}

/* A nonblocking sum by a user's operation, which always goes below. */
typedef struct {
    buffer_t send, receive;
    int count;
    MPI_Op op;
    MPI_Request request;
} user_sum_t;

static user_sum_t user_sum_open(int count)
{
    user_sum_t sum = {buffer_open((place_t){0}, count * sizeof(int)),
                      buffer_open((place_t){0}, count * sizeof(int)), count, MPI_OP_NULL,
                      MPI_REQUEST_NULL};

    MPI_Op_create(add_ints, 1, &sum.op);
    for (int i = 0; i < count; i++) {
        ((int *) sum.send.model)[i] = count + i + job.rank;
    }
    buffer_upload(&sum.send);
    buffer_upload(&sum.receive);
    return sum;
}

static void user_sum_start(user_sum_t *sum)
{
    MPI_Iallreduce(sum->send.data, sum->receive.data, sum->count, MPI_INT, sum->op, job.comm,
                   &sum->request);
}

static void user_sum_compare_and_close(user_sum_t *sum)
{
    buffer_check(&sum->receive, "receive", "a user's sum");
    buffer_close(&sum->send);
    buffer_close(&sum->receive);
    MPI_Op_free(&sum->op);
}

static void user_sum_close(user_sum_t *sum)
{
    for (int i = 0; i < sum->count; i++) {
        ((int *) sum->receive.model)[i] =
            job.ranks * (sum->count + i) + job.ranks * (job.ranks - 1) / 2;
    }
    user_sum_compare_and_close(sum);
}

/* Returns the number of copies that the call made. */
static uint64_t check_user_sum(int count)
{
    user_sum_t sum = user_sum_open(count);
    const uint64_t before = emu_calls("hipMemcpyAsync");

    user_sum_start(&sum);
    MPI_Wait(&sum.request, MPI_STATUS_IGNORE);
    const uint64_t copies = emu_calls("hipMemcpyAsync") - before;
    user_sum_close(&sum);
    return copies;
}

CASE(shadow, a_contiguous_buffer_takes_one_copy_each_way_whatever_its_size)
{
    const int counts[] = {25, 4 * MIB / 4, 5 * MIB / 4, 9 * MIB / 4};

    check_user_sum(1);
    for (int i = 0; i < LENGTH(counts); i++) {
        const int copies = (int) check_user_sum(counts[i]);

        check(2 == copies, "a sum of %d ints took %d copies", counts[i], copies);
    }
}

CASE(shadow, host_copies_share_one_block_that_is_pinned_again_only_after_a_reset)
{
    for (int round = 0; round < 2; round++) {
        reset_gpu();
        check_user_sum(25);
        const uint64_t pins = emu_calls("hipHostRegister");
        const size_t pinned = emu_pinned_bytes();

        check(pinned >= 8 * MIB && pinned < 16 * MIB, "%zu bytes are pinned", pinned);
        check_user_sum(MIB);
        check(pins == emu_calls("hipHostRegister"), "a later call pinned memory");
    }
}

static long page_faults(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

/* The C library would map each of these copies anew. Reduce_local allocates nothing else. */
CASE(shadow, long_host_copies_are_not_faulted_in_again)
{
    user_sum_t sum = user_sum_open(40 * MIB / sizeof(int));
    long before = 0;

    memset(sum.receive.model, 0, sum.count * sizeof(int));
    buffer_upload(&sum.receive);
    for (int call = 0; call < 2; call++) {
        before = page_faults();
        MPI_Reduce_local(sum.send.data, sum.receive.data, sum.count, MPI_INT, sum.op);
    }
    const long faults = page_faults() - before;

    check(faults < 1000, "the second call took %ld page faults", faults);
    for (int i = 0; i < sum.count; i++) {
        ((int *) sum.receive.model)[i] = 2 * ((int *) sum.send.model)[i];
    }
    user_sum_compare_and_close(&sum);
}

CASE(shadow, calls_that_overlap_have_host_copies_of_their_own)
{
    user_sum_t sums[3];

    for (int i = 0; i < LENGTH(sums); i++) {
        sums[i] = user_sum_open(1000 + i);
        user_sum_start(&sums[i]);
    }
    check_user_sum(999);
    for (int i = 0; i < LENGTH(sums); i++) {
        MPI_Wait(&sums[i].request, MPI_STATUS_IGNORE);
        user_sum_close(&sums[i]);
    }
}

CASE(shadow, host_copies_work_where_memory_cannot_be_pinned)
{
    reset_gpu();
    emu_fail("hipHostRegister");
    check_user_sum(25);
    check_user_sum(MIB / 4);
    emu_fail(NULL);
}

/* The other ranks cannot be told, so the job must end. */
CASE(fatal, a_rank_that_cannot_read_its_input_for_the_component_below)
{
    allreduce_t call = {.count = 25};
    pass_the_first_calls();
    allreduce_open(&call);
    allreduce_prepare(&call);
    emu_fail(0 == job.rank ? "hipMemcpyAsync" : NULL);
    allreduce_call(&call);
}

/* For a job in which rank 1's first kernel starts only after the self-test's timeout. */
CASE(late_test, a_self_test_that_is_only_late_is_no_failure)
{
    check_both((allreduce_t){.count = 25}, 2);
}
