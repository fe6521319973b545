/* MPI_Neighbor_allgatherv: each rank sends all its neighbours the same block, of any size. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t
arguments(mca_coll_gpu_form_t form, const mca_coll_gpu_neighbourhood_t *neighbours,
          const void *send, mca_coll_gpu_count_t send_count, ompi_datatype_t *send_type,
          void *receive, mca_coll_gpu_counts_t receive_counts,
          mca_coll_gpu_displacements_t receive_displacements, ompi_datatype_t *receive_type,
          ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const mca_coll_gpu_neighbours_t *to = &neighbours->all_destinations,
                                    *from = &neighbours->sources;

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_neighbor_allgatherv_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = 0,
        .op = NULL,
        .bytes = MCA_COLL_GPU_UNKNOWN_BYTES,
        .send = mca_coll_gpu_towards(
            to, mca_coll_gpu_side(send, send_count, send_type, 0 != to->blocks)),
        .receive = mca_coll_gpu_towards(
            from,
            mca_coll_gpu_side_with_counts(receive, from->blocks, receive_counts,
                                          receive_displacements, receive_type, 0 != from->blocks)),
    };
}

static int mca_coll_gpu_neighbor_allgatherv(
    const void *send, mca_coll_gpu_count_t send_count, ompi_datatype_t *send_type, void *receive,
    mca_coll_gpu_counts_t receive_counts, mca_coll_gpu_displacements_t receive_displacements,
    ompi_datatype_t *receive_type, ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args = arguments(
        MCA_COLL_GPU_BLOCKING, mca_coll_gpu_neighbourhood_of(module, comm), send, send_count,
        send_type, receive, receive_counts, receive_displacements, receive_type, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_ineighbor_allgatherv(const void *send, mca_coll_gpu_count_t send_count,
                                             ompi_datatype_t *send_type, void *receive,
                                             mca_coll_gpu_counts_t receive_counts,
                                             mca_coll_gpu_displacements_t receive_displacements,
                                             ompi_datatype_t *receive_type,
                                             ompi_communicator_t *comm, ompi_request_t **request,
                                             mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args = arguments(
        MCA_COLL_GPU_NONBLOCKING, mca_coll_gpu_neighbourhood_of(module, comm), send, send_count,
        send_type, receive, receive_counts, receive_displacements, receive_type, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_neighbor_allgatherv_init(
    const void *send, mca_coll_gpu_count_t send_count, ompi_datatype_t *send_type, void *receive,
    mca_coll_gpu_counts_t receive_counts, mca_coll_gpu_displacements_t receive_displacements,
    ompi_datatype_t *receive_type, ompi_communicator_t *comm, struct ompi_info_t *info,
    ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args = arguments(
        MCA_COLL_GPU_PERSISTENT, mca_coll_gpu_neighbourhood_of(module, comm), send, send_count,
        send_type, receive, receive_counts, receive_displacements, receive_type, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, neighbor_allgatherv, args, request, args->send.base,
                                     args->send.count, args->send.type, args->receive.base,
                                     args->receive.counts, args->receive.displacements,
                                     args->receive.type);
}

mca_coll_gpu_collective_t mca_coll_gpu_neighbor_allgatherv_descriptor = {
    .mpi_name = "MPI_Neighbor_allgatherv",
    .entry_points =
        {MCA_COLL_GPU_ENTRY_POINT(neighbor_allgatherv, mca_coll_gpu_neighbor_allgatherv),
         MCA_COLL_GPU_ENTRY_POINT(ineighbor_allgatherv, mca_coll_gpu_ineighbor_allgatherv),
         MCA_COLL_GPU_ENTRY_POINT(neighbor_allgatherv_init, mca_coll_gpu_neighbor_allgatherv_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLTOALL,
    .is_neighbourhood = true,
    .size_unknown = true,
    .reads_output = true,
    .describe = mca_coll_gpu_describe_alltoall,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_HOST},
};
