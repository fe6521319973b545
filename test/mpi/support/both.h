/*
 * For cases about memory or placement, which are the same for every collective.
 */
#ifndef TEST_MPI_BOTH_H
#define TEST_MPI_BOTH_H

#include "allgatherv.h"
#include "allreduce.h"

/* Checks the Allreduce, and an Allgatherv of as many ints on the same communicator and places. With
 * job.all, it checks their relatives too. */
static inline void check_both(allreduce_t call, int times)
{
    allgatherv_t gather = {.comm = call.comm,
                           .form = call.form,
                           .in_place = call.in_place,
                           .any_route = call.any_route,
                           .from = call.from,
                           .to = call.to,
                           .seed = call.seed};
    for (; call.kind < (job.all ? REDUCTIONS : TO_ALL + 1); call.kind++) {
        check_allreduce(call, times);
    }
    for (; gather.kind < (job.all ? GATHERS : WITH_COUNTS + 1); gather.kind++) {
        check_allgatherv(evenly(gather, call.count), times);
    }
}

/* As many four-byte elements as the job allows. It is odd, so no slice ends on a pack. */
static inline int long_count(void)
{
    return (int) (job.max_bytes / 4 - 2) | 1;
}

#endif
