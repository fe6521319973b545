/*
 * What a profiler, a tool of MPI_T and a user get to see. The driver judges what is printed.
 */
#include "test/mpi/support/bound.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Each form has a size of its own, by which the driver knows its ranges. */
CASE(ranges, calls_in_every_form_are_right_under_a_profiler)
{
    bound_t bound;

    check_allreduce((allreduce_t){.count = 25}, 3);
    check_allreduce((allreduce_t){.count = 26, .form = NONBLOCKING}, 3);
    check_allreduce((allreduce_t){.count = 27, .form = PERSISTENT}, 3);
    check_allreduce((allreduce_t){.count = 28, .from.memory = HOST, .to.memory = HOST}, 3);
    check_allreduce((allreduce_t){.count = 29, .to.memory = HOST}, 3);
    check_allreduce((allreduce_t){.count = 1, .form = NONBLOCKING}, 3);
    check_allreduce((allreduce_t){.count = 60000}, 3);

    bound_open(&bound, job.comm);
    allreduce_t enqueued = {.comm = bound.comm, .count = 30};

    allreduce_open(&enqueued);
    for (int i = 0; i < 3; i++) {
        allreduce_prepare(&enqueued);
        allreduce_call(&enqueued);
        bound_drain(&bound);
        allreduce_verify(&enqueued);
    }
    allreduce_close(&enqueued);
    bound_close(&bound);
}

/* Handles on one collective's totals. */
typedef struct {
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handles[3];
} tool_t;

static tool_t attach(const char *collective)
{
    static const char *const suffixes[] = {"calls", "bytes", "time"};
    static const int classes[] = {MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_AGGREGATE,
                                  MPI_T_PVAR_CLASS_TIMER};
    tool_t tool;
    int level, index, count;
    char name[64];

    MPI_Query_thread(&level);
    MPI_T_init_thread(level, &level);
    MPI_T_pvar_session_create(&tool.session);
    for (int i = 0; i < LENGTH(suffixes); i++) {
        snprintf(name, sizeof(name), "coll_gpu_%s_%s", collective, suffixes[i]);
        if (MPI_SUCCESS != MPI_T_pvar_get_index(name, classes[i], &index)) {
            bail_out(name, "there is no such variable");
        }
        MPI_T_pvar_handle_alloc(tool.session, index, NULL, &tool.handles[i], &count);
        check(1 == count, "%s has %d values", name, count);
    }
    return tool;
}

/* Checks the calls and bytes since it was attached, and returns the seconds. */
static double detach(tool_t *tool, unsigned long long calls, unsigned long long bytes)
{
    unsigned long long counted[2] = {0};
    double seconds = 0;

    MPI_T_pvar_read(tool->session, tool->handles[0], &counted[0]);
    MPI_T_pvar_read(tool->session, tool->handles[1], &counted[1]);
    MPI_T_pvar_read(tool->session, tool->handles[2], &seconds);
    check(calls == counted[0] && bytes == counted[1],
          "%llu calls of %llu bytes were counted, not %llu of %llu", counted[0], counted[1], calls,
          bytes);
    for (int i = 0; i < LENGTH(tool->handles); i++) {
        MPI_T_pvar_handle_free(tool->session, &tool->handles[i]);
    }
    MPI_T_pvar_session_free(&tool->session);
    MPI_T_finalize();
    return seconds;
}

CASE(totals, each_collective_counts_its_own_calls_in_every_form_and_memory)
{
    tool_t of_allreduce = attach("allreduce"), of_bcast = attach("bcast"), of_scan = attach("scan");
    char text[10] = "";

    MPI_Bcast(text, sizeof(text), MPI_CHAR, 0, job.comm);
    for (form_t form = BLOCKING; form < FORMS; form++) {
        check_allreduce((allreduce_t){.count = 25, .form = form}, 2);
    }
    check(detach(&of_allreduce, 6, 600) > 0, "Allreduce took no time");
    check(detach(&of_bcast, 1, sizeof(text)) > 0, "Bcast took no time");
    check(0 == detach(&of_scan, 0, 0), "Scan took time");
}

CASE(totals, the_time_includes_the_wait_for_a_late_rank)
{
    for (form_t form = BLOCKING; form < FORMS; form++) {
        allreduce_t call = {.count = 25, .form = form};

        allreduce_open(&call);
        allreduce_repeat(&call, 1);
        tool_t tool = attach("allreduce");

        MPI_Barrier(job.comm);
        usleep(1 == job.rank ? 500000 : 0);
        const double began = MPI_Wtime();

        allreduce_call(&call);
        const double elapsed = MPI_Wtime() - began, seconds = detach(&tool, 1, 100);

        check(seconds <= elapsed * 1.01 + 1e-5 && (1 == job.rank || seconds > elapsed / 2),
              "a call of %g s counts as %g s", elapsed, seconds);
        allreduce_close(&call);
    }
}

/* For a job without the report. */
CASE(totals, nothing_is_counted_once_the_last_handle_is_freed)
{
    allreduce_t call = {.count = 25, .form = NONBLOCKING};
    tool_t tool = attach("allreduce");

    allreduce_open(&call);
    allreduce_repeat(&call, 2);
    detach(&tool, 2, 200);
    /* A request is counted at its end, but only if counting was on at its start. */
    if (0 == job.rank) {
        allreduce_start(&call);
    }
    tool = attach("allreduce");
    MPI_Barrier(MPI_COMM_WORLD);
    if (0 != job.rank) {
        allreduce_start(&call);
    }
    MPI_Wait(&call.request, MPI_STATUS_IGNORE);
    detach(&tool, 0 != job.rank, 0 != job.rank ? 100 : 0);
    allreduce_close(&call);
}

/* Every byte is 100 on each rank. */
static void reduce_bytes(MPI_Comm comm, MPI_Datatype type, MPI_Op op, memory_t memory, int result)
{
    buffer_t data = buffer_open((place_t){.memory = memory}, 300);

    memset(data.model, 100, data.bytes);
    buffer_upload(&data);
    check(MPI_SUCCESS == MPI_Allreduce(MPI_IN_PLACE, data.data, (int) data.bytes, type, op, comm),
          "the call failed");
    memset(data.model, result, data.bytes);
    buffer_check(&data, "receive", "Allreduce of bytes");
    buffer_close(&data);
}

CASE(byte_sums, bytes_are_still_reduced_one_by_one)
{
    for (int i = 0; i < 3; i++) {
        reduce_bytes(job.comm, MPI_BYTE, MPI_SUM, DEVICE, 100 * job.ranks);
        reduce_bytes(job.comm, MPI_BYTE, MPI_MAX, DEVICE, 100);
    }
}

CASE(byte_sums_apart, ranks_that_share_no_call_reduce_bytes)
{
    MPI_Comm half;

    MPI_Comm_split(job.comm, job.rank / 2, 0, &half);
    reduce_bytes(half, MPI_BYTE, MPI_MIN, DEVICE, 100);
    MPI_Comm_free(&half);
}

CASE(byte_sums_mixed, the_first_rank_has_its_bytes_on_the_host)
{
    reduce_bytes(job.comm, MPI_BYTE, MPI_SUM, 0 == job.rank ? HOST : DEVICE, 100 * job.ranks);
}

CASE(proper_bytes, bitwise_operations_small_integers_and_host_memory_are_right)
{
    reduce_bytes(job.comm, MPI_BYTE, MPI_SUM, HOST, 100 * job.ranks);
    reduce_bytes(job.comm, MPI_BYTE, MPI_BOR, DEVICE, 100);
    reduce_bytes(job.comm, MPI_UINT8_T, MPI_SUM, DEVICE, 100 * job.ranks);
    reduce_bytes(job.comm, MPI_BYTE, MPI_SUM, HOST, 100 * job.ranks);
}
