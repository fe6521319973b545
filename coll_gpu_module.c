/* A communicator's entry points. */
#include "coll_gpu.h"

#include "call/reduce_local.h"
#include "call/route.h"

#include <string.h>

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
    memset(&module->route, 0, offsetof(mca_coll_gpu_route_t, below.table));
}

/* Not in the disable hook, which runs once for each entry point that a module owns, or never. */
static void destruct(mca_coll_gpu_module_t *module)
{
    mca_coll_gpu_channel_close(&module->route.channel);
}

static OBJ_CLASS_INSTANCE(mca_coll_gpu_module_t, mca_coll_base_module_t, construct, destruct);

#define LIST(...) __VA_ARGS__
/* Every field gets a value, since clearing the whole first would cost a host call 10 ns. */
#define ARGS(NAME, FORM, hints, ...)                                                               \
    (&(mca_coll_gpu_args_t){MCA_COLL_GPU_##NAME, MCA_COLL_GPU_##FORM, comm, .info = (hints),       \
                            __VA_ARGS__})

/* Defines a collective's three entry points from its parameters, and where they go in the args. */
#define ENTRIES(NAME, name, parameters, ...)                                                       \
    static int name(LIST parameters, ompi_communicator_t *comm, mca_coll_base_module_t *module)    \
    {                                                                                              \
        return mca_coll_gpu_route_blocking(route_of(module),                                       \
                                           ARGS(NAME, BLOCKING, NULL, __VA_ARGS__));               \
    }                                                                                              \
    static int i##name(LIST parameters, ompi_communicator_t *comm, ompi_request_t **request,       \
                       mca_coll_base_module_t *module)                                             \
    {                                                                                              \
        return mca_coll_gpu_route_request(route_of(module),                                        \
                                          ARGS(NAME, NONBLOCKING, NULL, __VA_ARGS__), request);    \
    }                                                                                              \
    static int name##_init(LIST parameters, ompi_communicator_t *comm, struct ompi_info_t *info,   \
                           ompi_request_t **request, mca_coll_base_module_t *module)               \
    {                                                                                              \
        return mca_coll_gpu_route_request(route_of(module),                                        \
                                          ARGS(NAME, PERSISTENT, info, __VA_ARGS__), request);     \
    }

#define REDUCES(counted)                                                                           \
    const void *send, void *receive, counted, ompi_datatype_t *type, ompi_op_t *op
#define SENDS                                                                                      \
    const void *send, mca_coll_gpu_count_t send_count, ompi_datatype_t *send_type, void *receive
#define COUNT mca_coll_gpu_count_t count
#define COUNTS mca_coll_gpu_counts_t counts

#define FIELDS(SEND, SEND_COUNT, SEND_TYPE, OP)                                                    \
    .send = (SEND), .send_count = (SEND_COUNT), .send_type = (SEND_TYPE), .receive = receive,      \
    .type = type, .op = (OP)
#define REDUCTION FIELDS(send, 0, NULL, op), .displacements = 0
#define GATHER FIELDS(send, send_count, send_type, NULL), .root = 0
#define BY_COUNT .count = count, .counts = 0
#define BY_COUNTS .count = 0, .counts = counts

ENTRIES(ALLREDUCE, allreduce, (REDUCES(COUNT)), REDUCTION, BY_COUNT, .root = 0)
ENTRIES(REDUCE_TO_ROOT, reduce, (REDUCES(COUNT), int root), REDUCTION, BY_COUNT, .root = root)
ENTRIES(REDUCE_SCATTER, reduce_scatter, (REDUCES(COUNTS)), REDUCTION, BY_COUNTS, .root = 0)
ENTRIES(REDUCE_SCATTER_BLOCK, reduce_scatter_block, (REDUCES(COUNT)), REDUCTION, BY_COUNT,
        .root = 0)
ENTRIES(ALLGATHER, allgather, (SENDS, COUNT, ompi_datatype_t *type), GATHER, BY_COUNT,
        .displacements = 0)
ENTRIES(ALLGATHERV, allgatherv,
        (SENDS, COUNTS, mca_coll_gpu_displacements_t displacements, ompi_datatype_t *type), GATHER,
        BY_COUNTS, .displacements = displacements)
ENTRIES(BROADCAST, bcast, (void *receive, COUNT, ompi_datatype_t *type, int root),
        FIELDS(MPI_IN_PLACE, 0, NULL, NULL), BY_COUNT, .displacements = 0, .root = root)

static int reduce_local(REDUCES(COUNT), mca_coll_base_module_t *module)
{
    ompi_communicator_t *comm = MPI_COMM_SELF;

    return mca_coll_gpu_reduce_local(
        &route_of(module)->below,
        ARGS(REDUCE_LOCAL, BLOCKING, NULL, REDUCTION, BY_COUNT, .root = 0));
}

/* Only over an entry point that is there, so that Open MPI still notices one that is missing. */
#define INSTALL(name)                                                                              \
    if (NULL != comm->c_coll->coll_##name) {                                                       \
        MCA_COLL_GPU_INSTALL(comm, module, name);                                                  \
    }
#define INSTALL_ALL(NAME, name) INSTALL(name) INSTALL(i##name) INSTALL(name##_init)

static int enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    mca_coll_gpu_route_open(route_of(module), comm);
    MCA_COLL_GPU_EACH_COLLECTIVE(INSTALL_ALL)
    INSTALL(reduce_local)
    return OMPI_SUCCESS;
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
    return &module->super;
}
