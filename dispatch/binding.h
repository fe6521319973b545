/*
 * Whether a communicator is bound to a stream, by the info key coll_gpu_stream.
 *
 * All its ranks must be bound, or none. They check that in their first blocking call, by a logical
 * or of "I am not". A rank that is not bound knows the answer already, so it sends that and does
 * not wait. Only a duplicate can be bound, so other communicators pay nothing.
 */
#ifndef MCA_COLL_GPU_DISPATCH_BINDING_H
#define MCA_COLL_GPU_DISPATCH_BINDING_H

#include "call/call.h"

/* It starts as zero. */
typedef struct {
    bool keyed;          /* this rank has given the key */
    bool bound;          /* and has a stream by it */
    bool unchecked;      /* the ranks have yet to compare */
    const char *refusal; /* why this rank's calls must fail, or NULL */

    /* In the context of the latest device buffers, or else of its creation. */
    mca_coll_gpu_stream_t stream;
} mca_coll_gpu_binding_t;

/* As the communicator is created. It waits for no other rank. */
void mca_coll_gpu_binding_open(mca_coll_gpu_binding_t *binding, ompi_communicator_t *comm);

/* Returns an MPI error if the ranks could not compare. */
int mca_coll_gpu_binding_check(mca_coll_gpu_binding_t *binding, ompi_communicator_t *comm, int tag);

/* Once they have compared. */
static inline bool mca_coll_gpu_all_are_bound(const mca_coll_gpu_binding_t *binding)
{
    return binding->bound && NULL == binding->refusal;
}

/* Gives a described call the stream, and any refusal. */
void mca_coll_gpu_binding_apply(mca_coll_gpu_binding_t *binding, mca_coll_gpu_call_t *call);

/* A refused call that went to the component below has not failed there, and fails here. */
void mca_coll_gpu_enforce_refusal(mca_coll_gpu_call_t *call);

#endif
