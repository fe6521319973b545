#include "coll_gpu_bench.h"

#include <stdlib.h>

enum {
    BATCHES = 5,
    MAX_CALLS = 1000000
};

static int ascending(const void *left, const void *right)
{
    double a = *(const double *) left, b = *(const double *) right;
    return (a > b) - (a < b);
}

timing_t timing_measure(MPI_Comm comm, batch_fn *batch, void *context)
{
    enum {
        TIMED,
        ELAPSED
    };
    double means[BATCHES], share = options.budget / BATCHES;
    int calls = 1;

    for (int done = 0; done < BATCHES;) {
        double mine[2], slowest[2];

        MPI_Barrier(comm);
        double start = MPI_Wtime();
        mine[TIMED] = batch(context, calls);
        mine[ELAPSED] = MPI_Wtime() - start;
        MPI_Allreduce(mine, slowest, 2, MPI_DOUBLE, MPI_MAX, comm);

        /* Batches grow until one fills half its share of the budget. That one counts, so a slow
         * call is made just once a batch. */
        if (0 == done && slowest[ELAPSED] < share / 2 && calls < MAX_CALLS) {
            bool capped = calls * share >= MAX_CALLS * slowest[ELAPSED];
            calls = capped ? MAX_CALLS : (int) (calls * share / slowest[ELAPSED]);
        } else {
            means[done++] = slowest[TIMED] / calls;
        }
    }
    qsort(means, BATCHES, sizeof(means[0]), ascending);
    return (timing_t){.seconds = means[BATCHES / 2], .calls = calls};
}
