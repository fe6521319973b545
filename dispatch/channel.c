#include "dispatch/channel.h"

#include "base/fault_tolerance.h"
#include "base/resume.h"
#include "dispatch/helper.h"

/* If a request's GPU cannot be made current, its step is put off. After this many failures the step
 * goes on regardless, and fails at its next runtime call like any other. */
enum {
    MOST_CONTEXT_FAILURES = 8
};

bool mca_coll_gpu_channel_open(mca_coll_gpu_channel_t *channel, ompi_communicator_t *comm, int tag)
{
    channel->rc = OMPI_ERR_OUT_OF_RESOURCE;
    if (NULL != channel->intranode
        || NULL != (channel->intranode = mca_coll_gpu_intranode_new(comm))) {
        mca_coll_gpu_node_t *node = &channel->intranode->setup.node;

        if (!mca_coll_gpu_node_open(node, comm, tag)) {
            return false;
        }
        if (node->map.nodes <= 1
            || NULL != (channel->internode = mca_coll_gpu_internode_new(channel->intranode))) {
            channel->rc = node->rc;
        }
    }
    channel->hot = true;
    return true;
}

void mca_coll_gpu_channel_close(mca_coll_gpu_channel_t *channel)
{
    mca_coll_gpu_halo_close(&channel->halo);
    mca_coll_gpu_internode_free(channel->internode);
    mca_coll_gpu_intranode_free(channel->intranode);
}

mca_coll_gpu_reason_t mca_coll_gpu_channel_unusable(const mca_coll_gpu_channel_t *channel,
                                                    const mca_coll_gpu_args_t *args)
{
    static const mca_coll_gpu_reason_t reasons[] = {
        [MCA_COLL_GPU_NODE_TOO_FULL] = MCA_COLL_GPU_FULL_NODE,
        [MCA_COLL_GPU_NODE_ONE_OF_TOO_MANY] = MCA_COLL_GPU_MANY_NODES,
        [MCA_COLL_GPU_NODE_NO_MEMORY] = MCA_COLL_GPU_NO_SHARED_MEMORY,
    };

    if (!channel->hot) {
        return MCA_COLL_GPU_COLD;
    }
    if (NULL != channel->internode && !mca_coll_gpu_spans_nodes(args->collective)) {
        return MCA_COLL_GPU_ACROSS_NODES;
    }
    return OMPI_SUCCESS == channel->rc ? reasons[channel->intranode->setup.node.state]
                                       : MCA_COLL_GPU_NO_REASON;
}

static void begin(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, bool entered)
{
    call->gpu_failed |= !entered;
    if (NULL != call->refusal) {
        call->gpu_failed = true;
        mca_coll_gpu_fail("%s", call->refusal);
    }
    if (call->buffers[MCA_COLL_GPU_INPUT].memory.unknown
        || call->buffers[MCA_COLL_GPU_OUTPUT].memory.unknown) {
        call->gpu_failed = true;
        mca_coll_gpu_fail("the runtime cannot say where a buffer lies");
    }
    mca_coll_gpu_node_save_cause(&channel->intranode->setup.node,
                                 call->gpu_failed ? OMPI_ERROR : OMPI_SUCCESS);
    if (NULL == channel->internode) {
        mca_coll_gpu_describe_whole(call, &channel->intranode->stage);
    }
}

static bool step(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, int tag)
{
    if (NULL != channel->internode) {
        return mca_coll_gpu_internode_run(channel->internode, call, tag);
    }
    const bool done = mca_coll_gpu_intranode_run(channel->intranode);

    call->outcome = channel->intranode->outcome;
    return done;
}

bool mca_coll_gpu_channel_run(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, int tag)
{
    if (OMPI_SUCCESS != channel->rc) {
        call->outcome.rc = channel->rc;
        return true;
    }
    if (!channel->running
        && 0
               == call->buffers[MCA_COLL_GPU_INPUT].bytes
                      + call->buffers[MCA_COLL_GPU_OUTPUT].bytes) {
        call->idle_context = call->stream.enqueues
                                 ? call->stream.on.context
                                 : mca_coll_gpu_pool_context(channel->intranode->setup.node.pool);
    }
    const mca_coll_gpu_context_guard_t guard =
        mca_coll_gpu_push_context(mca_coll_gpu_work_context(call));

    if (!channel->running) {
        begin(channel, call, !guard.failed);
        channel->running = true;
    } else if (guard.failed && !call->gpu_failed
               && ++channel->context_failures < MOST_CONTEXT_FAILURES) {
        return false;
    }
    channel->context_failures = 0;
    if (mca_coll_gpu_blocks(call)) {
        MCA_COLL_GPU_WAIT_UNTIL(step(channel, call, tag));
        channel->running = false;
    } else {
        channel->running = !step(channel, call, tag);
    }
    mca_coll_gpu_pop_context(guard);
    if (channel->intranode->on_pool) {
        mca_coll_gpu_helper_start(); /* peers may have mapped our buffers, or we theirs */
    }

    /* A rank that has only heard of another node's failure reports its cause too, if it knows it.
     */
    if (OMPI_SUCCESS != call->outcome.rc
        && OMPI_SUCCESS != mca_coll_gpu_comm_error(call->args.comm)) {
        call->outcome.rc = mca_coll_gpu_comm_error(call->args.comm);
    }
    return !channel->running;
}
