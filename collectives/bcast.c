/* MPI_Bcast: an allgather in place, in which only the root has a share. */
#include "collectives/collectives.h"

static inline mca_coll_gpu_args_t arguments(mca_coll_gpu_form_t form, void *buffer,
                                            mca_coll_gpu_count_t count, ompi_datatype_t *type,
                                            int root, ompi_communicator_t *comm,
                                            struct ompi_info_t *info)
{
    const bool takes_part = mca_coll_gpu_is_root(comm, root) || mca_coll_gpu_faces_root(comm, root);

    return (mca_coll_gpu_args_t){
        &mca_coll_gpu_bcast_descriptor,
        form,
        .comm = comm,
        .info = info,
        .root = root,
        .op = NULL,
        .bytes = count * type->super.size,
        .send = mca_coll_gpu_side(MPI_IN_PLACE, 0, NULL, false),
        .receive = mca_coll_gpu_side(buffer, count, type, takes_part),
    };
}

static int mca_coll_gpu_bcast(void *buffer, mca_coll_gpu_count_t count, ompi_datatype_t *type,
                              int root, ompi_communicator_t *comm, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_BLOCKING, buffer, count, type, root, comm, NULL);

    return mca_coll_gpu_dispatch_blocking(module, &args);
}

static int mca_coll_gpu_ibcast(void *buffer, mca_coll_gpu_count_t count, ompi_datatype_t *type,
                               int root, ompi_communicator_t *comm, ompi_request_t **request,
                               mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_NONBLOCKING, buffer, count, type, root, comm, NULL);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static int mca_coll_gpu_bcast_init(void *buffer, mca_coll_gpu_count_t count, ompi_datatype_t *type,
                                   int root, ompi_communicator_t *comm, struct ompi_info_t *info,
                                   ompi_request_t **request, mca_coll_base_module_t *module)
{
    const mca_coll_gpu_args_t args =
        arguments(MCA_COLL_GPU_PERSISTENT, buffer, count, type, root, comm, info);

    return mca_coll_gpu_dispatch_request(module, &args, request);
}

static void describe(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                     mca_coll_gpu_buffer_t *output)
{
    const mca_coll_gpu_side_t *buffer = &args->receive;
    const bool is_root = mca_coll_gpu_is_root(args->comm, args->root);

    mca_coll_gpu_buffer_of(input, buffer->base, is_root ? buffer->count : 0, buffer->type);
    mca_coll_gpu_buffer_of(output, buffer->base, buffer->significant ? buffer->count : 0,
                           buffer->type);
    output->read_only = is_root;
    if (!OMPI_COMM_IS_INTER(args->comm)) {
        output->blocks = ompi_comm_size(args->comm);
        output->only = args->root;
    }
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    return MCA_COLL_GPU_CALL_IN_FORM(table, bcast, args, request, args->receive.base,
                                     args->receive.count, args->receive.type, args->root);
}

mca_coll_gpu_collective_t mca_coll_gpu_bcast_descriptor = {
    .mpi_name = "MPI_Bcast",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(bcast, mca_coll_gpu_bcast),
                     MCA_COLL_GPU_ENTRY_POINT(ibcast, mca_coll_gpu_ibcast),
                     MCA_COLL_GPU_ENTRY_POINT(bcast_init, mca_coll_gpu_bcast_init)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLGATHER,
    .has_root = true,
    .describe = describe,
    .call_below = call_below,
    .params = {.last_algorithm = MCA_COLL_GPU_BCAST},
};
