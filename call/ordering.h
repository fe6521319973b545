/*
 * Orders a call after the program's earlier work on the default stream, which must end before the
 * call touches its buffers.
 *
 * During an exclusive call nothing can be added to that stream, so the call simply waits until the
 * stream is idle, or queues its own work there. Any other call marks the stream's position as it
 * starts, waits for that mark, and then uses streams of its own. It must not wait for work that
 * comes later, which may be long, or may itself be waiting for this call.
 */
#ifndef MCA_COLL_GPU_CALL_ORDERING_H
#define MCA_COLL_GPU_CALL_ORDERING_H

#include "call/call.h"

void mca_coll_gpu_mark_earlier_work(mca_coll_gpu_call_t *call);

/* Poll it until it is true. If that work has failed, it sets `gpu_failed`. */
bool mca_coll_gpu_earlier_work_done(mca_coll_gpu_call_t *call);

/* The stream for copies to and from a buffer. Once it is idle, the buffer may be touched. */
static inline mca_coll_gpu_stream_t mca_coll_gpu_stream_for(const mca_coll_gpu_call_t *call,
                                                            const mca_coll_gpu_buffer_t *buffer)
{
    return call->exclusive || call->gpu_failed ? mca_coll_gpu_default_stream(buffer->memory.context)
                                               : mca_coll_gpu_side_stream(buffer->memory.context);
}

/* The same for an input and an output. */
void mca_coll_gpu_streams_for(const mca_coll_gpu_call_t *call,
                              const mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES],
                              mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES]);

#endif
