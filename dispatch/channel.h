/*
 * A channel is what a series of calls needs among its ranks: shared memory on each node, and the
 * state for messages between nodes. All ranks take their calls through it in the same order, one at
 * a time. A communicator has one. So has each persistent request, since those may start in a
 * different order on each rank.
 */
#ifndef MCA_COLL_GPU_DISPATCH_CHANNEL_H
#define MCA_COLL_GPU_DISPATCH_CHANNEL_H

#include "dispatch/halo.h"
#include "dispatch/progress.h"
#include "internode/run.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool hot; /* it has been opened */
    int rc;          /* of the opening */
    mca_coll_gpu_intranode_t *intranode;
    mca_coll_gpu_internode_t *internode; /* NULL if all ranks are on one node */
    atomic_uint issued, served; /* requests that have asked for a turn, and that have had it */
    mca_coll_gpu_turns_t turns;
    bool running;
    int context_failures; /* in a row, of the call under way */
    mca_coll_gpu_halo_t halo;
} mca_coll_gpu_channel_t;

/* Resumable, on a channel that was zeroed. */
bool mca_coll_gpu_channel_open(mca_coll_gpu_channel_t *channel, ompi_communicator_t *comm, int tag);
void mca_coll_gpu_channel_close(mca_coll_gpu_channel_t *channel);

/* Whether no request is running or waiting for its turn. Only then is `hot` the same on all ranks.
 */
static inline bool mca_coll_gpu_channel_is_idle(const mca_coll_gpu_channel_t *channel)
{
    return channel->issued == channel->served;
}

/* Why the channel leaves all such calls to the component below, or NO_REASON. */
mca_coll_gpu_reason_t mca_coll_gpu_channel_unusable(const mca_coll_gpu_channel_t *channel,
                                                    const mca_coll_gpu_args_t *args);

/* Resumable, on a usable channel. If a blocking call ends without an error and its outcome's
 * algorithm is BELOW, the caller must still pass it to the component below. */
bool mca_coll_gpu_channel_run(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, int tag);

#endif
