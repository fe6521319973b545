/*
 * The messages with which the ranks of a communicator set up a channel. Each function is resumable,
 * takes a logarithmic number of steps, and allocates nothing. A failure is in exchange.rc.
 */
#ifndef MCA_COLL_GPU_NET_BOOTSTRAP_H
#define MCA_COLL_GPU_NET_BOOTSTRAP_H

#include "net/exchange.h"

#include <limits.h>

enum {
    MCA_COLL_GPU_NO_RANK = INT_MAX
};

/* How set-up stands on a set of ranks. Its size does not depend on the set's. */
typedef struct {
    uint64_t params; /* a hash of the parameters of rank `lowest` */
    int64_t lowest;
    int differing; /* the lowest rank that has another hash, or MCA_COLL_GPU_NO_RANK */
    int failed;    /* the lowest rank that has failed, or MCA_COLL_GPU_NO_RANK */
} mca_coll_gpu_summary_t;

static inline mca_coll_gpu_summary_t mca_coll_gpu_summary_of(int rank, uint64_t params, bool failed)
{
    return (mca_coll_gpu_summary_t){params, rank, MCA_COLL_GPU_NO_RANK,
                                    failed ? rank : MCA_COLL_GPU_NO_RANK};
}

/* The summary of the union of two sets, which may overlap. */
mca_coll_gpu_summary_t mca_coll_gpu_summary_merge(mca_coll_gpu_summary_t a,
                                                  mca_coll_gpu_summary_t b);

typedef struct {
    mca_coll_gpu_exchange_t exchange;
    int at, distance;
    mca_coll_gpu_summary_t received;
} mca_coll_gpu_bootstrap_t;

/* Some ranks of the communicator, of which we are one. */
typedef struct {
    const int *ranks; /* NULL for all */
    int size, own;    /* `own` is our index among them */
} mca_coll_gpu_subset_t;

/* `records` begins with our own record. It ends up with those of the whole subset, in order. */
bool mca_coll_gpu_bootstrap_allgather(mca_coll_gpu_bootstrap_t *bootstrap,
                                      mca_coll_gpu_subset_t subset, void *records,
                                      size_t record_bytes);

/* Turns our own summary into that of all ranks. No rank is done before all have begun. */
bool mca_coll_gpu_bootstrap_summarise(mca_coll_gpu_bootstrap_t *bootstrap,
                                      mca_coll_gpu_summary_t *summary);

#endif
