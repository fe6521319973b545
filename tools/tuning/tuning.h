/*
 * The measurements of coll_gpu_tune. All ranks of the job make them together, and come to the same
 * results. They write a setting only for what they have measured.
 */
#ifndef COLL_GPU_TUNING_H
#define COLL_GPU_TUNING_H

#include "tools/bench/coll_gpu_bench.h"

#include <stdio.h>

enum {
    SMALLEST = sizeof(float),
    MOST_NET_SHORT = 2 << 20, /* net_short_max must be this at start-up, to be tried up to it */

    /* Numbers of rows from the start of collectives[]. */
    ALLREDUCE_ALONE = 1,
    ALLREDUCE_AND_ALLGATHERV = 2,
};

/* One choice replaces another only if it is faster by more than the noise. */
#define MARGIN 1.03

typedef struct {
    size_t largest; /* message */
    bool quick;
    FILE *settings; /* takes the lines of the tuning file */
    bool wrong;     /* a call has given a wrong result, so nothing more is measured */
} tuning_t;

/* tuning.c */

/* Prints on rank 0. */
void tuning_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The size to measure after that one, or 0 after the largest. */
size_t tuning_next_size(size_t bytes, size_t largest);

/* Of one blocking call. It is infinite once a result has been wrong. */
double tuning_seconds(tuning_t *tuning, const collective_t *collective, size_t bytes);

/* node.c, for a job on one node: completion, the rules of each collective, and ipc_min_zcopy. */
void tune_node(tuning_t *tuning);

/* network.c, for a job on several: net_chunk_size, net_whole_max and net_short_max. */
void tune_network(tuning_t *tuning, int nodes, int most_ranks_of_a_node);

#endif
