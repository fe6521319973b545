/* MPI_Reduce_scatter: each rank gets a part of the reduction, as long as its count says. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t arguments(mca_coll_gpu_form_t form, const void *send,
                                            void *receive, mca_coll_gpu_counts_t counts,
                                            ompi_datatype_t *type, ompi_op_t *op,
                                            ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const size_t total = mca_coll_gpu_sum_counts(counts, ompi_comm_size(comm));

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_reduce_scatter_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = 0,
        .op = mca_coll_gpu_op_for(op, type),
        .bytes = total * type->super.size,
        .send = mca_coll_gpu_side(send, total, type, MPI_IN_PLACE != send),
        .receive =
            mca_coll_gpu_side_with_counts(receive, ompi_comm_size(comm), counts, 0, type, true),
    };
}

static int mca_coll_gpu_reduce_scatter(const void *send, void *receive,
                                       mca_coll_gpu_counts_t counts, ompi_datatype_t *type,
                                       ompi_op_t *op, ompi_communicator_t *comm,
                                       mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, send, receive, counts, type, op, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_ireduce_scatter(const void *send, void *receive,
                                        mca_coll_gpu_counts_t counts, ompi_datatype_t *type,
                                        ompi_op_t *op, ompi_communicator_t *comm,
                                        ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, receive, counts, type, op, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_reduce_scatter_init(const void *send, void *receive,
                                            mca_coll_gpu_counts_t counts, ompi_datatype_t *type,
                                            ompi_op_t *op, ompi_communicator_t *comm,
                                            struct ompi_info_t *info, ompi_request_t **request,
                                            mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, send, receive, counts, type, op, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static mca_coll_gpu_range_t part_for(const mca_coll_gpu_args_t *args, int rank)
{
    return (mca_coll_gpu_range_t){mca_coll_gpu_sum_counts(args->receive.counts, rank),
                                  MCA_COLL_GPU_COUNT_IN(args->receive.counts, rank)};
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, reduce_scatter, args, request, args->send.base,
                                     args->receive.base, args->receive.counts, args->receive.type,
                                     args->op);
}

mca_coll_gpu_collective_t mca_coll_gpu_reduce_scatter_descriptor = {
    .mpi_name = "MPI_Reduce_scatter",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(reduce_scatter, mca_coll_gpu_reduce_scatter),
                     MCA_COLL_GPU_ENTRY_POINT(ireduce_scatter, mca_coll_gpu_ireduce_scatter),
                     MCA_COLL_GPU_ENTRY_POINT(reduce_scatter_init,
                                              mca_coll_gpu_reduce_scatter_init)},
    .pattern = MCA_COLL_GPU_PATTERN_REDUCE_SCATTER,
    .has_counts = true,
    .describe = mca_coll_gpu_describe_vectors,
    .part_for = part_for,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_RING},
};
