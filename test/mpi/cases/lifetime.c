/*
 * Allocations and communicators that come and go.
 */
#include "test/mpi/support/both.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

/* Runtimes hand out a freed address again. Each buffer is used often enough to be mapped. */
CASE(lifetime, a_new_allocation_at_an_old_address_is_not_taken_for_the_old_one)
{
    for (int round = 0; round < 3; round++) {
        check_both((allreduce_t){.count = long_count(), .seed = 10 * round}, 3);
    }
}

CASE(lifetime, one_rank_may_replace_its_buffer_while_others_keep_theirs)
{
    allreduce_t call = {.count = long_count(), .in_place = true};
    allreduce_open(&call);
    for (int round = 0; round < 3; round++) {
        allreduce_repeat(&call, 3);
        free_persistent(&call.request);
        if (round % job.ranks == job.rank) {
            buffer_close(&call.receive);
            call.receive = buffer_open(call.to, call.receive.bytes);
        }
    }
    allreduce_close(&call);
}

static int open_descriptors(void)
{
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    if (NULL == directory) {
        bail_out("/proc/self/fd", "cannot be read");
    }
    while (NULL != readdir(directory)) {
        count++;
    }
    closedir(directory);
    return count;
}

static int shared_mappings(void)
{
    int count = 0;
    char access[8];
    FILE *maps = fopen("/proc/self/maps", "r");
    if (NULL == maps) {
        bail_out("/proc/self/maps", "cannot be read");
    }
    while (1 == fscanf(maps, "%*s %7s%*[^\n]", access)) {
        count += NULL != strchr(access, 's');
    }
    fclose(maps);
    return count;
}

static void split_reduce_and_free(allreduce_t *call, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        MPI_Comm_split(job.comm, job.rank == round % (job.ranks + 1), job.rank, &call->comm);
        allreduce_repeat(call, 1);
        MPI_Comm_free(&call->comm);
    }
}

CASE(churn, splitting_reducing_and_freeing_leaks_no_descriptor_or_mapping)
{
    enum {
        SLACK = 4
    };
    allreduce_t call = {.count = 25};
    allreduce_open(&call);
    split_reduce_and_free(&call, 2 * (job.ranks + 1));
    int descriptors = open_descriptors(), mappings = shared_mappings();

    split_reduce_and_free(&call, 5 * job.rounds);
    check(open_descriptors() <= descriptors + SLACK, "descriptors grew from %d to %d", descriptors,
          open_descriptors());
    check(shared_mappings() <= mappings + SLACK, "shared mappings grew from %d to %d", mappings,
          shared_mappings());
    allreduce_close(&call);
}

CASE(crowd, five_hundred_live_communicators_hold_no_descriptor_each)
{
    MPI_Comm comms[500];
    allreduce_t call = {.count = 25};
    allreduce_open(&call);
    allreduce_repeat(&call, 1);
    int descriptors = open_descriptors();

    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Comm_dup(job.comm, &comms[i]);
        call.comm = comms[i];
        allreduce_repeat(&call, 1);
    }
    check(open_descriptors() < descriptors + 20, "descriptors grew from %d to %d", descriptors,
          open_descriptors());
    for (int i = 0; i < LENGTH(comms); i++) {
        call.comm = comms[i];
        allreduce_repeat(&call, 0 == i % 50 ? 1 : 0);
        MPI_Comm_free(&comms[i]);
    }
    allreduce_close(&call);
}
