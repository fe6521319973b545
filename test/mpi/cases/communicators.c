/*
 * Communicators other than a copy of the world, and how they go from host to device buffers.
 */
#include "test/mpi/support/both.h"

CASE(communicators, one_rank_alone_gets_its_own_data)
{
    check_both((allreduce_t){.comm = MPI_COMM_SELF, .count = 1001}, 1);
    check_both((allreduce_t){.comm = MPI_COMM_SELF, .count = 1001, .in_place = true}, 1);
}

CASE(communicators, halves_in_reverse_order_work_side_by_side)
{
    MPI_Comm half;
    MPI_Comm_split(job.comm, job.rank % 2, -job.rank, &half);
    for (int round = 0; round < 2; round++) {
        check_both((allreduce_t){.comm = half, .count = 25, .seed = job.rank % 2}, 1);
        check_both((allreduce_t){.count = 25}, 1);
        check_both((allreduce_t){.comm = half, .count = long_count(), .seed = job.rank % 2}, 1);
    }
    MPI_Comm_free(&half);
}

CASE(communicators, device_buffers_may_follow_many_host_calls)
{
    check_both((allreduce_t){.count = 3, .from.memory = HOST, .to.memory = HOST}, 5);
    check_both((allreduce_t){.count = 25, .any_route = true}, 6);
    check_both((allreduce_t){.count = 25}, 1);
}

CASE(communicators, an_intercommunicator_gives_each_side_the_other_sides_data)
{
    if (skip_unless(job.ranks > 1, "it needs two ranks")) {
        return;
    }
    int side = job.rank % 2, others, own = 100 + job.rank, sum = 0;
    MPI_Comm half, bridge;
    MPI_Comm_split(job.comm, side, job.rank, &half);
    MPI_Intercomm_create(half, 0, job.comm, !side, 0, &bridge);
    MPI_Comm_remote_size(bridge, &others);

    buffer_t send = buffer_open((place_t){0}, sizeof(int));
    buffer_t receive = buffer_open((place_t){0}, others * sizeof(int));
    memcpy(send.model, &own, sizeof(own));
    buffer_upload(&send);
    buffer_upload(&receive);

    int counts[MAX_RANKS], displacements[MAX_RANKS];
    for (int i = 0; i < others; i++) {
        int theirs = 100 + 2 * i + !side;
        counts[i] = 1;
        displacements[i] = others - 1 - i;
        memcpy(receive.model + displacements[i] * sizeof(int), &theirs, sizeof(theirs));
        sum += theirs;
    }
    MPI_Allgatherv(send.data, 1, MPI_INT, receive.data, counts, displacements, MPI_INT, bridge);
    buffer_check(&receive, "receive", "Allgatherv");

    memcpy(receive.model, &sum, sizeof(sum));
    MPI_Allreduce(send.data, receive.data, 1, MPI_INT, MPI_SUM, bridge);
    buffer_check(&receive, "receive", "Allreduce");

    buffer_close(&send);
    buffer_close(&receive);
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&half);
}

CASE(communicators, short_host_calls_may_come_between_device_calls)
{
    check_allreduce((allreduce_t){.count = 25}, 1);
    for (int count = 1; count <= 17; count += 4) {
        for (int kind = 0; kind < 3; kind++) {
            const memory_t memory = 2 == kind && 0 == job.rank ? DEVICE : HOST;

            check_allreduce((allreduce_t){.count = count,
                                          .in_place = 1 == kind,
                                          .any_route = true,
                                          .from.memory = memory,
                                          .to.memory = memory},
                            2);
        }
    }
}
