/* Work for the direct kernel within one process. */
#ifndef MCA_COLL_GPU_ERRAND_H
#define MCA_COLL_GPU_ERRAND_H

#include "base/numbers.h"
#include "kernels/kernels.h"

/* The same ranges of one or two inputs, into one or two outputs. */
typedef struct {
    const char *from[2];
    char *to[2];
    mca_coll_gpu_range_t ranges[2];
    mca_coll_gpu_reduction_t reduction;
} mca_coll_gpu_errand_t;

/* The kernel's arguments, with no signals. */
static inline mca_coll_gpu_direct_args_t
mca_coll_gpu_errand_args(const mca_coll_gpu_errand_t *errand)
{
    const mca_coll_gpu_shape_t shape = {.inputs = NULL != errand->from[1] ? 2 : 1,
                                        .outputs = NULL != errand->to[1] ? 2 : 1};
    mca_coll_gpu_direct_args_t args = {.reduction = errand->reduction};

    for (const mca_coll_gpu_range_t *range = errand->ranges; range < errand->ranges + 2; ++range) {
        uint64_t *move = &args.near[args.words];

        move[0] = range->bytes;
        args.words += MCA_COLL_GPU_MOVE_WORDS;
        for (int i = 0; i < shape.inputs + shape.outputs; ++i) {
            const char *first = i < shape.inputs ? errand->from[i] : errand->to[i - shape.inputs];

            args.near[args.words++] = (uintptr_t) first + range->at;
        }
        mca_coll_gpu_shape_move(move, shape, errand->reduction.extent);
    }
    return args;
}

#endif
