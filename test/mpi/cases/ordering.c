/*
 * What a call waits for, what it has finished on return, and calls in quick succession.
 */
#include "test/mpi/support/both.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

CASE(ordering, work_on_the_default_stream_is_finished_before_the_input_is_read)
{
    if (skip_unless(own_gpu() >= 0, "it needs a GPU")) {
        return;
    }
    const int counts[] = {25, long_count()};
    size_t ballast_bytes = 16 * job.max_bytes;
    char *ballast = memory_allocate(DEVICE, ballast_bytes);
    for (int i = 0; i < LENGTH(counts); i++) {
        allreduce_t call = {.count = counts[i]};
        allreduce_open(&call);
        size_t bytes = call.send.bytes;
        char *source = memory_allocate(DEVICE, bytes);
        for (int round = 0; round < 4; round++) {
            allreduce_prepare(&call);
            memory_copy(DEVICE, source, call.send.data, bytes);
            GPU(hipMemset(call.send.data, 0, bytes));
            GPU(hipStreamSynchronize(NULL));

            /* The ballast keeps the copy queued while the call starts. */
            for (int pass = 0; pass < 8; pass++) {
                GPU(hipMemsetAsync(ballast, pass, ballast_bytes, NULL));
            }
            GPU(hipMemcpyAsync(call.send.data, source, bytes, hipMemcpyDeviceToDevice, NULL));
            allreduce_call(&call);
            allreduce_verify(&call);
        }
        memory_free(DEVICE, source, bytes);
        allreduce_close(&call);
    }
    memory_free(DEVICE, ballast, ballast_bytes);
}

CASE(ordering, on_return_another_stream_may_read_the_result_and_overwrite_the_input)
{
    if (skip_unless(own_gpu() >= 0, "it needs a GPU")) {
        return;
    }
    const int counts[] = {25, long_count()};
    hipStream_t stream;
    GPU(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    for (int i = 0; i < LENGTH(counts); i++) {
        allreduce_t call = {.count = counts[i]};
        allreduce_open(&call);
        size_t bytes = call.receive.bytes;
        char *seen = memory_allocate(PINNED, bytes);
        for (int round = 0; round < 4; round++) {
            allreduce_prepare(&call);
            allreduce_call(&call);
            GPU(hipMemsetAsync(call.send.data, 0, bytes, stream));
            GPU(hipMemcpyAsync(seen, call.receive.data, bytes, hipMemcpyDeviceToHost, stream));
            GPU(hipStreamSynchronize(stream));
            allreduce_predict(&call);
            check(0 == memcmp(seen, call.receive.model, bytes), "%zu bytes were not ready", bytes);
        }
        memory_free(PINNED, seen, bytes);
        allreduce_close(&call);
    }
    GPU(hipStreamDestroy(stream));
}

/* A burst is filled before and checked after, so that nothing comes between its calls. */
CASE(ordering, calls_back_to_back_with_a_late_rank_see_no_stale_data)
{
    enum {
        BURST = 5
    };
    random_t random = {job.seed};
    allreduce_t sums[BURST];
    allgatherv_t gathers[BURST];

    for (int i = 0; i < BURST; i++) {
        int count = 1 + (int) random_below(&random, 4 << 3 * i) % long_count();
        sums[i] = (allreduce_t){.count = count, .in_place = i % 2};
        gathers[i] = (allgatherv_t){.in_place = 0 == i % 3};
        allgatherv_divide(&gathers[i], (shape_t) (i % SHAPES), count + 1, &random);
        allreduce_open(&sums[i]);
        allgatherv_open(&gathers[i]);
    }
    for (int round = 0; round < job.rounds; round++) {
        int order[2 * BURST];
        random_order(&random, order, LENGTH(order));
        for (int i = 0; i < BURST; i++) {
            allreduce_prepare(&sums[i]);
            allgatherv_prepare(&gathers[i]);
        }
        for (int i = 0; i < LENGTH(order); i++) {
            if ((int) random_below(&random, 4 * job.ranks) == job.rank) {
                usleep(300);
            }
            if (order[i] < BURST) {
                allreduce_call(&sums[order[i]]);
            } else {
                allgatherv_call(&gathers[order[i] - BURST]);
            }
        }
        for (int i = 0; i < BURST; i++) {
            allreduce_verify(&sums[i]);
            allgatherv_verify(&gathers[i]);
        }
    }
    for (int i = 0; i < BURST; i++) {
        allreduce_close(&sums[i]);
        allgatherv_close(&gathers[i]);
    }
}

/* Rank 1 cannot reach the collective until rank 0, already inside it, moves the message on. */
CASE(ordering, a_rank_that_waits_in_a_collective_keeps_its_messages_moving)
{
    if (skip_unless(job.ranks > 1, "it needs two ranks")) {
        return;
    }
    char *message = allocate(MIB);
    MPI_Request request = MPI_REQUEST_NULL;
    check_allreduce((allreduce_t){.count = 25}, 1);
    if (0 == job.rank) {
        MPI_Irecv(message, MIB, MPI_BYTE, 1, 0, job.comm, &request);
    } else if (1 == job.rank) {
        MPI_Ssend(message, MIB, MPI_BYTE, 0, 0, job.comm);
    }
    check_allreduce((allreduce_t){.count = 25}, 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(message);
}

typedef struct {
    MPI_Comm comm;
    int number;
} thread_t;

static void *reduce_in_thread(void *argument)
{
    const thread_t *thread = argument;
    for (int round = 0; round < 6; round++) {
        if ((job.rank + round) % 2 == thread->number) {
            usleep(2000);
        }
        check_both((allreduce_t){.comm = thread->comm,
                                 .count = round % 3 ? 25 : long_count(),
                                 .seed = 100 * thread->number + 10 * round},
                   2);
    }
    return NULL;
}

CASE(threads, two_threads_may_reach_two_communicators_in_opposite_orders)
{
    if (skip_without_threads()) {
        return;
    }
    thread_t threads[2] = {{.number = 0}, {.number = 1}};
    MPI_Comm_dup(job.comm, &threads[0].comm);
    MPI_Comm_dup(job.comm, &threads[1].comm);
    const pthread_t other = start_thread(reduce_in_thread, &threads[1]);
    reduce_in_thread(&threads[0]);
    pthread_join(other, NULL);
    MPI_Comm_free(&threads[0].comm);
    MPI_Comm_free(&threads[1].comm);
}
