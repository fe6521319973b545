/*
 * The shortest host Allreduces of a hot communicator. Its ranks must meet in every call, which
 * costs as much as the whole call would below. So they put their inputs beside their posts, and
 * each reduces them itself.
 */
#ifndef MCA_COLL_GPU_INTRANODE_INLINE_DATA_H
#define MCA_COLL_GPU_INTRANODE_INLINE_DATA_H

#include "intranode/stage.h"

#include <string.h>

/* The same on all ranks that make the same call with host buffers. */
static inline bool mca_coll_gpu_fits_inline(const mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_call_t *call = stage->call;

    return call->args.bytes <= MCA_COLL_GPU_INLINE_BYTES
           && MCA_COLL_GPU_PATTERN_ALLREDUCE == stage->task.pattern
           && !mca_coll_gpu_has_flag(&stage->post, MCA_COLL_GPU_ON_DEVICE) && stage->is_whole
           && !call->stream.enqueues && mca_coll_gpu_has_flag(&stage->post, MCA_COLL_GPU_SUITS_HOST)
           && ompi_op_is_intrinsic(call->args.op)
           && ompi_datatype_is_predefined(call->args.receive.type);
}

static inline void mca_coll_gpu_post_inline(const mca_coll_gpu_call_t *call,
                                            mca_coll_gpu_board_t *board)
{
    memcpy(mca_coll_gpu_next_inline_data(board), call->buffers[MCA_COLL_GPU_INPUT].first,
           call->args.bytes);
}

/* In rank order, as the kernels would. */
static inline void mca_coll_gpu_reduce_inline(const mca_coll_gpu_call_t *call,
                                              const mca_coll_gpu_board_t *board)
{
    const mca_coll_gpu_args_t *args = &call->args;

    memcpy(args->receive.base, mca_coll_gpu_inline_data_of(board, 0), call->args.bytes);
    for (int rank = 1; rank < board->size; ++rank) {
        ompi_op_reduce(args->op, (void *) mca_coll_gpu_inline_data_of(board, rank),
                       args->receive.base, args->receive.count, args->receive.type);
    }
}

#endif
