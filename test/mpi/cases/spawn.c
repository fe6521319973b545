/*
 * Processes that join the job later, and leave it again.
 */
#include "test/mpi/support/both.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static void reduce_together(MPI_Comm intercommunicator, bool is_child)
{
    allreduce_t call = {.count = long_count()};

    MPI_Intercomm_merge(intercommunicator, is_child, &call.comm);
    check_allreduce(call, 3);
    MPI_Comm_free(&call.comm);
    MPI_Comm_disconnect(&intercommunicator);
}

/* Of our own shared memory, and of the emulator's device memory. */
static int shared_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int count = 0;

    while (NULL != maps && NULL != fgets(line, sizeof(line), maps)) {
        count += NULL != strstr(line, "memfd:coll_gpu") || NULL != strstr(line, "memfd:emulated");
    }
    if (NULL != maps) {
        fclose(maps);
    }
    return count;
}

CASE(spawned, a_child_reduces_with_its_parent)
{
    MPI_Comm parent;

    MPI_Comm_get_parent(&parent);
    reduce_together(parent, true);
}

CASE(spawn, a_peer_that_has_left_is_let_go)
{
    char program[PATH_MAX] = "", *arguments[] = {"--quiet", "spawned", NULL};
    int after_first = 0;

    if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0) {
        bail_out("readlink", "failed");
    }
    for (int round = 0; round < 3; round++) {
        MPI_Comm child;

        MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, job.comm, &child,
                       MPI_ERRCODES_IGNORE);
        reduce_together(child, false);
        after_first = 0 == round ? shared_mappings() : after_first;
        check(shared_mappings() == after_first, "%d mappings have become %d", after_first,
              shared_mappings());
    }
}
