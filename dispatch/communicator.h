/*
 * A communicator's state, and when it is set up for the GPU.
 *
 * Any rank may pass host or device memory in any call, so no rank can choose a protocol from its
 * own pointers. Yet a host-only program must not pay for the ranks agreeing in every call. So a
 * communicator starts cold, and passes each call to the component below. In a few of those calls
 * the ranks ask each other whether any has seen device memory. If one has, they open the
 * communicator's channel together, and from then on it is hot.
 */
#ifndef MCA_COLL_GPU_DISPATCH_COMMUNICATOR_H
#define MCA_COLL_GPU_DISPATCH_COMMUNICATOR_H

#include "dispatch/binding.h"
#include "dispatch/channel.h"
#include "dispatch/neighbours.h"
#include "fallback/below.h"

typedef struct {
    mca_coll_base_module_t super;
    mca_coll_gpu_channel_t channel;
    mca_coll_gpu_binding_t binding;
    unsigned cold_calls, rooted_calls; /* the latter are the short ones with a root */
    unsigned rooted_bytes;             /* that those have moved since the ranks last asked */
    bool seen_device;
    int tag; /* of its channel's calls, which run one at a time. Its schedules' tags follow. */
    mca_coll_gpu_neighbourhood_t *neighbourhood; /* NULL until a call needs it */
    mca_coll_gpu_below_t below;
} mca_coll_gpu_communicator_t;

OBJ_CLASS_DECLARATION(mca_coll_gpu_communicator_t);

static inline mca_coll_gpu_communicator_t *
mca_coll_gpu_communicator_of(mca_coll_base_module_t *module)
{
    return (mca_coll_gpu_communicator_t *) module;
}

/* Saves the entry points of the components below, before ours are installed. */
void mca_coll_gpu_communicator_open(mca_coll_gpu_communicator_t *state, ompi_communicator_t *comm);

/* For a communicator with a topology. */
static inline const mca_coll_gpu_neighbourhood_t *
mca_coll_gpu_neighbourhood_of(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    mca_coll_gpu_communicator_t *state = mca_coll_gpu_communicator_of(module);

    return NULL != state->neighbourhood
               ? state->neighbourhood
               : (state->neighbourhood = mca_coll_gpu_neighbourhood_new(comm));
}

/* The host fast path. Returns whether a call can go below without being described, because the
 * communicator is cold or has cooled, the ranks do not ask in this call, and its buffers are on the
 * host. If so, the call has been counted. */
bool mca_coll_gpu_takes_fast_path(mca_coll_gpu_communicator_t *state,
                                  const mca_coll_gpu_args_t *args);

/* Why a call goes below without waiting for the channel, however hot that is (dispatch/halo.h and
 * internode/cooling.h), or NO_REASON. If it does, it has been counted. */
mca_coll_gpu_reason_t mca_coll_gpu_skips_channel(mca_coll_gpu_communicator_t *state,
                                                 const mca_coll_gpu_call_t *call);

/* Counts any other call of a cold communicator, and returns whether the ranks ask in it. */
bool mca_coll_gpu_count_cold_call(mca_coll_gpu_communicator_t *state,
                                  const mca_coll_gpu_call_t *call);

#endif
