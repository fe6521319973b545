#include "dispatch/stream.h"

#include "base/resume.h"

/* Once a rank or its GPU has died, kernels would wait for ever. */
static void end_hopeless_waits(const mca_coll_gpu_setup_t *setup)
{
    if (OMPI_SUCCESS != setup->node.board.error && NULL != setup->for_stream.workspace) {
        mca_coll_gpu_workspace_abort(setup->for_stream.workspace);
    }
    mca_coll_gpu_workspaces_watch();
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
        end_hopeless_waits(&channel->intranode->setup);
    }
    return OMPI_SUCCESS != call->outcome.rc || MCA_COLL_GPU_BELOW != call->outcome.algorithm;
}
