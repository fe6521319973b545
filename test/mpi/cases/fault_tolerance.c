/*
 * For jobs that are started with Open MPI's fault tolerance.
 */
#include "test/mpi/support/both.h"

#if defined(OMPI_HAVE_MPI_EXT_FTMPI) && OMPI_HAVE_MPI_EXT_FTMPI

#    include <signal.h>
#    include <stdio.h>
#    include <unistd.h>

static int class_of(int status)
{
    int class;
    MPI_Error_class(status, &class);
    return class;
}

CASE(revoked, a_wait_on_a_revoked_communicator_ends_with_an_error)
{
    for (int hot = 0; hot < 2; hot++) {
        for (form_t form = BLOCKING; form <= (hot ? PERSISTENT : BLOCKING); form++) {
            allreduce_t call = {.form = form, .count = 25};

            MPI_Comm_dup(job.comm, &call.comm);
            allreduce_open(&call);
            allreduce_repeat(&call, 3 * hot);
            MPI_Barrier(job.comm);
            if (0 == job.rank) {
                usleep(100000);
                MPIX_Comm_revoke(call.comm);
            } else {
                const int class = class_of(allreduce_try(&call));
                check(MPI_ERR_REVOKED == class, "form %d returned %d", form, class);
            }
            allreduce_close(&call);
            MPI_Comm_free(&call.comm);
        }
    }
    check_both((allreduce_t){.count = long_count()}, 2);
}

static void die(int number)
{
    (void) number;
    raise(SIGKILL);
}

/* The death comes at any point of a call. The harness cannot go on without that rank, so this
 * prints its own verdict and ends the process. */
CASE(dead_rank, the_others_get_an_error_and_go_on_among_themselves)
{
    allreduce_t call = {.count = long_count()};
    int class = MPI_SUCCESS;
    MPI_Comm survivors;

    allreduce_open(&call);
    allreduce_repeat(&call, 2);
    if (job.ranks - 1 == job.rank) {
        signal(SIGALRM, die);
        ualarm(100000, 0);
    }
    while (MPI_SUCCESS == class) {
        class = class_of(allreduce_try(&call));
    }
    MPIX_Comm_revoke(job.comm);
    MPIX_Comm_shrink(job.comm, &survivors);
    check_both((allreduce_t){.comm = survivors, .count = long_count()}, 2);
    if (check(MPI_ERR_PROC_FAILED == class || MPI_ERR_REVOKED == class, "the call returned %d",
              class)) {
        printf("# rank %d has survived\n", job.rank);
    }
    fflush(stdout);
    MPI_Barrier(survivors);
    _exit(0);
}

#endif
