/* MPI_Alltoall: each rank sends each rank a block of the same size. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t
arguments(mca_coll_gpu_form_t form, const void *send, mca_coll_gpu_count_t send_count,
          ompi_datatype_t *send_type, void *receive, mca_coll_gpu_count_t receive_count,
          ompi_datatype_t *receive_type, ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const int ranks = mca_coll_gpu_senders(comm);

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_alltoall_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = 0,
        .op = NULL,
        .bytes = ranks * (receive_count * receive_type->super.size),
        .send = mca_coll_gpu_side(send, send_count, send_type, MPI_IN_PLACE != send),
        .receive = mca_coll_gpu_side(receive, receive_count, receive_type, true),
    };
}

static int mca_coll_gpu_alltoall(const void *send, mca_coll_gpu_count_t send_count,
                                 ompi_datatype_t *send_type, void *receive,
                                 mca_coll_gpu_count_t receive_count, ompi_datatype_t *receive_type,
                                 ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args = arguments(MCA_COLL_GPU_BLOCKING, send, send_count, send_type,
                                               receive, receive_count, receive_type, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_ialltoall(const void *send, mca_coll_gpu_count_t send_count,
                                  ompi_datatype_t *send_type, void *receive,
                                  mca_coll_gpu_count_t receive_count, ompi_datatype_t *receive_type,
                                  ompi_communicator_t *comm, ompi_request_t **request,
                                  mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, send, send_count, send_type, receive, receive_count,
                  receive_type, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_alltoall_init(const void *send, mca_coll_gpu_count_t send_count,
                                      ompi_datatype_t *send_type, void *receive,
                                      mca_coll_gpu_count_t receive_count,
                                      ompi_datatype_t *receive_type, ompi_communicator_t *comm,
                                      struct ompi_info_t *info, ompi_request_t **request,
                                      mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args = arguments(MCA_COLL_GPU_PERSISTENT, send, send_count, send_type,
                                               receive, receive_count, receive_type, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, alltoall, args, request, args->send.base,
                                     args->send.count, args->send.type, args->receive.base,
                                     args->receive.count, args->receive.type);
}

mca_coll_gpu_collective_t mca_coll_gpu_alltoall_descriptor = {
    .mpi_name = "MPI_Alltoall",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(alltoall, mca_coll_gpu_alltoall),
                     MCA_COLL_GPU_ENTRY_POINT(ialltoall, mca_coll_gpu_ialltoall),
                     MCA_COLL_GPU_ENTRY_POINT(alltoall_init, mca_coll_gpu_alltoall_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLTOALL,
    .describe = mca_coll_gpu_describe_alltoall,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_HOST},
};
