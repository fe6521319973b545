/*
 * A blocking call on a communicator that is bound to a stream. It is enqueued there if kernels can
 * serve it. Otherwise it waits for the stream, and is then served as any other.
 */
#ifndef MCA_COLL_GPU_DISPATCH_STREAM_H
#define MCA_COLL_GPU_DISPATCH_STREAM_H

#include "dispatch/channel.h"

/* For a described call whose ranks are all bound. Returns whether it has been enqueued or has
 * failed. If not, its outcome has the reason. */
bool mca_coll_gpu_try_stream(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, int tag);

#endif
