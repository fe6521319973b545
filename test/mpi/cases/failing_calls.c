/*
 * Calls of the runtime fail on one rank. A collective may then return an error, but it must return
 * on every rank, and a success must be right.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"
#include "test/mpi/support/exchange.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CALLS = 3
};

/* If set, it holds only within collectives, so that the test's own calls work. */
static const char *fault_in_calls;

static void arm(void)
{
    if (NULL != fault_in_calls) {
        emu_fail(fault_in_calls);
    }
}

static bool succeeded(int status)
{
    if (NULL != fault_in_calls) {
        emu_fail(NULL);
        GPU(hipSetDevice(own_gpu()));
    }
    return MPI_SUCCESS == status;
}

static void attempt_allreduce(MPI_Comm comm, int count)
{
    allreduce_t call = {
        .comm = comm, .count = count, .kind = job.all ? IN_PARTS : TO_ALL, .in_place = job.all};
    allreduce_open(&call);
    for (int i = 0; i < CALLS; i++) {
        allreduce_prepare(&call);
        arm();
        if (succeeded(allreduce_try(&call))) {
            allreduce_verify(&call);
        }
    }
    allreduce_close(&call);
}

static void attempt_gather(allgatherv_t call)
{
    allgatherv_open(&call);
    for (int i = 0; i < CALLS; i++) {
        allgatherv_prepare(&call);
        arm();
        if (succeeded(allgatherv_try(&call))) {
            allgatherv_verify(&call);
        }
    }
    allgatherv_close(&call);
}

static void attempt_allgatherv(MPI_Comm comm, int count)
{
    attempt_gather(
        evenly((allgatherv_t){.comm = comm, .received = dense(MPI_INT, sizeof(int))}, count));
}

static void attempt_exchange(exchange_t call)
{
    exchange_open(&call);
    for (int i = 0; i < CALLS; i++) {
        exchange_prepare(&call);
        arm();
        if (succeeded(exchange_try(&call))) {
            exchange_verify(&call, true);
        }
    }
    exchange_close(&call);
}

/* Returns whether any launch failed: a rank need not launch in every call. */
static bool fail_from(int launch, int victim, int count, void (*attempt)(MPI_Comm, int))
{
    char fault[64];
    MPI_Comm comm;

    snprintf(fault, sizeof(fault), "hipLaunchKernel:%d+", launch);
    MPI_Comm_dup(job.comm, &comm);
    check_both((allreduce_t){.comm = comm, .count = count}, 1);
    uint64_t before = emu_calls("hipLaunchKernel");
    emu_fail(victim == job.rank ? fault : NULL);
    attempt(comm, count);
    emu_fail(NULL);
    bool met = victim == job.rank && emu_calls("hipLaunchKernel") >= before + launch;
    MPI_Comm_free(&comm);
    return 0 != sum_over_ranks(met);
}

/* Successive launches belong to different stages and chunks of a call. */
static void check_failing(const char *collective, void (*attempt)(MPI_Comm, int))
{
    int met = 0;
    for (int launch = 1; launch <= 4; launch++) {
        met += fail_from(launch, launch % 2 ? 0 : job.ranks - 1, long_count(), attempt);
    }
    for (int launch = 1; launch <= 2; launch++) {
        met += fail_from(launch, 0, 25, attempt);
        met += fail_from(launch, job.ranks - 1, 25, attempt);
    }
    if (0 == job.rank) {
        printf("# launches failed in %d trials of %s\n", met, collective);
    }
}

CASE(failing_launch, allreduce_neither_hangs_nor_passes_wrong_data_as_a_success)
{
    check_failing("allreduce", attempt_allreduce);
}

CASE(failing_launch, allgatherv_neither_hangs_nor_passes_wrong_data_as_a_success)
{
    check_failing("allgatherv", attempt_allgatherv);
}

/* Every rank starts from a reset GPU, so set-up makes its calls again. Returns whether the victim
 * made that call at all. */
static bool fail_in_each_collective(const char *name, const char *when, int victim)
{
    layout_t spaced = spaced_ints(3, 1);
    char fault[96];
    MPI_Comm comm;

    snprintf(fault, sizeof(fault), "%s:%s", name, when);
    GPU(hipDeviceReset());
    GPU(hipSetDevice(own_gpu()));
    MPI_Comm_dup(job.comm, &comm);
    if (BLOCKING != job.form) {
        /* A request that starts cold is copied for the component below, where a fault is fatal. */
        check_allreduce((allreduce_t){.comm = comm, .count = 25}, 1);
    }
    const uint64_t before = emu_calls(name);
    fault_in_calls = victim == job.rank ? fault : NULL;
    attempt_allreduce(comm, 25);
    attempt_allreduce(comm, long_count());
    attempt_gather(evenly((allgatherv_t){.comm = comm, .received = spaced}, 20));
    if (1 == job.nodes) {
        attempt_exchange((exchange_t){ALLTOALLW, .comm = comm, .types = STRIDED_TYPES,
                                      .longest = 5000, .in_place = job.all});
    }
    fault_in_calls = NULL;
    const bool met = victim == job.rank && emu_calls(name) > before;

    /* With the fault gone, the same communicator works, and so does the GPU before long. */
    check_both((allreduce_t){.comm = comm, .count = 25}, 8);
    MPI_Comm_free(&comm);
    MPI_Type_free(&spaced.type);
    return 0 != sum_over_ranks(met);
}

CASE(failing_calls, no_failing_call_causes_a_hang_or_wrong_data_as_a_success)
{
    static const char *const occasions[] = {"1", "2", "3", "5", "8", "1+"};
    const char *calls = getenv("COLL_GPU_TEST_CALLS");
    char *names = strdup(NULL != calls ? calls : "hipLaunchKernel"), *rest = NULL;
    int met = 0, turn = 0;

    own_gpu();
    for (char *name = strtok_r(names, ",", &rest); NULL != name;
         name = strtok_r(NULL, ",", &rest)) {
        for (int i = 0; i < LENGTH(occasions); i++) {
            met += fail_in_each_collective(name, occasions[i],
                                           (int) ((job.seed + turn++) % job.ranks));
        }
    }
    free(names);
    if (0 == job.rank) {
        printf("# %d trials met their fault\n", met);
    }
}

static void check_served_despite(const char *fault, allreduce_t call)
{
    allreduce_open(&call);
    for (int i = 0; i < 40; i++) {
        allreduce_prepare(&call);
        emu_fail(1 == job.rank ? fault : NULL);
        allreduce_call(&call);
        emu_fail(NULL);
        allreduce_verify(&call);
    }
    allreduce_close(&call);
}

CASE(no_device_memory, calls_are_served_when_a_rank_has_no_device_memory_left)
{
    check_served_despite("hipMalloc,hipExtMallocWithFlags", (allreduce_t){.count = long_count()});
}

CASE(no_pinned_memory, calls_are_served_when_a_rank_cannot_pin_memory)
{
    allgatherv_t spaced = evenly((allgatherv_t){.received = spaced_ints(3, 1)}, 200);

    check_served_despite("hipHostRegister", (allreduce_t){.count = long_count()});
    emu_fail(1 == job.rank ? "hipHostRegister" : NULL);
    check_allgatherv(spaced, 2);
    emu_fail(NULL);
    MPI_Type_free(&spaced.received.type);
}

CASE(no_side_stream, a_request_is_served_when_there_is_no_stream_for_its_copies)
{
    const allreduce_t call = {.form = NONBLOCKING, .count = 1, .any_route = true};

    check_served_despite("hipMalloc", call);
    const uint64_t frees = emu_calls("hipFree");
    check_served_despite("hipStreamCreateWithFlags", call);
    check(emu_calls("hipFree") - frees <= 2, "the calls freed memory, which waits for the GPU");
}

static void await_start(hipStream_t stream, hipError_t status, void *started)
{
    (void) stream, (void) status;
    check(await_flag(started, 10), "the start waited for work on its output");
    usleep(50000);
}

/* For a job in which the component below cannot defer its start. The root starts last, so that the
 * fault is gone before there is anything to copy. */
CASE(started_below, earlier_work_on_the_output_is_awaited_after_the_start_even_if_a_call_fails)
{
    static const char *const faults[] = {NULL, "hipGetDevice"};
    int *value = (int *) memory_allocate(DEVICE, sizeof(int));

    for (int i = 0; i < LENGTH(faults); i++) {
        atomic_bool started = false;
        int sent = 42 + i, received = 0;
        MPI_Request request;

        GPU(hipStreamAddCallback(NULL, await_start, &started, 0));
        GPU(hipMemsetAsync(value, 0, sizeof(int), NULL));
        if (0 == job.rank) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        emu_fail(faults[i]);
        MPI_Ibcast(0 == job.rank ? &sent : value, 1, MPI_INT, 0, job.comm, &request);
        emu_fail(NULL);
        started = true;
        if (0 != job.rank) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        const int status = MPI_Wait(&request, MPI_STATUS_IGNORE);
        memory_copy(DEVICE, &received, value, sizeof(int));
        check(MPI_SUCCESS == status && (0 == job.rank || sent == received),
              "status %d, and %d in place of %d", status, received, sent);
    }
    memory_free(DEVICE, (char *) value, sizeof(int));
}
