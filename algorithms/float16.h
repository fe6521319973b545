/* 16-bit floating point on the CPU, with the same bits as from the kernels. */
#ifndef MCA_COLL_GPU_ALGORITHMS_FLOAT16_H
#define MCA_COLL_GPU_ALGORITHMS_FLOAT16_H

#include "kernels/kernels.h"

#include <stdbool.h>
#include <stddef.h>

static inline bool mca_coll_gpu_is_16_bit_float(mca_coll_gpu_reduction_t reduction)
{
    return MCA_COLL_GPU_FLOAT16 == reduction.element || MCA_COLL_GPU_BFLOAT16 == reduction.element;
}

/* Accumulates the inputs in float, in their order, and rounds once. */
void mca_coll_gpu_reduce_16_bit_floats(mca_coll_gpu_reduction_t reduction, uint16_t *output,
                                       const uint16_t *const *inputs, int input_count,
                                       size_t elements);

#endif
