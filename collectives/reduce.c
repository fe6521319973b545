/* MPI_Reduce: the root gets the reduction of all ranks' vectors. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t arguments(mca_coll_gpu_form_t form, const void *send,
                                            void *receive, mca_coll_gpu_count_t count,
                                            ompi_datatype_t *type, ompi_op_t *op, int root,
                                            ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const bool sends = MPI_IN_PLACE != send && mca_coll_gpu_faces_root(comm, root);

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_reduce_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = root,
        .op = mca_coll_gpu_op_for(op, type),
        .bytes = count * type->super.size,
        .send = mca_coll_gpu_side(send, count, type, sends),
        .receive = mca_coll_gpu_side(receive, count, type, mca_coll_gpu_is_root(comm, root)),
    };
}

static int mca_coll_gpu_reduce(const void *send, void *receive, mca_coll_gpu_count_t count,
                               ompi_datatype_t *type, ompi_op_t *op, int root,
                               ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, send, receive, count, type, op, root, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_ireduce(const void *send, void *receive, mca_coll_gpu_count_t count,
                                ompi_datatype_t *type, ompi_op_t *op, int root,
                                ompi_communicator_t *comm, ompi_request_t **request,
                                mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, receive, count, type, op, root, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_reduce_init(const void *send, void *receive, mca_coll_gpu_count_t count,
                                    ompi_datatype_t *type, ompi_op_t *op, int root,
                                    ompi_communicator_t *comm, struct ompi_info_t *info,
                                    ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, send, receive, count, type, op, root, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static mca_coll_gpu_range_t part_for(const mca_coll_gpu_args_t *args, int rank)
{
    return (mca_coll_gpu_range_t){0, rank == args->root ? args->receive.count : 0};
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, reduce, args, request, args->send.base,
                                     args->receive.base, args->receive.count, args->receive.type,
                                     args->op, args->root);
}

mca_coll_gpu_collective_t mca_coll_gpu_reduce_descriptor = {
    .mpi_name = "MPI_Reduce",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(reduce, mca_coll_gpu_reduce),
                     MCA_COLL_GPU_ENTRY_POINT(ireduce, mca_coll_gpu_ireduce),
                     MCA_COLL_GPU_ENTRY_POINT(reduce_init, mca_coll_gpu_reduce_init)},
    .pattern = MCA_COLL_GPU_PATTERN_REDUCE_SCATTER,
    .has_root = true,
    .describe = mca_coll_gpu_describe_vectors,
    .part_for = part_for,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_RING},
};
