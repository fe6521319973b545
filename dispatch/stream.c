#include "dispatch/stream.h"

#include "base/resume.h"
#include "call/ordering.h"

/* Once this rank's stream or the communicator is broken, kernels would wait for ever. */
static void end_hopeless_waits(mca_coll_gpu_intranode_t *intranode, const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_stream_t stream = mca_coll_gpu_bound_stream(call);
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(stream.context);

    if (OMPI_SUCCESS != intranode->setup.node.board.error
        || (0 != stream.context && !call->stream.captured && mca_coll_gpu_is_broken(stream))) {
        mca_coll_gpu_workspace_abort(&intranode->setup.for_stream, &intranode->setup.node);
    }
    mca_coll_gpu_pop_context(guard);
}

bool mca_coll_gpu_try_stream(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, int tag)
{
    MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_channel_is_idle(channel));
    MCA_COLL_GPU_WAIT_UNTIL(channel->hot
                            || mca_coll_gpu_channel_open(channel, call->args.comm, tag));
    call->outcome.reason = NULL != channel->internode
                               ? MCA_COLL_GPU_SPANS_NODES
                               : mca_coll_gpu_channel_unusable(channel, &call->args);
    if (MCA_COLL_GPU_NO_REASON != call->outcome.reason) {
        return false;
    }
    if (OMPI_SUCCESS == channel->rc
        && mca_coll_gpu_workspace_is_aborted(&channel->intranode->setup.for_stream)) {
        call->refusal = "an earlier collective on this stream has failed on some rank, and the "
                        "results since are wrong. Free the communicator";
    }
    call->stream.enqueues = true;
    mca_coll_gpu_channel_run(channel, call, tag);
    call->stream.enqueues = false;
    if (OMPI_SUCCESS != call->outcome.rc && OMPI_SUCCESS == channel->rc) {
        end_hopeless_waits(channel->intranode, call);
    }
    return OMPI_SUCCESS != call->outcome.rc || MCA_COLL_GPU_BELOW != call->outcome.algorithm;
}
