/*
 * From release 6, a program can promise that a communicator gets no device memory.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"

#if OMPI_MAJOR_VERSION >= 6
CASE(host_assertion, such_a_communicator_does_not_pass_through_the_component)
{
    allreduce_t call = {.count = 25, .from.memory = HOST, .to.memory = HOST};
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "system");
    MPI_Comm_dup_with_info(job.comm, info, &call.comm);
    const uint64_t before = counter("calls_below");

    check_allreduce(call, 3);
    check(counter("calls_below") == before, "the component has seen its calls");
    MPI_Comm_free(&call.comm);
    MPI_Info_free(&info);
}
#endif
