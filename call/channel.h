/*
 * What a series of calls needs among its ranks: a node, and the way across nodes. All ranks take
 * their calls through a channel in the same order, one at a time. A communicator has one, and so
 * has each persistent request, since those may start in any order.
 */
#ifndef MCA_COLL_GPU_CHANNEL_H
#define MCA_COLL_GPU_CHANNEL_H

#include "call/across.h"

#include <stdatomic.h>

enum {
    MCA_COLL_GPU_TAGS =
        MCA_COLL_GPU_NET_TRANSFERS /* that a call uses, counting down from its first */
};

typedef struct {
    atomic_bool hot; /* it has been opened */
    int rc;          /* of that */
    mca_coll_gpu_local_t *local;
    mca_coll_gpu_across_t *across; /* NULL on one node */
    atomic_uint issued, served;    /* the turns of requests */
    bool serving;
    int lost_votes;
} mca_coll_gpu_channel_t;

/* Resumable, on a channel that was zeroed. */
bool mca_coll_gpu_channel_open(mca_coll_gpu_channel_t *channel, ompi_communicator_t *comm, int tag);
void mca_coll_gpu_channel_close(mca_coll_gpu_channel_t *channel);

/* Whether no request waits for its turn or has it. Only then is `hot` the same on all ranks. */
static inline bool mca_coll_gpu_channel_is_clear(const mca_coll_gpu_channel_t *channel)
{
    return channel->issued == channel->served;
}

/* Why the channel leaves all calls to the component below, if it does. */
mca_coll_gpu_reason_t mca_coll_gpu_channel_obstacle(const mca_coll_gpu_channel_t *channel);

/* Resumable, with no obstacle. A blocking call may still be left to the component below, if that is
 * the outcome's algorithm and it has not failed. */
bool mca_coll_gpu_channel_serve(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call,
                                int tag);

#endif
