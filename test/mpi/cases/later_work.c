/*
 * A call waits for the work that the default stream held at its start, and for none that follows.
 */
#include "test/mpi/support/both.h"

#include <stdatomic.h>

static atomic_bool released;

static void stand_still(hipStream_t stream, hipError_t status, void *unused)
{
    (void) stream, (void) status, (void) unused;
    check(await_flag(&released, 10), "the call waited for later work");
}

static void hold_stream(void)
{
    GPU(hipStreamAddCallback(NULL, stand_still, NULL, 0));
}

static void release_stream(void)
{
    released = true;
    GPU(hipStreamSynchronize(NULL));
    released = false;
}

/* The others start only once this rank holds its stream, so its request cannot end before that.
 * The barrier needs another communicator, since the collectives of one must start in one order. */
static bool leads(int turn)
{
    const bool leading = job.rank == turn % job.ranks;

    if (!leading) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return leading;
}

static void wait_beside_later_work(MPI_Request *request, bool leading)
{
    hold_stream();
    if (leading) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    check(MPI_SUCCESS == MPI_Wait(request, MPI_STATUS_IGNORE), "a call failed");
    release_stream();
}

/* Rehearsals let the runtime load kernels and close old mappings, for which it waits for the GPU.
 */
static void reduce(allreduce_t call, int rehearsals)
{
    call.form = NONBLOCKING;
    call.any_route = true;
    allreduce_open(&call);
    allreduce_repeat(&call, rehearsals);
    for (int turn = 0; turn < 2; turn++) {
        allreduce_prepare(&call);
        const bool leading = leads(turn);
        allreduce_start(&call);
        wait_beside_later_work(&call.request, leading);
        allreduce_verify(&call);
    }
    allreduce_close(&call);
}

static void gather(allgatherv_t call)
{
    call.form = NONBLOCKING;
    call.any_route = true;
    allgatherv_open(&call);
    for (int turn = 0; turn < 5; turn++) {
        allgatherv_prepare(&call);
        if (turn < 3) {
            allgatherv_call(&call);
        } else {
            const bool leading = leads(turn);
            allgatherv_start(&call);
            wait_beside_later_work(&call.request, leading);
        }
        allgatherv_verify(&call);
    }
    allgatherv_close(&call);
}

CASE(first_use, the_first_requests_end_before_later_work)
{
    reduce((allreduce_t){.count = 25}, 0);
}

CASE(later_work, a_request_that_goes_below_ends_before_later_work)
{
    reduce((allreduce_t){.count = 1}, 3);
}

CASE(later_work, a_request_through_the_host_ends_before_later_work)
{
    reduce((allreduce_t){.count = long_count(), .from.memory = HOST}, 3);
    reduce((allreduce_t){.count = long_count(), .to.memory = HOST}, 3);
}

CASE(later_work, every_reduction_in_place_ends_before_later_work)
{
    for (reduction_t kind = TO_ALL; kind < REDUCTIONS; kind++) {
        reduce((allreduce_t){.kind = kind, .count = long_count(), .in_place = true}, 3);
    }
}

CASE(later_work, a_gather_ends_before_later_work_with_or_without_gaps)
{
    allgatherv_t spaced = evenly((allgatherv_t){0}, 500);

    gather(evenly((allgatherv_t){0}, long_count()));
    spaced.received = spaced_ints(3, 1);
    gather(spaced);
    MPI_Type_free(&spaced.received.type);
}

static bool holds_in_operation;

static void add_and_hold(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count; i++) {
        ((int *) inout)[i] += ((int *) in)[i];
    }
    if (holds_in_operation) {
        holds_in_operation = false;
        hold_stream();
    }
}

/* The operation stands for another thread, since it is sure to come in the middle of the call. */
CASE(later_work, a_blocking_call_ends_before_what_other_threads_queue_meanwhile)
{
    allreduce_t call = {.element = element_of(MPI_INT), .count = 1000};
    MPI_Op add;

    if (skip_without_threads()) {
        return;
    }
    MPI_Op_create(add_and_hold, 1, &add);
    allreduce_open(&call);
    for (int turn = 0; turn < 3; turn++) {
        allreduce_prepare(&call);
        holds_in_operation = 2 == turn;
        MPI_Allreduce(call.send.data, call.receive.data, call.count, MPI_INT, add, job.comm);
        release_stream();
        allreduce_verify(&call);
    }
    check(sum_over_ranks(!holds_in_operation) > 0, "no rank held its stream");
    allreduce_close(&call);
    MPI_Op_free(&add);
}
