/*
 * How calls across nodes share the network staging, and when host calls are left to the component
 * below. These need the emulator.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"
#include "test/mpi/support/wire.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    REQUESTS = 50
};

/* Together they need more room than there is. */
CASE(node_requests, fifty_persistent_requests_started_in_any_order_share_bounded_memory)
{
    allreduce_t *calls = allocate(REQUESTS * sizeof(*calls));
    MPI_Request requests[REQUESTS];
    random_t own = random_stream(job.seed, job.rank);

    check_allreduce((allreduce_t){.count = long_count()}, 1);
    for (int i = 0; i < REQUESTS; i++) {
        calls[i] = (allreduce_t){i % REDUCTIONS, PERSISTENT, .count = i % 5 ? long_count() : 25,
                                 .seed = i};
        allreduce_open(&calls[i]);
    }
    const size_t heap = heap_bytes(), device = emu_device_bytes(), pinned = emu_pinned_bytes();

    for (int i = 0; i < REQUESTS; i++) {
        allreduce_repeat(&calls[i], 1);
        requests[i] = calls[i].request;
    }
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < REQUESTS; i++) {
            const int other = (int) random_below(&own, i + 1);
            MPI_Request swapped = requests[other];

            requests[other] = requests[i];
            requests[i] = swapped;
            allreduce_prepare(&calls[i]);
        }
        for (int i = 0; i < REQUESTS; i++) {
            MPI_Start(&requests[i]);
        }
        check(MPI_SUCCESS == MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE),
              "a request failed");
        for (int i = 0; i < REQUESTS; i++) {
            allreduce_verify(&calls[i]);
        }
    }
    check(heap_bytes() < heap + REQUESTS * 200 * KIB, "the heap grew by %zu bytes",
          heap_bytes() - heap);
    check(emu_device_bytes() == device && emu_pinned_bytes() <= pinned + 8 * MIB,
          "device memory went from %zu to %zu bytes, and pinned from %zu to %zu", device,
          emu_device_bytes(), pinned, emu_pinned_bytes());
    for (int i = 0; i < REQUESTS; i++) {
        allreduce_close(&calls[i]);
    }
    free(calls);
}

static atomic_bool released;

static void release(int signal)
{
    (void) signal;
    released = true;
}

static MPI_Comm with_rank_0(int other)
{
    MPI_Comm comm;

    MPI_Comm_split(job.comm, 0 == job.rank || other == job.rank ? 0 : MPI_UNDEFINED, 0, &comm);
    return comm;
}

/* For three nodes of one rank. Rank 1 leaves MPI in the middle of a request that has all of rank
 * 0's room, and comes back only when rank 0 has ended a call with rank 2. */
static void pass_a_stalled_request(form_t form)
{
    const pid_t sleeper = (pid_t) sum_over_ranks(1 == job.rank ? getpid() : 0);
    MPI_Comm comms[] = {with_rank_0(1), with_rank_0(2)};
    allreduce_t stalled = {TO_ALL, NONBLOCKING, comms[0], .count = 12 * MIB / 4};
    allreduce_t other = {TO_ALL, form, comms[1], .count = 4 * MIB / 4};

    released = false;
    signal(SIGUSR1, release);
    for (int i = 0; i < LENGTH(comms); i++) {
        if (MPI_COMM_NULL != comms[i]) {
            check_allreduce((allreduce_t){.comm = comms[i], .count = 25}, 1);
        }
    }
    wire_begin();
    if (job.rank <= 1) {
        allreduce_open(&stalled);
        allreduce_prepare(&stalled);
        allreduce_start(&stalled);
        while (wire_so_far()->bytes < 64 * KIB) {
            MPI_Request_get_status(stalled.request, &(int){0}, MPI_STATUS_IGNORE);
        }
    }
    wire_end();
    if (1 == job.rank) {
        check(await_flag(&released, 30), "the other communicator's call was held up");
    } else {
        check_allreduce(other, 1);
    }
    if (0 == job.rank) {
        kill(sleeper, SIGUSR1);
    }
    if (job.rank <= 1) {
        MPI_Wait(&stalled.request, MPI_STATUS_IGNORE);
        allreduce_verify(&stalled);
        allreduce_close(&stalled);
    }
    for (int i = 0; i < LENGTH(comms); i++) {
        if (MPI_COMM_NULL != comms[i]) {
            MPI_Comm_free(&comms[i]);
        }
    }
}

CASE(stalled_request, a_request_whose_rank_is_outside_mpi_holds_up_no_other_communicator)
{
    pass_a_stalled_request(BLOCKING);
    pass_a_stalled_request(NONBLOCKING);
}

static const allreduce_t on_host = {.any_route = true, .from.memory = HOST, .to.memory = HOST};

/* How many of that many calls the component below has served. */
static uint64_t below_among(allreduce_t call, int count, int calls)
{
    const uint64_t before = counter("calls_below");

    call.count = count;
    check_allreduce(call, calls);
    return counter("calls_below") - before;
}

CASE(cooling, host_calls_go_below_beside_device_calls_of_another_size)
{
    uint64_t below = 0;

    for (int round = 0; round < 40; round++) {
        check(0 == below_among((allreduce_t){0}, 500, 1), "a device call went below");
        below += below_among(on_host, 2, 10);
    }
    check(below >= 380, "only %zu of 400 host calls went below", (size_t) below);
}

/* Ranks wait at different places, so some know what earlier requests have been and others do not.
 */
CASE(cooling, requests_cool_and_warm_up_alike_however_many_a_rank_has_under_way)
{
    allreduce_t calls[12];
    random_t own = random_stream(job.seed, job.rank);

    check_allreduce((allreduce_t){.count = 25}, 1);
    const uint64_t before = counter("calls_below"), kernels = kernel_calls();

    for (int round = 0; round < 30; round++) {
        const bool waits_at_once = random_one_in(&own, 2);

        for (int i = 0; i < LENGTH(calls); i++) {
            calls[i] = round >= 15 ? (allreduce_t){.any_route = true} : on_host;
            calls[i].form = NONBLOCKING;
            calls[i].count = 25;
            allreduce_open(&calls[i]);
            allreduce_prepare(&calls[i]);
            allreduce_start(&calls[i]);
            if (waits_at_once) {
                MPI_Wait(&calls[i].request, MPI_STATUS_IGNORE);
            }
        }
        for (int i = 0; i < LENGTH(calls); i++) {
            MPI_Wait(&calls[i].request, MPI_STATUS_IGNORE);
            allreduce_verify(&calls[i]);
            allreduce_close(&calls[i]);
        }
        check(14 != round || counter("calls_below") - before >= 160,
              "host requests did not go below");
    }
    check(kernel_calls() - kernels >= 50, "device requests did not come back");
}

/* That is erroneous, but Open MPI lets it pass. */
CASE(cooling, a_host_gather_may_expect_more_than_is_sent)
{
    int counts[job.ranks], displacements[job.ranks], all[2 * job.ranks];
    MPI_Info info;
    MPI_Comm comm;

    /* From release 6, coll/han misplaces the blocks of such a call. */
    MPI_Info_create(&info);
    if (OMPI_MAJOR_VERSION >= 6) {
        MPI_Info_set(info, "ompi_comm_coll_preference", "^han");
    }
    MPI_Comm_dup_with_info(job.comm, info, &comm);
    MPI_Info_free(&info);

    check_allreduce((allreduce_t){.comm = comm, .count = 25}, 1);
    for (int rank = 0; rank < job.ranks; rank++) {
        counts[rank] = 0 == rank ? 1 : 2;
        displacements[rank] = 2 * rank;
    }
    check(MPI_SUCCESS
              == MPI_Gatherv(&job.rank, 1, MPI_INT, all, counts, displacements, MPI_INT, 0, comm),
          "it failed");
    for (int rank = 0; 0 == job.rank && rank < job.ranks; rank++) {
        check(rank == all[2 * rank], "the block of rank %d is %d", rank, all[2 * rank]);
    }
    all[0] = job.rank;
    check(MPI_SUCCESS == MPI_Bcast(all, job.ranks - 1 == job.rank ? 2 : 1, MPI_INT, 0, comm)
              && 0 == all[0],
          "a broadcast into a longer buffer failed");
    MPI_Comm_free(&comm);
}

CASE(cooling, a_long_host_call_goes_below_at_once)
{
    check_allreduce((allreduce_t){.count = MIB / 4}, 1);
    const uint64_t served = counter("calls_host") + kernel_calls();

    /* In its first call, coll/han makes a dozen more of its own. */
    check(below_among(on_host, MIB / 4, 2) >= 2 && served == counter("calls_host") + kernel_calls(),
          "a long host call did not go below");
    check(0 == below_among((allreduce_t){0}, MIB / 4, 1), "the device call after it went below");
}

CASE(cooling, device_buffers_on_one_rank_are_right_at_once_and_soon_back_with_us)
{
    const allreduce_t mixed =
        job.ranks - 1 == job.rank ? (allreduce_t){.any_route = true} : on_host;

    check_allreduce((allreduce_t){.count = 25}, 1);
    below_among(on_host, 25, 300);
    check(below_among(mixed, 25, 130) > 0, "the host calls had not cooled the communicator");
    check(0 == below_among(mixed, 25, 20), "device calls still go below");
}
