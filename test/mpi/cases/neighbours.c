/*
 * The neighbourhood collectives.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"
#include "test/mpi/support/exchange.h"

#include <unistd.h>

enum {
    /* Within this many calls, one rank finds that all others have come, and the rest learn of it.
     */
    CALLS_TO_WARM_UP = 6
};

static MPI_Comm line_of_ranks(bool periodic)
{
    MPI_Comm comm;
    MPI_Cart_create(job.comm, 1, &job.ranks, (int[]){periodic}, 0, &comm);
    return comm;
}

static void check_on_kernels(exchange_t call)
{
    exchange_open(&call);
    for (int i = 0; i < CALLS_TO_WARM_UP; i++) {
        exchange_repeat(&call, 1);
        MPI_Barrier(job.comm);
    }
    const uint64_t before = kernel_calls();
    exchange_repeat(&call, 2);
    check(2 == kernel_calls() - before, "%s in form %d was not served by kernels",
          exchange_names[call.kind], call.form);
    exchange_close(&call);
}

CASE(neighbours_on_kernels, a_communicator_of_only_halo_exchanges_reaches_the_kernels_in_each_form)
{
    check_allreduce((allreduce_t){.count = 25}, 1);
    for (exchange_kind_t kind = NEIGHBOR_ALLGATHER; kind < EXCHANGES; kind++) {
        for (form_t form = BLOCKING; form < FORMS; form++) {
            MPI_Comm line = line_of_ranks(1 == (kind + form) % 2);

            check_on_kernels((exchange_t){kind, form, line, STRIDED_TYPES,
                                          .longest = form ? 500 : job.max_bytes / 4, .seed = 3});
            MPI_Comm_free(&line);
        }
    }
}

/* In the second dimension a rank is both its own neighbours, and in the third it has none. */
CASE(neighbours_on_kernels, repeated_and_null_neighbours_give_what_they_give_on_the_host)
{
    MPI_Comm grid;

    MPI_Cart_create(job.comm, 3, (int[]){job.ranks, 1, 1}, (int[]){1, 1, 0}, 0, &grid);
    for (form_t form = BLOCKING; form < FORMS; form++) {
        check_exchange((exchange_t){NEIGHBOR_ALLTOALL, form, grid, .longest = 100,
                                    .from.memory = HOST, .to.memory = HOST},
                       1);
        check_on_kernels((exchange_t){NEIGHBOR_ALLTOALL, form, grid, .longest = 100});
    }
    MPI_Comm_free(&grid);
}

CASE(neighbours, a_rank_may_have_more_neighbours_than_a_kernel_takes)
{
    enum {
        EDGES = 150
    };
    int sources[EDGES], destinations[EDGES], weights[EDGES] = {0};
    MPI_Comm comm;

    for (int i = 0; i < EDGES; i++) {
        destinations[i] = (job.rank + i) % job.ranks;
        sources[i] = (job.rank + EDGES * job.ranks - i) % job.ranks;
    }
    MPI_Dist_graph_create_adjacent(job.comm, EDGES, sources, weights, EDGES, destinations, weights,
                                   MPI_INFO_NULL, 0, &comm);
    for (form_t form = BLOCKING; form < FORMS; form++) {
        check_exchange((exchange_t){NEIGHBOR_ALLTOALLW, form, comm, STRIDED_TYPES, .longest = 300},
                       CALLS_TO_WARM_UP);
    }
    MPI_Comm_free(&comm);
}

/* The last rank has no neighbours, and begins its calls only when rank 0 has ended its own. If any
 * call waited for all ranks, that would be never. */
static void run_without_the_last_rank(MPI_Comm comm, form_t form)
{
    const bool is_last = job.ranks - 1 == job.rank;
    exchange_t call = {NEIGHBOR_ALLTOALL, form, comm, .longest = 300000, .from.memory = HOST,
                       .to.memory = HOST};
    int came = !is_last;

    exchange_open(&call);
    for (int waited = 0; !came && waited < 20000; waited++, usleep(1000)) {
        MPI_Iprobe(0, 0, job.comm, &came, MPI_STATUS_IGNORE);
    }
    check(came, "calls in form %d waited for a rank that is no neighbour", form);
    exchange_repeat(&call, 1);
    for (int i = 0; i < 140; i++) {
        exchange_try(&call);
    }
    if (0 == job.rank) {
        MPI_Send(NULL, 0, MPI_INT, job.ranks - 1, 0, job.comm);
    } else if (is_last) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, job.comm, MPI_STATUS_IGNORE);
    }
    exchange_close(&call);
}

CASE(neighbours, a_halo_exchange_on_the_host_waits_only_for_neighbours)
{
    const int pair = 1 - job.rank, edges = job.rank < 2;
    MPI_Comm comm;

    if (skip_unless(job.ranks > 2, "it needs three ranks")) {
        return;
    }
    MPI_Dist_graph_create_adjacent(job.comm, edges, &pair, &edges, edges, &pair, &edges,
                                   MPI_INFO_NULL, 0, &comm);
    for (int hot = 0; hot < 2; hot++) {
        for (form_t form = BLOCKING; form < FORMS; form++) {
            run_without_the_last_rank(comm, form);
        }
        check_allreduce((allreduce_t){.comm = comm, .count = 25}, 1);
    }
    MPI_Comm_free(&comm);
}
