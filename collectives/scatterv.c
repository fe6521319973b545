/* MPI_Scatterv: the root sends each rank a block of any size, from any place. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t
arguments(mca_coll_gpu_form_t form, const void *send, mca_coll_gpu_counts_t send_counts,
          mca_coll_gpu_displacements_t send_displacements, ompi_datatype_t *send_type,
          void *receive, mca_coll_gpu_count_t receive_count, ompi_datatype_t *receive_type,
          int root, ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const int ranks = mca_coll_gpu_senders(comm);
    const bool is_root = mca_coll_gpu_is_root(comm, root);
    const bool receives = MPI_IN_PLACE != receive && mca_coll_gpu_faces_root(comm, root);

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_scatterv_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = root,
        .op = NULL,
        .bytes = MCA_COLL_GPU_UNKNOWN_BYTES,
        .send = mca_coll_gpu_side_with_counts(send, ranks, send_counts, send_displacements,
                                              send_type, is_root),
        .receive = mca_coll_gpu_side(receive, receive_count, receive_type, receives),
    };
}

static int mca_coll_gpu_scatterv(const void *send, mca_coll_gpu_counts_t send_counts,
                                 mca_coll_gpu_displacements_t send_displacements,
                                 ompi_datatype_t *send_type, void *receive,
                                 mca_coll_gpu_count_t receive_count, ompi_datatype_t *receive_type,
                                 int root, ompi_communicator_t *comm,
                                 mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, send, send_counts, send_displacements, send_type, receive,
                  receive_count, receive_type, root, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_iscatterv(const void *send, mca_coll_gpu_counts_t send_counts,
                                  mca_coll_gpu_displacements_t send_displacements,
                                  ompi_datatype_t *send_type, void *receive,
                                  mca_coll_gpu_count_t receive_count, ompi_datatype_t *receive_type,
                                  int root, ompi_communicator_t *comm, ompi_request_t **request,
                                  mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, send_counts, send_displacements, send_type,
                  receive, receive_count, receive_type, root, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_scatterv_init(const void *send, mca_coll_gpu_counts_t send_counts,
                                      mca_coll_gpu_displacements_t send_displacements,
                                      ompi_datatype_t *send_type, void *receive,
                                      mca_coll_gpu_count_t receive_count,
                                      ompi_datatype_t *receive_type, int root,
                                      ompi_communicator_t *comm, struct ompi_info_t *info,
                                      ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, send, send_counts, send_displacements, send_type,
                  receive, receive_count, receive_type, root, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, scatterv, args, request, args->send.base,
                                     args->send.counts, args->send.displacements, args->send.type,
                                     args->receive.base, args->receive.count, args->receive.type,
                                     args->root);
}

mca_coll_gpu_collective_t mca_coll_gpu_scatterv_descriptor = {
    .mpi_name = "MPI_Scatterv",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(scatterv, mca_coll_gpu_scatterv),
                     MCA_COLL_GPU_ENTRY_POINT(iscatterv, mca_coll_gpu_iscatterv),
                     MCA_COLL_GPU_ENTRY_POINT(scatterv_init, mca_coll_gpu_scatterv_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLTOALL,
    .has_root = true,
    .size_unknown = true,
    .reads_output = true,
    .describe = mca_coll_gpu_describe_scatter,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_HOST},
};
