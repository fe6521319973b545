/*
 * Orders a call after the program's earlier work on the GPU, which must end before the call touches
 * its buffers. The call marks that work, waits for the mark, and then uses streams of its own. It
 * must not wait for work that comes later, which may be long, or may itself be waiting for this
 * call.
 *
 * During an exclusive call no work can be added. So such a call need not set its mark until it
 * wants to wait, and may instead enqueue its kernel behind that work.
 */
#ifndef MCA_COLL_GPU_CALL_ORDERING_H
#define MCA_COLL_GPU_CALL_ORDERING_H

#include "call/call.h"

/* On a bound communicator, that is the work on its stream and no other. */
void mca_coll_gpu_mark_earlier_work(mca_coll_gpu_call_t *call);

/* Poll it until it is true. It sets the mark if there is none yet. If that work has failed, it sets
 * `gpu_failed`. */
bool mca_coll_gpu_earlier_work_done(mca_coll_gpu_call_t *call);

/* The same, with any failure in *rc. */
bool mca_coll_gpu_await_earlier_work(mca_coll_gpu_call_t *call, int *rc);

/* The streams for copies to and from an input and an output. */
void mca_coll_gpu_streams_for(const mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES],
                              mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES]);

#endif
