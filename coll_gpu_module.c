/* A communicator's entry points. */
#include "coll_gpu.h"

#include "call/route.h"

typedef struct {
    mca_coll_base_module_t super;
    mca_coll_gpu_route_t route;
} mca_coll_gpu_module_t;

static mca_coll_gpu_route_t *route_of(mca_coll_base_module_t *module)
{
    return &((mca_coll_gpu_module_t *) module)->route;
}

static void construct(mca_coll_gpu_module_t *module)
{
    module->route = (mca_coll_gpu_route_t){0};
}

/* Not in the disable hook, which runs once for each entry point that a module owns, or never. */
static void destruct(mca_coll_gpu_module_t *module)
{
    mca_coll_gpu_across_free(module->route.across);
    mca_coll_gpu_local_free(module->route.local);
    mca_coll_gpu_below_close(&module->route.below);
}

static OBJ_CLASS_INSTANCE(mca_coll_gpu_module_t, mca_coll_base_module_t, construct, destruct);

static int allreduce(const void *send, void *receive, int count, ompi_datatype_t *type,
                     ompi_op_t *op, ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    mca_coll_gpu_route_t *route = route_of(module);
    mca_coll_gpu_call_t call;

    if (route->below.busy || mca_coll_gpu_route_bypass(route, count * type->super.size)) {
        return mca_coll_gpu_below_allreduce(&route->below, send, receive, count, type, op, comm);
    }
    mca_coll_gpu_describe_allreduce(&call, send, receive, count, type, op, comm);
    return mca_coll_gpu_route(route, &call);
}

static int allgatherv(const void *send, int send_count, ompi_datatype_t *send_type, void *receive,
                      const int *counts, const int *displacements, ompi_datatype_t *type,
                      ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    mca_coll_gpu_route_t *route = route_of(module);
    mca_coll_gpu_call_t call;

    if (route->below.busy) {
        return route->below.allgatherv(send, send_count, send_type, receive, counts, displacements,
                                       type, comm, route->below.modules[MCA_COLL_GPU_ALLGATHERV]);
    }
    mca_coll_gpu_describe_allgatherv(&call, send, send_count, send_type, receive, counts,
                                     displacements, type, comm);
    return mca_coll_gpu_route(route, &call);
}

static int enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    return mca_coll_gpu_below_open(&route_of(module)->below, comm);
}

mca_coll_base_module_t *mca_coll_gpu_comm_query(ompi_communicator_t *comm, int *priority)
{
    (void) comm;
    *priority = mca_coll_gpu_params.priority;

    mca_coll_gpu_module_t *module = *priority < 0 ? NULL : OBJ_NEW(mca_coll_gpu_module_t);
    if (NULL == module) {
        return NULL;
    }
    module->super.coll_module_enable = enable;
    module->super.coll_allreduce = allreduce;
    module->super.coll_allgatherv = allgatherv;
    return &module->super;
}
