/*
 * The components below ours. They get each call once, with the caller's own types and counts, and
 * never see a device address: a device buffer is shadowed in host memory.
 */
#ifndef MCA_COLL_GPU_BELOW_H
#define MCA_COLL_GPU_BELOW_H

#include "call/call.h"

typedef struct {
    mca_coll_base_module_allreduce_fn_t allreduce;
    mca_coll_base_module_allgatherv_fn_t allgatherv;
    mca_coll_base_module_t *modules[MCA_COLL_GPU_COLLECTIVES];
    bool busy; /* so a call that reaches us now comes from them */
} mca_coll_gpu_below_t;

/* Takes over what the communicator has so far. Fails if a collective has no component. */
int mca_coll_gpu_below_open(mca_coll_gpu_below_t *below, ompi_communicator_t *comm);
void mca_coll_gpu_below_close(mca_coll_gpu_below_t *below);

/* For host buffers. */
static inline int mca_coll_gpu_below_allreduce(mca_coll_gpu_below_t *below, const void *send,
                                               void *receive, int count, ompi_datatype_t *type,
                                               ompi_op_t *op, ompi_communicator_t *comm)
{
    const bool nested = below->busy;

    below->busy = true;
    const int rc = below->allreduce(send, receive, count, type, op, comm,
                                    below->modules[MCA_COLL_GPU_ALLREDUCE]);
    below->busy = nested;
    return rc;
}

int mca_coll_gpu_below_serve(mca_coll_gpu_below_t *below, const mca_coll_gpu_call_t *call);

/* Sets *any if it is set on any rank. */
int mca_coll_gpu_below_ask(mca_coll_gpu_below_t *below, ompi_communicator_t *comm, bool *any);

#endif
