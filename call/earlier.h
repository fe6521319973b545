/*
 * The program's earlier work on the default stream, which must end before a call touches its
 * buffers.
 *
 * A call that is alone simply waits for that stream, or queues behind it, since nothing else comes
 * meanwhile. Any other call marks the stream as it starts, waits for the mark, and then keeps off
 * the stream: later work there may be long, or may be waiting for this call.
 */
#ifndef MCA_COLL_GPU_EARLIER_H
#define MCA_COLL_GPU_EARLIER_H

#include "call/call.h"

void mca_coll_gpu_mark_earlier_work(mca_coll_gpu_call_t *call);

/* Poll it until it is true. If the work has failed, the call is astray. */
bool mca_coll_gpu_earlier_work_done(mca_coll_gpu_call_t *call);

/* Finds whether a blocking call is alone, and if not does both of the above. */
void mca_coll_gpu_begin_blocking(mca_coll_gpu_call_t *call);

/* Where the call copies to and from a buffer. Once that stream is idle, the buffer is free. */
static inline mca_coll_gpu_stream_t mca_coll_gpu_stream_for(const mca_coll_gpu_call_t *call,
                                                            const mca_coll_gpu_buffer_t *buffer)
{
    return call->exclusive || call->astray ? mca_coll_gpu_default_stream(buffer->memory.context)
                                           : mca_coll_gpu_side_stream(buffer->memory.context);
}

/* The same for an input and an output. */
void mca_coll_gpu_streams_for(const mca_coll_gpu_call_t *call,
                              const mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES],
                              mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES]);

#endif
