/* Copies or reductions within one process, done by the direct kernel. */
#ifndef MCA_COLL_GPU_DEVICE_LOCAL_COPY_H
#define MCA_COLL_GPU_DEVICE_LOCAL_COPY_H

#include "base/numbers.h"
#include "kernels/kernels.h"

/* Reduces its inputs in order into each of its outputs. Each list ends at its first NULL. */
typedef struct {
    size_t bytes;
    const char *from[3];
    char *to[2];
} mca_coll_gpu_local_move_t;

typedef struct {
    mca_coll_gpu_local_move_t moves[2];
    mca_coll_gpu_reduction_t reduction;
} mca_coll_gpu_local_copy_t;

/* The kernel's arguments, with no signals. */
static inline mca_coll_gpu_direct_args_t
mca_coll_gpu_local_copy_args(const mca_coll_gpu_local_copy_t *copy)
{
    mca_coll_gpu_direct_args_t args = {.reduction = copy->reduction};

    for (const mca_coll_gpu_local_move_t *move = copy->moves; move < copy->moves + 2; ++move) {
        uint64_t *words = &args.near[args.words];
        mca_coll_gpu_shape_t shape = {0};

        if (0 == move->bytes) {
            continue;
        }
        words[0] = move->bytes;
        args.words += MCA_COLL_GPU_MOVE_WORDS;
        while (shape.inputs < MCA_COLL_GPU_COUNT(move->from) && NULL != move->from[shape.inputs]) {
            args.near[args.words++] = (uintptr_t) move->from[shape.inputs++];
        }
        while (shape.outputs < MCA_COLL_GPU_COUNT(move->to) && NULL != move->to[shape.outputs]) {
            args.near[args.words++] = (uintptr_t) move->to[shape.outputs++];
        }
        mca_coll_gpu_shape_move(words, shape, copy->reduction.extent);
    }
    return args;
}

#endif
