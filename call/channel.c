#include "call/channel.h"

/* A request's step waits for its context. If that stays out of reach the step goes on, and meets
 * the runtime's errors like any other. */
enum {
    MOST_REFUSALS = 8
};

bool mca_coll_gpu_channel_open(mca_coll_gpu_channel_t *channel, ompi_communicator_t *comm, int tag)
{
    channel->rc = OMPI_ERR_OUT_OF_RESOURCE;
    if (NULL != channel->local || NULL != (channel->local = mca_coll_gpu_local_new(comm))) {
        mca_coll_gpu_node_t *node = &channel->local->node;

        if (!mca_coll_gpu_node_open(node, comm, tag)) {
            return false;
        }
        if (node->map.nodes <= 1
            || NULL != (channel->across = mca_coll_gpu_across_new(channel->local))) {
            channel->rc = node->rc;
        }
    }
    channel->hot = true;
    return true;
}

void mca_coll_gpu_channel_close(mca_coll_gpu_channel_t *channel)
{
    mca_coll_gpu_across_free(channel->across);
    mca_coll_gpu_local_free(channel->local);
}

mca_coll_gpu_reason_t mca_coll_gpu_channel_obstacle(const mca_coll_gpu_channel_t *channel)
{
    static const mca_coll_gpu_reason_t reasons[] = {
        [MCA_COLL_GPU_NODE_TOO_FULL] = MCA_COLL_GPU_FULL_NODE,
        [MCA_COLL_GPU_NODE_NO_MEMORY] = MCA_COLL_GPU_NO_SHARED_MEMORY,
    };

    if (!channel->hot) {
        return MCA_COLL_GPU_COLD;
    }
    return OMPI_SUCCESS == channel->rc ? reasons[channel->local->node.state]
                                       : MCA_COLL_GPU_NO_REASON;
}

static void begin(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, bool entered)
{
    call->astray |= !entered;
    if (call->buffers[MCA_COLL_GPU_INPUT].memory.unknown
        || call->buffers[MCA_COLL_GPU_OUTPUT].memory.unknown) {
        call->astray = true;
        mca_coll_gpu_fail("the runtime cannot say where a buffer lies");
    }
    mca_coll_gpu_node_save_cause(&channel->local->node, call->astray ? OMPI_ERROR : OMPI_SUCCESS);
    if (NULL == channel->across) {
        mca_coll_gpu_describe_whole(call, &channel->local->stage);
    }
}

static bool step(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, int tag)
{
    if (NULL != channel->across) {
        return mca_coll_gpu_across_serve(channel->across, call, tag);
    }
    const bool done = mca_coll_gpu_local_serve(channel->local);

    call->outcome = channel->local->stage.outcome;
    return done;
}

bool mca_coll_gpu_channel_serve(mca_coll_gpu_channel_t *channel, mca_coll_gpu_call_t *call, int tag)
{
    if (OMPI_SUCCESS != channel->rc) {
        call->outcome.rc = channel->rc;
        return true;
    }
    const mca_coll_gpu_context_guard_t guard =
        mca_coll_gpu_push_context(mca_coll_gpu_call_context(call));

    if (!channel->serving) {
        begin(channel, call, !guard.failed);
        channel->serving = true;
    } else if (guard.failed && !call->astray && ++channel->lost_votes < MOST_REFUSALS) {
        return false;
    }
    channel->lost_votes = 0;
    if (mca_coll_gpu_blocks(call)) {
        MCA_COLL_GPU_WAIT_UNTIL(step(channel, call, tag));
        channel->serving = false;
    } else {
        channel->serving = !step(channel, call, tag);
    }
    mca_coll_gpu_pop_context(guard);
    return !channel->serving;
}
