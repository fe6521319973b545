/*
 * The request of a nonblocking or persistent call. It takes the same steps as a blocking call, from
 * Open MPI's progress loop or the helper thread.
 *
 * Neither a start nor a step drives that loop. If one did, Open MPI might start a collective of its
 * own from there, on some ranks before ours and on others after it.
 */
#ifndef MCA_COLL_GPU_DISPATCH_REQUEST_H
#define MCA_COLL_GPU_DISPATCH_REQUEST_H

#include "dispatch/binding.h"
#include "dispatch/channel.h"
#include "fallback/below.h"

/* Who is to serve a request. */
typedef struct {
    enum {
        MCA_COLL_GPU_ROUTE_BELOW,
        MCA_COLL_GPU_ROUTE_CHANNEL,
        MCA_COLL_GPU_ROUTE_UNDECIDED, /* the channel, if it is hot when the request's turn comes */
    } way;
    mca_coll_gpu_channel_t *channel; /* in which it takes a turn; if NULL and it asks, its own */
    bool asks;                       /* in its turn, whether any rank has `seen_device` */
    bool seen_device;

    /* It goes by the answer itself. Otherwise other ranks may have started it below already, and
     * only later calls gain from the answer. */
    bool asks_first;
} mca_coll_gpu_route_t;

/* A request cannot start while its stream is being captured. The outcome then has the error. */
bool mca_coll_gpu_may_start(mca_coll_gpu_call_t *call);

/* Creates a request, and starts it unless it is persistent. Returns an MPI error. */
int mca_coll_gpu_request_new(const mca_coll_gpu_call_t *call, mca_coll_gpu_below_t *below,
                             mca_coll_gpu_binding_t *binding, mca_coll_gpu_route_t route, int tag,
                             ompi_request_t **handle);

void mca_coll_gpu_requests_open(void);
void mca_coll_gpu_requests_close(void);

#endif
