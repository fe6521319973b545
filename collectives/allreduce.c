/* MPI_Allreduce: every rank gets the reduction of all ranks' vectors. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t arguments(mca_coll_gpu_form_t form, const void *send,
                                            void *receive, mca_coll_gpu_count_t count,
                                            ompi_datatype_t *type, ompi_op_t *op,
                                            ompi_communicator_t *comm, struct ompi_info_t *info)
{
    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_allreduce_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = 0,
        .op = mca_coll_gpu_op_for(op, type),
        .bytes = count * type->super.size,
        .send = mca_coll_gpu_side(send, count, type, MPI_IN_PLACE != send),
        .receive = mca_coll_gpu_side(receive, count, type, true),
    };
}

static int mca_coll_gpu_allreduce(const void *send, void *receive, mca_coll_gpu_count_t count,
                                  ompi_datatype_t *type, ompi_op_t *op, ompi_communicator_t *comm,
                                  mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, send, receive, count, type, op, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_iallreduce(const void *send, void *receive, mca_coll_gpu_count_t count,
                                   ompi_datatype_t *type, ompi_op_t *op, ompi_communicator_t *comm,
                                   ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, receive, count, type, op, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_allreduce_init(const void *send, void *receive, mca_coll_gpu_count_t count,
                                       ompi_datatype_t *type, ompi_op_t *op,
                                       ompi_communicator_t *comm, struct ompi_info_t *info,
                                       ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, send, receive, count, type, op, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, allreduce, args, request, args->send.base,
                                     args->receive.base, args->receive.count, args->receive.type,
                                     args->op);
}

mca_coll_gpu_collective_t mca_coll_gpu_allreduce_descriptor = {
    .mpi_name = "MPI_Allreduce",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(allreduce, mca_coll_gpu_allreduce),
                     MCA_COLL_GPU_ENTRY_POINT(iallreduce, mca_coll_gpu_iallreduce),
                     MCA_COLL_GPU_ENTRY_POINT(allreduce_init, mca_coll_gpu_allreduce_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLREDUCE,
    .describe = mca_coll_gpu_describe_vectors,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_RING},
};
