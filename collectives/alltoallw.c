/* MPI_Alltoallw: each rank sends each rank a block of any size, place and datatype. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t
arguments(mca_coll_gpu_form_t form, const void *send, mca_coll_gpu_counts_t send_counts,
          mca_coll_gpu_displacements_t send_displacements, ompi_datatype_t *const *send_types,
          void *receive, mca_coll_gpu_counts_t receive_counts,
          mca_coll_gpu_displacements_t receive_displacements, ompi_datatype_t *const *receive_types,
          ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const int ranks = mca_coll_gpu_senders(comm);

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_alltoallw_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = 0,
        .op = NULL,
        .bytes = MCA_COLL_GPU_UNKNOWN_BYTES,
        .send = mca_coll_gpu_side_with_types(send, ranks, send_counts, send_displacements,
                                             send_types, false, MPI_IN_PLACE != send),
        .receive = mca_coll_gpu_side_with_types(receive, ranks, receive_counts,
                                                receive_displacements, receive_types, false, true),
    };
}

static int mca_coll_gpu_alltoallw(const void *send, mca_coll_gpu_counts_t send_counts,
                                  mca_coll_gpu_displacements_t send_displacements,
                                  ompi_datatype_t *const *send_types, void *receive,
                                  mca_coll_gpu_counts_t receive_counts,
                                  mca_coll_gpu_displacements_t receive_displacements,
                                  ompi_datatype_t *const *receive_types, ompi_communicator_t *comm,
                                  mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, send, send_counts, send_displacements, send_types, receive,
                  receive_counts, receive_displacements, receive_types, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_ialltoallw(const void *send, mca_coll_gpu_counts_t send_counts,
                                   mca_coll_gpu_displacements_t send_displacements,
                                   ompi_datatype_t *const *send_types, void *receive,
                                   mca_coll_gpu_counts_t receive_counts,
                                   mca_coll_gpu_displacements_t receive_displacements,
                                   ompi_datatype_t *const *receive_types, ompi_communicator_t *comm,
                                   ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, send_counts, send_displacements, send_types,
                  receive, receive_counts, receive_displacements, receive_types, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_alltoallw_init(const void *send, mca_coll_gpu_counts_t send_counts,
                                       mca_coll_gpu_displacements_t send_displacements,
                                       ompi_datatype_t *const *send_types, void *receive,
                                       mca_coll_gpu_counts_t receive_counts,
                                       mca_coll_gpu_displacements_t receive_displacements,
                                       ompi_datatype_t *const *receive_types,
                                       ompi_communicator_t *comm, struct ompi_info_t *info,
                                       ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, send, send_counts, send_displacements, send_types,
                  receive, receive_counts, receive_displacements, receive_types, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, alltoallw, args, request, args->send.base,
                                     args->send.counts, args->send.displacements, args->send.types,
                                     args->receive.base, args->receive.counts,
                                     args->receive.displacements, args->receive.types);
}

mca_coll_gpu_collective_t mca_coll_gpu_alltoallw_descriptor = {
    .mpi_name = "MPI_Alltoallw",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(alltoallw, mca_coll_gpu_alltoallw),
                     MCA_COLL_GPU_ENTRY_POINT(ialltoallw, mca_coll_gpu_ialltoallw),
                     MCA_COLL_GPU_ENTRY_POINT(alltoallw_init, mca_coll_gpu_alltoallw_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLTOALL,
    .size_unknown = true,
    .reads_output = true,
    .describe = mca_coll_gpu_describe_alltoall,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_HOST},
};
