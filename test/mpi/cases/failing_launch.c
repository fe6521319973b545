/*
 * One rank's launches start to fail on a communicator that has been working. A call may then return
 * an error, but it must return on every rank, and a success must be right.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"

#include <stdio.h>

enum {
    CALLS = 3
};

static void attempt_allreduce(MPI_Comm comm, int count)
{
    allreduce_t call = {.comm = comm, .count = count};
    allreduce_open(&call);
    for (int i = 0; i < CALLS; i++) {
        allreduce_prepare(&call);
        if (MPI_SUCCESS
            == MPI_Allreduce(call.send.data, call.receive.data, count, MPI_FLOAT, MPI_SUM, comm)) {
            allreduce_verify(&call);
        }
    }
    allreduce_close(&call);
}

static void attempt_allgatherv(MPI_Comm comm, int count)
{
    allgatherv_t call = evenly((allgatherv_t){.comm = comm}, count);
    allgatherv_open(&call);
    for (int i = 0; i < CALLS; i++) {
        allgatherv_prepare(&call);
        if (MPI_SUCCESS
            == MPI_Allgatherv(call.send.data, call.counts[job.rank], MPI_INT, call.receive.data,
                              call.counts, call.displacements, MPI_INT, comm)) {
            allgatherv_verify(&call);
        }
    }
    allgatherv_close(&call);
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
