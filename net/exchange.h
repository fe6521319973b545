/* Point-to-point steps over the PML, under a tag that no application message can have. */
#ifndef MCA_COLL_GPU_EXCHANGE_H
#define MCA_COLL_GPU_EXCHANGE_H

#include "base/compat.h"

enum {
    MCA_COLL_GPU_MAX_MESSAGES = 4
};

/* Messages in flight together. After a failure it starts no more. */
typedef struct {
    ompi_communicator_t *comm;
    int tag;
    bool sends_block; /* the short ones; then start all receives first */
    int rc;
    size_t missing; /* bytes that were expected, and have not come */
    int count;
    ompi_request_t *requests[MCA_COLL_GPU_MAX_MESSAGES];
    bool incoming[MCA_COLL_GPU_MAX_MESSAGES];
} mca_coll_gpu_exchange_t;

void mca_coll_gpu_send(mca_coll_gpu_exchange_t *exchange, const void *data, size_t bytes, int to);
void mca_coll_gpu_receive(mca_coll_gpu_exchange_t *exchange, void *data, size_t bytes, int from);

/* Whether all messages have completed. */
bool mca_coll_gpu_exchanged(mca_coll_gpu_exchange_t *exchange);

typedef struct {
    mca_coll_gpu_exchange_t exchange;
    int at, distance;
    bool received;
} mca_coll_gpu_logical_or_t;

/* Resumable: sets *any if it is set on any rank, in a logarithmic number of steps. */
bool mca_coll_gpu_logical_or(mca_coll_gpu_logical_or_t *poll, ompi_communicator_t *comm, int tag,
                             bool *any);

/* The part of a rank whose own value is true, and that does not need the answer. It waits for
 * nothing. Returns an MPI error. */
int mca_coll_gpu_logical_or_true(ompi_communicator_t *comm, int tag);

#endif
