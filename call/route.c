#include "call/route.h"

#include "call/report.h"
#include "ompi/mca/coll/base/coll_tags.h"

enum {
    /* This tag and the next few belong to blocking collectives, which never overlap. */
    BLOCKING_TAG = MCA_COLL_BASE_TAG_ALLGATHER,
};

static int warm_up(mca_coll_gpu_route_t *route, const mca_coll_gpu_call_t *call)
{
    route->seen_device |= 0 != mca_coll_gpu_call_context(call) || mca_coll_gpu_params.eager;
    if (!mca_coll_gpu_asks(++route->calls, mca_coll_gpu_call_bytes(call))
        && ompi_comm_size(call->comm) > 1) {
        return OMPI_SUCCESS;
    }
    const int rc = 1 == ompi_comm_size(call->comm)
                       ? OMPI_SUCCESS
                       : mca_coll_gpu_below_ask(&route->below, call->comm, &route->seen_device);
    if (OMPI_SUCCESS != rc || !route->seen_device) {
        return rc;
    }
    if (NULL == (route->local = mca_coll_gpu_local_new(call->comm))) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    mca_coll_gpu_node_t *node = &route->local->node;

    MCA_COLL_GPU_COMPLETE(mca_coll_gpu_node_open(node, call->comm, BLOCKING_TAG));
    if (node->map.nodes > 1 && NULL == (route->across = mca_coll_gpu_across_new(route->local))) {
        node->rc = OMPI_ERR_OUT_OF_RESOURCE;
    }
    return OMPI_SUCCESS;
}

static void serve_hot(mca_coll_gpu_route_t *route, mca_coll_gpu_call_t *call)
{
    static const mca_coll_gpu_reason_t reasons[] = {
        [MCA_COLL_GPU_NODE_TOO_FULL] = MCA_COLL_GPU_FULL_NODE,
        [MCA_COLL_GPU_NODE_NO_MEMORY] = MCA_COLL_GPU_NO_SHARED_MEMORY,
    };
    mca_coll_gpu_local_t *local = route->local;

    call->outcome.rc = local->node.rc;
    call->outcome.reason = reasons[local->node.state];
    if (OMPI_SUCCESS != local->node.rc || MCA_COLL_GPU_NODE_READY != local->node.state) {
        return;
    }
    const mca_coll_gpu_visit_t visit = mca_coll_gpu_enter(mca_coll_gpu_call_context(call));
    call->astray = visit.failed;
    if (call->buffers[MCA_COLL_GPU_INPUT].memory.unknown
        || call->buffers[MCA_COLL_GPU_OUTPUT].memory.unknown) {
        call->astray = true;
        mca_coll_gpu_fail("the runtime cannot say where a buffer lies");
    }
    mca_coll_gpu_node_note(&local->node, call->astray ? OMPI_ERROR : OMPI_SUCCESS);
    if (NULL != route->across) {
        MCA_COLL_GPU_COMPLETE(mca_coll_gpu_across_serve(route->across, call, BLOCKING_TAG));
    } else {
        mca_coll_gpu_describe_whole(call, &local->stage);
        MCA_COLL_GPU_COMPLETE(mca_coll_gpu_local_serve(local));
        call->outcome = local->stage.outcome;
    }
    mca_coll_gpu_leave(visit);
}

int mca_coll_gpu_route(mca_coll_gpu_route_t *route, mca_coll_gpu_call_t *call)
{
    if (OMPI_COMM_IS_INTER(call->comm)) {
        call->outcome.reason = MCA_COLL_GPU_INTERCOMMUNICATOR;
    } else if (0 != mca_coll_gpu_call_bytes(call)) {
        call->outcome.reason = MCA_COLL_GPU_COLD;
        if (NULL == route->local) {
            call->outcome.rc = warm_up(route, call);
        }
        if (NULL != route->local) {
            serve_hot(route, call);
        }
    }
    if (OMPI_SUCCESS == call->outcome.rc && MCA_COLL_GPU_BELOW == call->outcome.algorithm) {
        call->outcome.reason =
            0 != mca_coll_gpu_call_context(call) ? call->outcome.reason : MCA_COLL_GPU_HOST_BUFFERS;
        call->outcome.rc = mca_coll_gpu_below_serve(&route->below, call);
    }
    if (mca_coll_gpu_params.report && OMPI_SUCCESS == call->outcome.rc) {
        mca_coll_gpu_report_count(call);
    }
    return call->outcome.rc;
}
