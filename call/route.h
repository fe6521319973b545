/*
 * Where a communicator's calls go.
 *
 * Any rank may pass host or device memory in any call, so no rank can choose a protocol from its
 * own pointers; yet a host-only program must not pay for meetings. A communicator therefore starts
 * cold, and hands each call to the component below. In a few calls the ranks ask whether any of
 * them has seen device memory. If so they set up together, and from then on it is hot.
 */
#ifndef MCA_COLL_GPU_ROUTE_H
#define MCA_COLL_GPU_ROUTE_H

#include "call/across.h"
#include "call/below.h"

typedef struct {
    mca_coll_gpu_below_t below;
    mca_coll_gpu_local_t *local;   /* NULL while cold */
    mca_coll_gpu_across_t *across; /* NULL on one node */
    unsigned calls;                /* while cold */
    bool seen_device;
} mca_coll_gpu_route_t;

/* Whether a cold communicator's ranks ask in that call: often at first, then seldom enough to cost
 * a host-only program next to nothing, and whenever the call is long. */
static inline bool mca_coll_gpu_asks(unsigned number, size_t bytes)
{
    return 0 == number % 64 || number <= 8 || 16 == number || 32 == number
           || bytes >= (size_t) 256 * 1024;
}

/* Whether a call of that many bytes can go below without being described. If so it is counted. */
static inline bool mca_coll_gpu_route_bypass(mca_coll_gpu_route_t *route, size_t bytes)
{
    if (NULL != route->local || 0 == bytes || mca_coll_gpu_asks(route->calls + 1, bytes)
        || mca_coll_gpu_params.report || mca_coll_gpu_runtime_started()) {
        return false;
    }
    ++route->calls;
    return true;
}

/* Serves a blocking call. */
int mca_coll_gpu_route(mca_coll_gpu_route_t *route, mca_coll_gpu_call_t *call);

#endif
