/*
 * Nonblocking and persistent calls: what may come between a start and its wait.
 */
#include "test/mpi/support/both.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    OUTSTANDING = 6
};

static void warm(MPI_Comm comm)
{
    allreduce_t call = {.comm = comm, .count = 25};
    allreduce_open(&call);
    call.form = BLOCKING;
    allreduce_repeat(&call, 1);
    allreduce_close(&call);
}

static void begin(allreduce_t *call)
{
    allreduce_open(call);
    allreduce_prepare(call);
    check(MPI_SUCCESS == allreduce_start(call), "a call did not start");
}

static void complete(allreduce_t *call)
{
    check(MPI_SUCCESS == MPI_Wait(&call->request, MPI_STATUS_IGNORE), "a call failed");
    allreduce_verify(call);
}

static void end(allreduce_t *call)
{
    complete(call);
    allreduce_close(call);
}

/* Lets each rank go on only once the rank before it has said so. */
static void await_previous(void)
{
    MPI_Recv(NULL, 0, MPI_BYTE, 0 == job.rank ? MPI_PROC_NULL : job.rank - 1, 0, job.comm,
             MPI_STATUS_IGNORE);
}

static void release_next(void)
{
    MPI_Send(NULL, 0, MPI_BYTE, job.rank + 1 == job.ranks ? MPI_PROC_NULL : job.rank + 1, 0,
             job.comm);
}

/* The last rank learns that the communicator is hot while the first has yet to, and a barrier of
 * another component lies between every two calls. */
CASE(requests, starting_never_waits_for_another_rank_from_the_first_call_on)
{
    for (int pass = 0; pass < 2; pass++) {
        allreduce_t calls[OUTSTANDING];
        MPI_Request barriers[OUTSTANDING];

        await_previous();
        for (int i = 0; i < OUTSTANDING; i++) {
            calls[i] = (allreduce_t){.kind = i % REDUCTIONS,
                                     .form = 4 == i ? PERSISTENT : NONBLOCKING,
                                     .count = i % 2 ? long_count() : 25,
                                     .seed = i};
            begin(&calls[i]);
            MPI_Ibarrier(job.comm, &barriers[i]);
            if (0 == i && job.ranks - 1 == job.rank) {
                complete(&calls[0]);
            }
        }
        release_next();
        for (int i = OUTSTANDING - 1; i >= 0; i--) {
            end(&calls[i]);
        }
        MPI_Waitall(OUTSTANDING, barriers, MPI_STATUSES_IGNORE);
    }
}

CASE(requests, host_only_calls_may_pile_up_while_the_ranks_ask)
{
    for (int pass = 0; pass < 3; pass++) {
        allreduce_t calls[OUTSTANDING];

        await_previous();
        for (int i = 0; i < OUTSTANDING; i++) {
            calls[i] = (allreduce_t){.kind = i % REDUCTIONS,
                                     .form = NONBLOCKING,
                                     .count = 25,
                                     .from.memory = HOST,
                                     .to.memory = HOST};
            begin(&calls[i]);
        }
        release_next();
        for (int i = 0; i < OUTSTANDING; i++) {
            end(&calls[i]);
        }
    }
}

CASE(only_requests, a_program_of_nonblocking_calls_alone_reaches_the_kernels)
{
    check_allreduce((allreduce_t){.form = NONBLOCKING, .count = 25}, 10);
}

CASE(kept_plan, a_persistent_request_is_right_at_each_of_many_starts)
{
    check_allreduce((allreduce_t){.form = PERSISTENT, .count = long_count()}, 10);
}

CASE(requests, requests_on_two_communicators_mix_with_blocking_calls_and_end_in_any_order)
{
    random_t shared = {job.seed}, own = random_stream(job.seed, job.rank);
    MPI_Comm comms[2] = {job.comm};

    MPI_Comm_split(job.comm, 0, -job.rank, &comms[1]);
    for (int round = 0; round < (job.rounds + 3) / 4; round++) {
        allreduce_t calls[2][OUTSTANDING / 2];
        int order[OUTSTANDING];

        for (int i = 0; i < OUTSTANDING; i++) {
            calls[i % 2][i / 2] =
                (allreduce_t){.comm = comms[i % 2],
                              .kind = (reduction_t) random_below(&shared, REDUCTIONS),
                              .form = NONBLOCKING,
                              .count = 1 + (int) random_size(&shared, long_count()),
                              .seed = random_next(&shared)};
        }
        for (int i = 0; i < OUTSTANDING; i++) {
            begin(&calls[(i / LENGTH(*calls) + job.rank) % 2][i % LENGTH(*calls)]);
        }
        check_both((allreduce_t){.comm = comms[round % 2], .count = 1001, .any_route = true}, 1);
        random_order(&own, order, OUTSTANDING);
        for (int i = 0; i < OUTSTANDING; i++) {
            end(&calls[order[i] % 2][order[i] / 2]);
        }
    }
    MPI_Comm_free(&comms[1]);
}

CASE(requests, a_blocking_call_may_find_a_request_under_way_on_one_rank_only)
{
    allreduce_t early = {.form = NONBLOCKING, .count = 25};

    MPI_Comm_dup(job.comm, &early.comm);
    warm(early.comm);
    warm(job.comm);
    if (0 == job.rank) {
        begin(&early);
    }
    check_both((allreduce_t){.count = long_count()}, 3);
    if (0 != job.rank) {
        begin(&early);
    }
    end(&early);
    MPI_Comm_free(&early.comm);
}

CASE(requests, persistent_requests_may_start_in_a_different_order_on_each_rank)
{
    random_t own = random_stream(job.seed, job.rank);
    allreduce_t calls[3];
    int order[LENGTH(calls)];

    for (int i = 0; i < LENGTH(calls); i++) {
        calls[i] =
            (allreduce_t){.form = PERSISTENT, .count = 0 == i ? long_count() : 25, .seed = 100 * i};
        begin(&calls[i]);
        complete(&calls[i]);
    }
    for (int round = 0; round < 4; round++) {
        MPI_Request requests[LENGTH(calls)];

        random_order(&own, order, LENGTH(calls));
        for (int i = 0; i < LENGTH(calls); i++) {
            allreduce_prepare(&calls[i]);
            requests[i] = calls[order[i]].request;
        }
        MPI_Startall(LENGTH(calls), requests);
        for (int i = 0; i < LENGTH(calls); i++) {
            complete(&calls[i]);
        }
    }
    for (int i = 0; i < LENGTH(calls); i++) {
        allreduce_close(&calls[i]);
    }
}

/* A kernel that waited for the late ranks would keep rank 0 from releasing them. */
CASE(requests, a_program_may_synchronise_and_free_memory_before_it_waits)
{
    if (skip_unless(own_gpu() >= 0, "it needs a GPU")) {
        return;
    }
    warm(job.comm);
    for (int round = 0; round < 6; round++) {
        allreduce_t call = {.form = NONBLOCKING,
                            .count = round % 2 ? long_count() : 25,
                            .from.memory = round < 2 ? DEVICE : POOL};
        char *other = memory_allocate(DEVICE, KIB);

        begin(&call);
        await_previous();
        for (int done = 0, i = 0; i < 20 && !done; i++) {
            MPI_Request_get_status(call.request, &done, MPI_STATUS_IGNORE);
            GPU(hipDeviceSynchronize());
        }
        memory_free(DEVICE, other, KIB);
        release_next();
        end(&call);
    }
}

static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < 2 * *count; i++) {
        ((int *) inout)[i] += ((int *) in)[i];
    }
}

CASE(requests, the_datatype_operation_communicator_and_arrays_may_go_before_the_wait)
{
    for (int i = 0; i < 4; i++) {
        allreduce_t call = {
            .kind = IN_BLOCKS, .element = element_of(MPI_INT), .count = 200 * job.ranks};
        int *counts = allocate(job.ranks * sizeof(int));
        MPI_Datatype pair;
        MPI_Comm comm;
        MPI_Op add;

        MPI_Comm_dup(job.comm, &comm);
        if (i % 2) {
            warm(comm);
        }
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        MPI_Op_create(add_ints, 1, &add);
        for (int rank = 0; rank < job.ranks; rank++) {
            counts[rank] = 100;
        }
        allreduce_open(&call);
        allreduce_prepare(&call);
        await_previous();
        START_IN_FORM(i < 2 ? NONBLOCKING : PERSISTENT, &call.request, Reduce_scatter,
                      Ireduce_scatter, call.send.data, call.receive.data, counts, pair, add, comm);
        memset(counts, 0xff, job.ranks * sizeof(int));
        free(counts);
        MPI_Type_free(&pair);
        MPI_Op_free(&add);
        MPI_Comm_free(&comm);
        release_next();
        end(&call);
    }
}

/* Open MPI's own calls for the copy come from its progress loop, at other times on each rank. */
CASE(requests, a_communicator_may_be_copied_while_it_carries_device_calls)
{
    for (int round = 0; round < 3; round++) {
        MPI_Request request;
        MPI_Comm copy;

        usleep(job.rank == round % job.ranks ? 2000 : 0);
        MPI_Comm_idup(job.comm, &copy, &request);
        warm(job.comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        warm(copy);
        MPI_Comm_free(&copy);
    }
}

/* The copy's own call must come after ours on every rank, however long a start takes. */
CASE(requests, a_start_behind_a_busy_default_stream_keeps_its_place_among_other_calls)
{
    if (skip_unless(own_gpu() >= 0, "it needs a GPU")) {
        return;
    }
    char *ballast = memory_allocate(DEVICE, 16 * MIB);
    for (int count = 1; count <= 64; count *= 64) {
        allreduce_t call = {.form = NONBLOCKING, .count = count};
        MPI_Request request;
        MPI_Comm copy;

        allreduce_open(&call);
        allreduce_prepare(&call);
        for (int pass = 0; 0 == job.rank && pass < 8; pass++) {
            GPU(hipMemsetAsync(ballast, pass, 16 * MIB, NULL));
        }
        MPI_Comm_idup(job.comm, &copy, &request);
        check(MPI_SUCCESS == allreduce_start(&call), "a call did not start");
        end(&call);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&copy);
    }
    memory_free(DEVICE, ballast, 16 * MIB);
}

CASE(requests, a_persistent_requests_buffers_may_be_allocated_anew_at_their_addresses)
{
    allreduce_t call = {.form = PERSISTENT, .count = long_count(), .in_place = true};

    allreduce_open(&call);
    allreduce_repeat(&call, 2);
    const char *address = call.receive.data;
    buffer_close(&call.receive);
    call.receive = buffer_open(call.to, call.receive.bytes);
    if (!skip_unless(address == call.receive.data, "the runtime gave another address")) {
        allreduce_repeat(&call, 2);
    }
    allreduce_close(&call);
}

/* pml/ucx has 24 bits for a tag, and beyond them Open MPI's own look like a program's. */
CASE(tags, two_million_host_requests_do_not_use_up_the_tags_of_a_communicator)
{
    MPI_Request stray, request;
    int pair[2] = {1, 1}, matched = 0;
    char word[64];

    MPI_Irecv(word, sizeof(word), MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &stray);
    for (int i = 0; i < 2000000 && !matched; i++) {
        MPI_Ibcast(pair, 2, MPI_INT, i % job.ranks, job.comm, &request);
        for (int done = 0; !done && !matched;) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            MPI_Test(&stray, &matched, MPI_STATUS_IGNORE);
        }
    }
    if (matched) {
        bail_out("a receive of the program", "took a collective's message");
    }
    MPI_Cancel(&stray);
    MPI_Wait(&stray, MPI_STATUS_IGNORE);
}

CASE(tags, many_persistent_requests_do_not_use_them_up_either)
{
    MPI_Request stray;
    int matched = 0;

    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &stray);
    for (int i = 0; i < 100000 && !matched; i++) {
        allreduce_t call = {
            TO_ALL,           PERSISTENT, .count = 2, .any_route = true, .from.memory = HOST,
            .to.memory = HOST};

        allreduce_open(&call);
        allreduce_start(&call);
        for (int done = 0; !done && !matched;) {
            MPI_Test(&call.request, &done, MPI_STATUS_IGNORE);
            MPI_Test(&stray, &matched, MPI_STATUS_IGNORE);
        }
        if (matched) {
            bail_out("a receive of the program", "took a collective's message");
        }
        allreduce_close(&call);
    }
    MPI_Cancel(&stray);
    MPI_Wait(&stray, MPI_STATUS_IGNORE);
}
