/* The messages with which the ranks of a communicator set up a channel. */
#ifndef MCA_COLL_GPU_NET_BOOTSTRAP_H
#define MCA_COLL_GPU_NET_BOOTSTRAP_H

#include "net/exchange.h"

/* Gives every rank of the communicator every rank's record, in a logarithmic number of steps. */
typedef struct {
    mca_coll_gpu_exchange_t exchange;
    int at;
    int known;
    size_t record;
    char *records; /* starting with our own */
} mca_coll_gpu_bootstrap_t;

/* Begins a new round, and frees the records of the last. The caller fills in the zeroed record that
 * it returns, or gets NULL. */
void *mca_coll_gpu_bootstrap_begin(mca_coll_gpu_bootstrap_t *bootstrap, size_t record);

/* Resumable. A failure is in exchange.rc. */
bool mca_coll_gpu_bootstrap_allgather(mca_coll_gpu_bootstrap_t *bootstrap);

const void *mca_coll_gpu_bootstrap_record(const mca_coll_gpu_bootstrap_t *bootstrap, int rank);
void mca_coll_gpu_bootstrap_end(mca_coll_gpu_bootstrap_t *bootstrap);

#endif
