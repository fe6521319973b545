/* The layouts of buffers that several collectives share. */
#include "collectives/collectives.h"

void mca_coll_gpu_describe_vectors(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                   mca_coll_gpu_buffer_t *output)
{
    const mca_coll_gpu_side_t *send = &args->send, *receive = &args->receive;
    const size_t count = 0 != receive->counts
                             ? MCA_COLL_GPU_COUNT_IN(receive->counts, ompi_comm_rank(args->comm))
                             : receive->count;

    if (mca_coll_gpu_in_place(args)) {
        mca_coll_gpu_buffer_of(input, receive->base, send->count, receive->type);
    } else {
        mca_coll_gpu_buffer_of(input, send->base, send->significant ? send->count : 0, send->type);
    }
    mca_coll_gpu_buffer_of(output, receive->base, receive->significant ? count : 0, receive->type);
}

/* A block for each rank, or each neighbour. */
static void describe_blocks(const mca_coll_gpu_side_t *side, ompi_communicator_t *comm,
                            mca_coll_gpu_buffer_t *buffer)
{
    const mca_coll_gpu_neighbours_t *neighbours = side->neighbours;

    if (!side->significant) {
        mca_coll_gpu_buffer_of(buffer, side->base, 0, MPI_BYTE);
        return;
    }
    *buffer = (mca_coll_gpu_buffer_t){.base = side->base,
                                      .type = side->type,
                                      .blocks = NULL != neighbours ? neighbours->blocks
                                                                   : mca_coll_gpu_senders(comm),
                                      .displacements = side->displacements,
                                      .counts = side->counts,
                                      .types = side->types,
                                      .peers = NULL != neighbours ? neighbours->ranks : NULL,
                                      .count = side->count,
                                      .only = -1,
                                      .wide = side->wide};
    mca_coll_gpu_buffer_measure(buffer);
}

/* One block, which goes to the root or comes from it. */
static void describe_single(const mca_coll_gpu_side_t *side, mca_coll_gpu_buffer_t *buffer)
{
    mca_coll_gpu_buffer_of(buffer, side->base, side->significant ? side->count : 0,
                           side->significant ? side->type : MPI_BYTE);
}

static void assign_to_root(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *single)
{
    if (!OMPI_COMM_IS_INTER(args->comm)) {
        single->blocks = ompi_comm_size(args->comm);
        single->only = args->root;
    }
}

void mca_coll_gpu_describe_shares(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                  mca_coll_gpu_buffer_t *output)
{
    describe_blocks(&args->receive, args->comm, output);
    if (mca_coll_gpu_in_place(args)) {
        mca_coll_gpu_buffer_block(input, output, ompi_comm_rank(args->comm));
    } else {
        describe_single(&args->send, input);
    }
}

void mca_coll_gpu_describe_gather(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                  mca_coll_gpu_buffer_t *output)
{
    mca_coll_gpu_describe_shares(args, input, output);
    assign_to_root(args, input);
}

void mca_coll_gpu_describe_scatter(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                   mca_coll_gpu_buffer_t *output)
{
    describe_blocks(&args->send, args->comm, input);
    describe_single(&args->receive, output);
    assign_to_root(args, output);
}

void mca_coll_gpu_describe_alltoall(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                    mca_coll_gpu_buffer_t *output)
{
    describe_blocks(&args->receive, args->comm, output);
    describe_blocks(mca_coll_gpu_in_place(args) ? &args->receive : &args->send, args->comm, input);
}
