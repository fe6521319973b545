/* MPI_Gather: the root gets a block of the same size from each rank. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t arguments(mca_coll_gpu_form_t form, const void *send,
                                            mca_coll_gpu_count_t send_count,
                                            ompi_datatype_t *send_type, void *receive,
                                            mca_coll_gpu_count_t receive_count,
                                            ompi_datatype_t *receive_type, int root,
                                            ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const int ranks = mca_coll_gpu_senders(comm);
    const bool is_root = mca_coll_gpu_is_root(comm, root);
    const bool sends = MPI_IN_PLACE != send && mca_coll_gpu_faces_root(comm, root);
    const size_t block = is_root ? receive_count * receive_type->super.size
                         : sends ? send_count * send_type->super.size
                                 : 0;

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_gather_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = root,
        .op = NULL,
        .bytes = ranks * block,
        .send = mca_coll_gpu_side(send, send_count, send_type, sends),
        .receive = mca_coll_gpu_side(receive, receive_count, receive_type, is_root),
    };
}

static int mca_coll_gpu_gather(const void *send, mca_coll_gpu_count_t send_count,
                               ompi_datatype_t *send_type, void *receive,
                               mca_coll_gpu_count_t receive_count, ompi_datatype_t *receive_type,
                               int root, ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, send, send_count, send_type, receive, receive_count,
                  receive_type, root, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_igather(const void *send, mca_coll_gpu_count_t send_count,
                                ompi_datatype_t *send_type, void *receive,
                                mca_coll_gpu_count_t receive_count, ompi_datatype_t *receive_type,
                                int root, ompi_communicator_t *comm, ompi_request_t **request,
                                mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, send_count, send_type, receive, receive_count,
                  receive_type, root, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_gather_init(const void *send, mca_coll_gpu_count_t send_count,
                                    ompi_datatype_t *send_type, void *receive,
                                    mca_coll_gpu_count_t receive_count,
                                    ompi_datatype_t *receive_type, int root,
                                    ompi_communicator_t *comm, struct ompi_info_t *info,
                                    ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, send, send_count, send_type, receive, receive_count,
                  receive_type, root, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, gather, args, request, args->send.base,
                                     args->send.count, args->send.type, args->receive.base,
                                     args->receive.count, args->receive.type, args->root);
}

mca_coll_gpu_collective_t mca_coll_gpu_gather_descriptor = {
    .mpi_name = "MPI_Gather",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(gather, mca_coll_gpu_gather),
                     MCA_COLL_GPU_ENTRY_POINT(igather, mca_coll_gpu_igather),
                     MCA_COLL_GPU_ENTRY_POINT(gather_init, mca_coll_gpu_gather_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLTOALL,
    .has_root = true,
    .to_root = true,
    .describe = mca_coll_gpu_describe_gather,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_HOST},
};
