/* MPI_Gatherv: the root gets a block from each rank, of any size and at any place. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t
arguments(mca_coll_gpu_form_t form, const void *send, mca_coll_gpu_count_t send_count,
          ompi_datatype_t *send_type, void *receive, mca_coll_gpu_counts_t receive_counts,
          mca_coll_gpu_displacements_t receive_displacements, ompi_datatype_t *receive_type,
          int root, ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const int ranks = mca_coll_gpu_senders(comm);
    const bool is_root = mca_coll_gpu_is_root(comm, root);
    const bool sends = MPI_IN_PLACE != send && mca_coll_gpu_faces_root(comm, root);

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_gatherv_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = root,
        .op = NULL,
        .bytes = MCA_COLL_GPU_UNKNOWN_BYTES,
        .send = mca_coll_gpu_side(send, send_count, send_type, sends),
        .receive = mca_coll_gpu_side_with_counts(receive, ranks, receive_counts,
                                                 receive_displacements, receive_type, is_root),
    };
}

static int mca_coll_gpu_gatherv(const void *send, mca_coll_gpu_count_t send_count,
                                ompi_datatype_t *send_type, void *receive,
                                mca_coll_gpu_counts_t receive_counts,
                                mca_coll_gpu_displacements_t receive_displacements,
                                ompi_datatype_t *receive_type, int root, ompi_communicator_t *comm,
                                mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, send, send_count, send_type, receive, receive_counts,
                  receive_displacements, receive_type, root, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_igatherv(const void *send, mca_coll_gpu_count_t send_count,
                                 ompi_datatype_t *send_type, void *receive,
                                 mca_coll_gpu_counts_t receive_counts,
                                 mca_coll_gpu_displacements_t receive_displacements,
                                 ompi_datatype_t *receive_type, int root, ompi_communicator_t *comm,
                                 ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, send_count, send_type, receive, receive_counts,
                  receive_displacements, receive_type, root, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_gatherv_init(const void *send, mca_coll_gpu_count_t send_count,
                                     ompi_datatype_t *send_type, void *receive,
                                     mca_coll_gpu_counts_t receive_counts,
                                     mca_coll_gpu_displacements_t receive_displacements,
                                     ompi_datatype_t *receive_type, int root,
                                     ompi_communicator_t *comm, struct ompi_info_t *info,
                                     ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, send, send_count, send_type, receive, receive_counts,
                  receive_displacements, receive_type, root, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, gatherv, args, request, args->send.base,
                                     args->send.count, args->send.type, args->receive.base,
                                     args->receive.counts, args->receive.displacements,
                                     args->receive.type, args->root);
}

mca_coll_gpu_collective_t mca_coll_gpu_gatherv_descriptor = {
    .mpi_name = "MPI_Gatherv",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(gatherv, mca_coll_gpu_gatherv),
                     MCA_COLL_GPU_ENTRY_POINT(igatherv, mca_coll_gpu_igatherv),
                     MCA_COLL_GPU_ENTRY_POINT(gatherv_init, mca_coll_gpu_gatherv_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLTOALL,
    .has_root = true,
    .to_root = true,
    .size_unknown = true,
    .reads_output = true,
    .describe = mca_coll_gpu_describe_gather,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_HOST},
};
