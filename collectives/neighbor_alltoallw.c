/* MPI_Neighbor_alltoallw: each rank sends each neighbour a block of any size, place and datatype.
 */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t arguments(
    mca_coll_gpu_form_t form, const mca_coll_gpu_neighbourhood_t *neighbours, const void *send,
    mca_coll_gpu_counts_t send_counts, mca_coll_gpu_wide_displacements_t send_displacements,
    ompi_datatype_t *const *send_types, void *receive, mca_coll_gpu_counts_t receive_counts,
    mca_coll_gpu_wide_displacements_t receive_displacements, ompi_datatype_t *const *receive_types,
    ompi_communicator_t *comm, struct ompi_info_t *info)
{
    const mca_coll_gpu_neighbours_t *to = &neighbours->destinations[form],
                                    *from = &neighbours->sources;

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_neighbor_alltoallw_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = 0,
        .op = NULL,
        .bytes = MCA_COLL_GPU_UNKNOWN_BYTES,
        .send = mca_coll_gpu_towards(
            to, mca_coll_gpu_side_with_types(send, to->blocks, send_counts,
                                             (mca_coll_gpu_displacements_t) send_displacements,
                                             send_types, true, 0 != to->blocks)),
        .receive = mca_coll_gpu_towards(
            from, mca_coll_gpu_side_with_types(receive, from->blocks, receive_counts,
                                               (mca_coll_gpu_displacements_t) receive_displacements,
                                               receive_types, true, 0 != from->blocks)),
    };
}

static int mca_coll_gpu_neighbor_alltoallw(const void *send, mca_coll_gpu_counts_t send_counts,
                                           mca_coll_gpu_wide_displacements_t send_displacements,
                                           ompi_datatype_t *const *send_types, void *receive,
                                           mca_coll_gpu_counts_t receive_counts,
                                           mca_coll_gpu_wide_displacements_t receive_displacements,
                                           ompi_datatype_t *const *receive_types,
                                           ompi_communicator_t *comm,
                                           mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, mca_coll_gpu_neighbourhood_of(module, comm), send,
                  send_counts, send_displacements, send_types, receive, receive_counts,
                  receive_displacements, receive_types, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_ineighbor_alltoallw(const void *send, mca_coll_gpu_counts_t send_counts,
                                            mca_coll_gpu_wide_displacements_t send_displacements,
                                            ompi_datatype_t *const *send_types, void *receive,
                                            mca_coll_gpu_counts_t receive_counts,
                                            mca_coll_gpu_wide_displacements_t receive_displacements,
                                            ompi_datatype_t *const *receive_types,
                                            ompi_communicator_t *comm, ompi_request_t **request,
                                            mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, mca_coll_gpu_neighbourhood_of(module, comm), send,
                  send_counts, send_displacements, send_types, receive, receive_counts,
                  receive_displacements, receive_types, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_neighbor_alltoallw_init(
    const void *send, mca_coll_gpu_counts_t send_counts,
    mca_coll_gpu_wide_displacements_t send_displacements, ompi_datatype_t *const *send_types,
    void *receive, mca_coll_gpu_counts_t receive_counts,
    mca_coll_gpu_wide_displacements_t receive_displacements, ompi_datatype_t *const *receive_types,
    ompi_communicator_t *comm, struct ompi_info_t *info, ompi_request_t **request,
    mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, mca_coll_gpu_neighbourhood_of(module, comm), send,
                  send_counts, send_displacements, send_types, receive, receive_counts,
                  receive_displacements, receive_types, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(
        table, neighbor_alltoallw, args, request, args->send.base, args->send.counts,
        (mca_coll_gpu_wide_displacements_t) args->send.displacements, args->send.types,
        args->receive.base, args->receive.counts,
        (mca_coll_gpu_wide_displacements_t) args->receive.displacements, args->receive.types);
}

mca_coll_gpu_collective_t mca_coll_gpu_neighbor_alltoallw_descriptor = {
    .mpi_name = "MPI_Neighbor_alltoallw",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(neighbor_alltoallw, mca_coll_gpu_neighbor_alltoallw),
                     MCA_COLL_GPU_ENTRY_POINT(ineighbor_alltoallw,
                                              mca_coll_gpu_ineighbor_alltoallw),
                     MCA_COLL_GPU_ENTRY_POINT(neighbor_alltoallw_init,
                                              mca_coll_gpu_neighbor_alltoallw_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLTOALL,
    .is_neighbourhood = true,
    .size_unknown = true,
    .reads_output = true,
    .describe = mca_coll_gpu_describe_alltoall,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_HOST},
};
