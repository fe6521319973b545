/*
 * Erroneous programs: the ranks disagree. Each must get an error, and keep its buffers as they
 * were.
 */
#include "test/mpi/support/both.h"

/* Among several nodes, one whose ranks agree with each other. */
static bool is_odd_one(void)
{
    return job.nodes > 1 ? job.nodes - 1 == job.node : job.ranks - 1 == job.rank;
}

static void check_refused_allreduce(allreduce_t call)
{
    allreduce_open(&call);
    allreduce_prepare(&call);
    int status = allreduce_try(&call);
    check(MPI_SUCCESS != status, "the call succeeded");
    buffer_check(&call.receive, "receive", "a refused Allreduce");
    buffer_check(&call.send, "send", "a refused Allreduce");
    allreduce_close(&call);
}

CASE(mismatch, different_counts_are_an_error)
{
    check_both((allreduce_t){.count = 25}, 1);
    check_refused_allreduce((allreduce_t){.count = is_odd_one() ? long_count() : 25});
    check_refused_allreduce((allreduce_t){.count = is_odd_one() ? 25 : 2500});
    check_refused_allreduce((allreduce_t){.count = long_count() - is_odd_one()});
    check_refused_allreduce((allreduce_t){.count = job.ranks - 1 == job.rank ? 26 : 25});
    check_both((allreduce_t){.count = long_count()}, 1);
}

CASE(mismatch, different_operations_are_an_error)
{
    check_both((allreduce_t){.count = 25}, 1);
    check_refused_allreduce((allreduce_t){.count = 25, .operation = is_odd_one() ? MAX : SUM});
}

CASE(mismatch, different_types_of_one_size_are_an_error)
{
    check_both((allreduce_t){.count = 25}, 1);
    check_refused_allreduce(
        (allreduce_t){.count = 25, .element = element_of(is_odd_one() ? MPI_INT : MPI_FLOAT)});
}

CASE(mismatch, different_roots_are_an_error)
{
    check_both((allreduce_t){.count = 25}, 1);
    allgatherv_t call = evenly((allgatherv_t){.kind = FROM_ROOT}, 100);
    allgatherv_open(&call);
    allgatherv_prepare(&call);
    int status = MPI_Bcast(call.receive.data, call.counts[call.root], MPI_INT,
                           is_odd_one() ? job.ranks - 1 : 0, job.comm);
    check(MPI_SUCCESS != status, "the call succeeded");
    buffer_check(&call.receive, "receive", "a refused Bcast");
    allgatherv_close(&call);
}

CASE(mismatch, a_share_longer_than_others_expect_is_an_error)
{
    check_both((allreduce_t){.count = 25}, 1);
    allgatherv_t call = evenly((allgatherv_t){0}, 100);
    call.counts[job.rank] += is_odd_one() ? 1000 : 0;
    allgatherv_open(&call);
    allgatherv_prepare(&call);
    int status = allgatherv_try(&call);
    check(MPI_SUCCESS != status, "the call succeeded");
    buffer_check(&call.receive, "receive", "a refused Allgatherv");
    allgatherv_close(&call);
}

static void set_size(const char *parameter, size_t value)
{
    MPI_T_cvar_handle handle;
    int index, count;
    check(MPI_SUCCESS == MPI_T_cvar_get_index(parameter, &index)
              && MPI_SUCCESS == MPI_T_cvar_handle_alloc(index, NULL, &handle, &count)
              && MPI_SUCCESS == MPI_T_cvar_write(handle, &value)
              && MPI_SUCCESS == MPI_T_cvar_handle_free(&handle),
          "%s cannot be set", parameter);
}

/* For a job of several nodes whose net_short_max is far below its longest message. */
CASE(changed_sizes, sizes_between_nodes_may_change_to_any_value_but_only_on_all_ranks)
{
    int level;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    check_both((allreduce_t){.count = 25}, 1);
    set_size("coll_gpu_net_short_max", SIZE_MAX);
    set_size("coll_gpu_net_chunk_size", SIZE_MAX);
    check_both((allreduce_t){.count = long_count()}, 1);
    set_size("coll_gpu_net_short_max", 0);
    set_size("coll_gpu_net_chunk_size", 0);
    check_both((allreduce_t){.count = 25}, 1);

    set_size("coll_gpu_net_chunk_size", is_odd_one() ? 4096 : 8192);
    check_refused_allreduce((allreduce_t){.count = long_count()});
    set_size("coll_gpu_net_chunk_size", 8192);
    check_both((allreduce_t){.count = long_count()}, 1);
    MPI_T_finalize();
}

/* For a job in which one rank has a parameter of its own. */
CASE(parameter_mismatch, different_parameters_are_an_error)
{
    check_refused_allreduce((allreduce_t){.count = 25});
}
