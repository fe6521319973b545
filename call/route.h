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

#include "call/below.h"
#include "call/channel.h"

typedef struct {
    mca_coll_gpu_channel_t channel;
    unsigned calls; /* that have counted, while cold */
    bool seen_device;
    int tag; /* of its nonblocking calls, which take turns */
    mca_coll_gpu_below_t below;
} mca_coll_gpu_route_t;

/* Takes over what the communicator has so far. The route must be zero up to that table. */
void mca_coll_gpu_route_open(mca_coll_gpu_route_t *route, ompi_communicator_t *comm);

int mca_coll_gpu_route_blocking(mca_coll_gpu_route_t *route, const mca_coll_gpu_args_t *args);

/* For the nonblocking and the persistent form. It never waits for another rank. */
int mca_coll_gpu_route_request(mca_coll_gpu_route_t *route, const mca_coll_gpu_args_t *args,
                               ompi_request_t **request);

#endif
