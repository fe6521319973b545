/*
 * What the helper thread does while the ranks are outside MPI.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/exchange.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Reads a buffer until it holds its model, without any call of MPI. */
static bool arrives(const buffer_t *buffer, int hundredths)
{
    char *found = allocate(buffer->bytes);
    bool same = false;

    for (int i = 0; i < hundredths && !same; i++) {
        usleep(10000);
        memory_copy(buffer->place.memory, found, buffer->data, buffer->bytes);
        same = 0 == memcmp(found, buffer->model, buffer->bytes);
    }
    free(found);
    return same;
}

/* The last rank starts late, so that no start can finish its request. */
static bool arrive_outside_mpi(allreduce_t like, int hundredths)
{
    allreduce_t calls[] = {like, like, like};
    bool all = true;

    check_allreduce((allreduce_t){.count = 25}, 1);
    for (int i = 0; i < LENGTH(calls); i++) {
        allreduce_open(&calls[i]);
        allreduce_repeat(&calls[i], 2);
        allreduce_prepare(&calls[i]);
        allreduce_predict(&calls[i]);
    }
    usleep(job.ranks - 1 == job.rank ? 100000 : 0);
    for (int i = 0; i < LENGTH(calls); i++) {
        allreduce_start(&calls[i]);
    }
    for (int i = 0; i < LENGTH(calls); i++) {
        all &= arrives(&calls[i].receive, hundredths);
    }
    for (int i = 0; i < LENGTH(calls); i++) {
        MPI_Wait(&calls[i].request, MPI_STATUS_IGNORE);
        allreduce_verify(&calls[i]);
        allreduce_close(&calls[i]);
    }
    return all;
}

CASE(background, requests_finish_while_every_rank_is_outside_mpi)
{
    const allreduce_t calls[] = {
        {.form = NONBLOCKING, .count = 25},
        {.form = NONBLOCKING, .count = long_count()},
        {.form = PERSISTENT, .count = long_count(), .in_place = true},
        {.form = NONBLOCKING, .count = long_count(), .from.memory = POOL, .to.memory = POOL},
        {.form = NONBLOCKING, .count = long_count(), .from.memory = HOST},
    };

    for (int i = 0; i < LENGTH(calls); i++) {
        check(arrive_outside_mpi(calls[i], 2000), "requests of kind %d did not finish", i);
    }
}

/* Its types are looked into at its start, though its turn comes outside MPI. */
CASE(background, a_strided_request_finishes_outside_mpi_behind_another)
{
    exchange_t first = {ALLTOALLW, NONBLOCKING, .types = STRIDED_TYPES, .longest = 5000};
    allreduce_t last = {.form = NONBLOCKING, .count = 25};
    exchange_t second = first;

    check_allreduce((allreduce_t){.count = 25}, 1);
    exchange_open(&first);
    exchange_open(&second);
    allreduce_open(&last);
    exchange_prepare(&first);
    exchange_prepare(&second);
    allreduce_prepare(&last);
    allreduce_predict(&last);
    exchange_start(&first);
    exchange_start(&second);
    allreduce_start(&last);
    check(arrives(&last.receive, 2000), "the requests did not finish");
    MPI_Wait(&first.request, MPI_STATUS_IGNORE);
    MPI_Wait(&second.request, MPI_STATUS_IGNORE);
    MPI_Wait(&last.request, MPI_STATUS_IGNORE);
    exchange_verify(&first, true);
    exchange_verify(&second, true);
    exchange_close(&first);
    exchange_close(&second);
    allreduce_close(&last);
}

/* How often the helper thread has gone to sleep, or -1 if there is none. */
static long helper_naps(void)
{
    glob_t threads;
    long naps = -1;

    glob("/proc/self/task/*/status", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *file = fopen(threads.gl_pathv[i], "r");
        char text[8192] = "";

        if (NULL != file && fread(text, 1, sizeof(text) - 1, file) > 0
            && NULL != strstr(text, "\tcoll-gpu\n")) {
            const char *count = strstr(text, "\nvoluntary_ctxt_switches:");

            naps = NULL != count ? strtol(strchr(count, ':') + 1, NULL, 10) : 0;
        }
        if (NULL != file) {
            fclose(file);
        }
    }
    globfree(&threads);
    return naps;
}

CASE(helper_thread, a_host_only_program_has_no_helper_thread)
{
    for (form_t form = BLOCKING; form < FORMS; form++) {
        check_allreduce(
            (allreduce_t){
                .form = form, .count = long_count(), .from.memory = HOST, .to.memory = HOST},
            10);
    }
    check(helper_naps() < 0, "it has one");
}

CASE(helper_thread, an_idle_process_lets_its_helper_thread_sleep)
{
    check_allreduce((allreduce_t){.form = NONBLOCKING, .count = 25}, 3);
    usleep(300000);
    const long before = helper_naps();

    usleep(600000);
    check(before >= 0 && helper_naps() - before <= 10, "it woke %ld times", helper_naps() - before);
}

CASE(no_helper_thread, with_the_thread_turned_off_requests_move_only_inside_mpi)
{
    const bool arrived = arrive_outside_mpi((allreduce_t){.form = NONBLOCKING, .count = 25}, 10);

    check(!arrived && helper_naps() < 0, "a thread has finished the requests");
}

static void start_with(allreduce_t *call, MPI_Op op)
{
    MPI_Iallreduce(call->send.data, call->receive.data, call->count, MPI_FLOAT, op, call->comm,
                   &call->request);
}

/* Rank 1 stays outside MPI, as a blocking send of pml/cm does, until rank 0 has made a call with
 * rank 2. That call needs the pool, which rank 0 claims for its request with rank 1. */
static void check_beside_slow_rank(MPI_Op op)
{
    MPI_Comm with_slow, with_other, node;
    MPI_Win window;
    atomic_bool *flags; /* rank 1 has left MPI; rank 0 has made its call */
    MPI_Aint size;
    int unit;

    MPI_Comm_split(job.comm, job.rank < 2 ? 0 : MPI_UNDEFINED, 0, &with_slow);
    MPI_Comm_split(job.comm, 1 != job.rank ? 0 : MPI_UNDEFINED, 0, &with_other);
    MPI_Comm_split_type(job.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Win_allocate_shared(2 * sizeof(*flags), 1, MPI_INFO_NULL, node, &flags, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &flags);
    flags[0] = flags[1] = false;
    allreduce_t request = {.form = NONBLOCKING, .comm = with_slow, .count = long_count()};

    if (job.rank < 2) {
        check_allreduce((allreduce_t){.comm = with_slow, .count = 25}, 1);
        allreduce_open(&request);
        allreduce_prepare(&request);
    }
    if (1 != job.rank) {
        check_allreduce((allreduce_t){.comm = with_other, .count = 25}, 1);
    }
    MPI_Barrier(job.comm);
    if (1 == job.rank) {
        start_with(&request, op);
        flags[0] = true;
        check(await_flag(&flags[1], 20), "the other call was held up");
    } else {
        await_flag(&flags[0], 20);
        if (0 == job.rank) {
            start_with(&request, op);
        }
        check_allreduce((allreduce_t){.comm = with_other, .count = 25}, 3);
        flags[1] = true;
        MPI_Comm_free(&with_other);
    }
    if (job.rank < 2) {
        MPI_Wait(&request.request, MPI_STATUS_IGNORE);
        allreduce_verify(&request);
        allreduce_close(&request);
        MPI_Comm_free(&with_slow);
    }
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
}

static void add_floats(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count; i++) {
        ((float *) inout)[i] += ((float *) in)[i];
    }
}

CASE(slow_rank, a_requests_slow_rank_holds_up_no_other_communicator)
{
    MPI_Op add;

    check_beside_slow_rank(MPI_SUM);
    MPI_Op_create(add_floats, 1, &add);
    check_beside_slow_rank(add);
    MPI_Op_free(&add);
}

/* The program synchronises all the while, which the helper thread's calls must not disturb. */
CASE(freed_memory, a_freed_allocation_returns_to_the_gpu_though_no_collective_follows)
{
    size_t before, now = 0, total;

    check_allreduce((allreduce_t){.count = long_count()}, 3);
    MPI_Barrier(job.comm);
    GPU(hipMemGetInfo(&before, &total));
    MPI_Barrier(job.comm);
    char *block = memory_allocate(DEVICE, GIB);

    check_allreduce((allreduce_t){.count = long_count(), .in_place = true, .to.block = block}, 3);
    memory_free(DEVICE, block, GIB);
    for (const time_t end = time(NULL) + 5; now + GIB / 2 < before && time(NULL) < end;) {
        GPU(hipDeviceSynchronize());
        GPU(hipMemGetInfo(&now, &total));
    }
    check(now + GIB / 2 >= before, "%zu bytes are free, of %zu before", now, before);
    MPI_Barrier(job.comm);
}
