/*
 * The shortest host Allreduces of a hot communicator. They have to meet anyway, which costs as much
 * as the component below would, so their inputs go with the posts and nothing more is sent.
 */
#ifndef MCA_COLL_GPU_ENCLOSURE_H
#define MCA_COLL_GPU_ENCLOSURE_H

#include "call/stage.h"

#include <string.h>

/* The same on all ranks that make the same call with host buffers. */
static inline bool mca_coll_gpu_encloses(const mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_call_t *call = stage->call;

    return call->bytes <= MCA_COLL_GPU_INLINE_BYTES
           && MCA_COLL_GPU_ALLREDUCE == call->args.collective && !stage->post.on_device
           && stage->is_whole && stage->post.suits_host && ompi_op_is_intrinsic(call->args.op)
           && ompi_datatype_is_predefined(call->args.type);
}

static inline void mca_coll_gpu_enclose(const mca_coll_gpu_call_t *call,
                                        mca_coll_gpu_board_t *board)
{
    memcpy(mca_coll_gpu_next_inline_data(board), call->buffers[MCA_COLL_GPU_INPUT].first,
           call->bytes);
}

/* In rank order, as the kernels would. */
static inline void mca_coll_gpu_reduce_enclosures(const mca_coll_gpu_call_t *call,
                                                  const mca_coll_gpu_board_t *board)
{
    const mca_coll_gpu_args_t *args = &call->args;

    memcpy(args->receive, mca_coll_gpu_inline_data_of(board, 0), call->bytes);
    for (int rank = 1; rank < board->size; ++rank) {
        ompi_op_reduce(args->op, (void *) mca_coll_gpu_inline_data_of(board, rank), args->receive,
                       args->count, args->type);
    }
}

#endif
