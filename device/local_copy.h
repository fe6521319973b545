/* A copy or a reduction within one process, done by the direct kernel. */
#ifndef MCA_COLL_GPU_DEVICE_LOCAL_COPY_H
#define MCA_COLL_GPU_DEVICE_LOCAL_COPY_H

#include "base/numbers.h"
#include "kernels/kernels.h"

/* The same ranges of one or two inputs, into one or two outputs. */
typedef struct {
    const char *from[2];
    char *to[2];
    mca_coll_gpu_range_t ranges[2];
    mca_coll_gpu_reduction_t reduction;
} mca_coll_gpu_local_copy_t;

/* The kernel's arguments, with no signals. */
static inline mca_coll_gpu_direct_args_t
mca_coll_gpu_local_copy_args(const mca_coll_gpu_local_copy_t *copy)
{
    const mca_coll_gpu_shape_t shape = {.inputs = NULL != copy->from[1] ? 2 : 1,
                                        .outputs = NULL != copy->to[1] ? 2 : 1};
    mca_coll_gpu_direct_args_t args = {.reduction = copy->reduction};

    for (const mca_coll_gpu_range_t *range = copy->ranges; range < copy->ranges + 2; ++range) {
        uint64_t *move = &args.near[args.words];

        move[0] = range->bytes;
        args.words += MCA_COLL_GPU_MOVE_WORDS;
        for (int i = 0; i < shape.inputs + shape.outputs; ++i) {
            const char *first = i < shape.inputs ? copy->from[i] : copy->to[i - shape.inputs];

            args.near[args.words++] = (uintptr_t) first + range->at;
        }
        mca_coll_gpu_shape_move(move, shape, copy->reduction.extent);
    }
    return args;
}

#endif
