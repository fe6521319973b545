/* MPI_Allgatherv: every rank gets each rank's share, of any length and at any place. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t
arguments(mca_coll_gpu_form_t form, const void *send, mca_coll_gpu_count_t send_count,
          ompi_datatype_t *send_type, void *receive, mca_coll_gpu_counts_t counts,
          mca_coll_gpu_displacements_t displacements, ompi_datatype_t *type,
          ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const int senders = mca_coll_gpu_senders(comm);

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_allgatherv_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = 0,
        .op = NULL,
        .bytes = mca_coll_gpu_sum_counts(counts, senders) * type->super.size,
        .send = mca_coll_gpu_side(send, send_count, send_type, MPI_IN_PLACE != send),
        .receive =
            mca_coll_gpu_side_with_counts(receive, senders, counts, displacements, type, true),
    };
}

static int mca_coll_gpu_allgatherv(const void *send, mca_coll_gpu_count_t send_count,
                                   ompi_datatype_t *send_type, void *receive,
                                   mca_coll_gpu_counts_t counts,
                                   mca_coll_gpu_displacements_t displacements,
                                   ompi_datatype_t *type, ompi_communicator_t *comm,
                                   mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args = arguments(MCA_COLL_GPU_BLOCKING, send, send_count, send_type,
                                               receive, counts, displacements, type, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_iallgatherv(const void *send, mca_coll_gpu_count_t send_count,
                                    ompi_datatype_t *send_type, void *receive,
                                    mca_coll_gpu_counts_t counts,
                                    mca_coll_gpu_displacements_t displacements,
                                    ompi_datatype_t *type, ompi_communicator_t *comm,
                                    ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, send_count, send_type, receive, counts,
                  displacements, type, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_allgatherv_init(const void *send, mca_coll_gpu_count_t send_count,
                                        ompi_datatype_t *send_type, void *receive,
                                        mca_coll_gpu_counts_t counts,
                                        mca_coll_gpu_displacements_t displacements,
                                        ompi_datatype_t *type, ompi_communicator_t *comm,
                                        struct ompi_info_t *info, ompi_request_t **request,
                                        mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args = arguments(MCA_COLL_GPU_PERSISTENT, send, send_count, send_type,
                                               receive, counts, displacements, type, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(
        table, allgatherv, args, request, args->send.base, args->send.count, args->send.type,
        args->receive.base, args->receive.counts, args->receive.displacements, args->receive.type);
}

mca_coll_gpu_collective_t mca_coll_gpu_allgatherv_descriptor = {
    .mpi_name = "MPI_Allgatherv",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(allgatherv, mca_coll_gpu_allgatherv),
                     MCA_COLL_GPU_ENTRY_POINT(iallgatherv, mca_coll_gpu_iallgatherv),
                     MCA_COLL_GPU_ENTRY_POINT(allgatherv_init, mca_coll_gpu_allgatherv_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLGATHER,
    .has_counts = true,
    .describe = mca_coll_gpu_describe_shares,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_BCAST},
};
