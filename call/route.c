#include "call/route.h"

#include "call/report.h"
#include "ompi/mca/coll/base/coll_tags.h"

enum {
    FIRST_CALLS = 8,
    CALLS_BETWEEN_ASKING = 64,
    LONG_CALL = 256 * 1024,
};

/* Often at first, then seldom enough to cost a host-only program next to nothing. */
static bool asks(unsigned number, const mca_coll_gpu_call_t *call)
{
    return 0 == number % CALLS_BETWEEN_ASKING || number <= FIRST_CALLS || 16 == number
           || 32 == number || mca_coll_gpu_call_bytes(call) >= LONG_CALL
           || 1 == ompi_comm_size(call->comm);
}

static int warm_up(mca_coll_gpu_route_t *route, const mca_coll_gpu_call_t *call)
{
    route->seen_device |= 0 != mca_coll_gpu_call_context(call) || mca_coll_gpu_params.eager;
    if (!asks(++route->calls, call)) {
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
    MCA_COLL_GPU_COMPLETE(
        mca_coll_gpu_node_open(&route->local->node, call->comm, MCA_COLL_BASE_TAG_ALLGATHER));
    return OMPI_SUCCESS;
}

static void serve_hot(mca_coll_gpu_local_t *local, mca_coll_gpu_call_t *call)
{
    static const mca_coll_gpu_reason_t reasons[] = {
        [MCA_COLL_GPU_NODE_SEVERAL] = MCA_COLL_GPU_SEVERAL_NODES,
        [MCA_COLL_GPU_NODE_TOO_FULL] = MCA_COLL_GPU_FULL_NODE,
        [MCA_COLL_GPU_NODE_NO_MEMORY] = MCA_COLL_GPU_NO_SHARED_MEMORY,
    };

    call->rc = local->node.rc;
    call->reason = reasons[local->node.state];
    if (OMPI_SUCCESS == call->rc && MCA_COLL_GPU_NODE_READY == local->node.state) {
        const mca_coll_gpu_visit_t visit = mca_coll_gpu_enter(mca_coll_gpu_call_context(call));

        MCA_COLL_GPU_COMPLETE(mca_coll_gpu_local_serve(local, call));
        mca_coll_gpu_leave(visit);
    }
}

int mca_coll_gpu_route(mca_coll_gpu_route_t *route, mca_coll_gpu_call_t *call)
{
    if (OMPI_COMM_IS_INTER(call->comm)) {
        call->reason = MCA_COLL_GPU_INTERCOMMUNICATOR;
    } else if (0 != mca_coll_gpu_call_bytes(call)) {
        call->reason = MCA_COLL_GPU_COLD;
        if (NULL == route->local) {
            call->rc = warm_up(route, call);
        }
        if (NULL != route->local) {
            serve_hot(route->local, call);
        }
    }
    if (OMPI_SUCCESS == call->rc && MCA_COLL_GPU_BELOW == call->algorithm) {
        call->reason =
            0 != mca_coll_gpu_call_context(call) ? call->reason : MCA_COLL_GPU_HOST_BUFFERS;
        call->rc = mca_coll_gpu_below_serve(&route->below, call);
    }
    if (mca_coll_gpu_params.report && OMPI_SUCCESS == call->rc) {
        mca_coll_gpu_report_count(call);
    }
    return call->rc;
}
