/* The two layouts of buffers that most collectives have. */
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

void mca_coll_gpu_describe_shares(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                  mca_coll_gpu_buffer_t *output)
{
    const mca_coll_gpu_side_t *send = &args->send, *receive = &args->receive;

    mca_coll_gpu_buffer_of_blocks(output, receive->base, mca_coll_gpu_senders(args->comm),
                                  receive->count, receive->counts, receive->displacements,
                                  receive->type);
    if (mca_coll_gpu_in_place(args)) {
        mca_coll_gpu_buffer_block(input, output, ompi_comm_rank(args->comm));
    } else {
        mca_coll_gpu_buffer_of(input, send->base, send->count, send->type);
    }
}
