/* Encodes a move for the strided kernels. */
#ifndef MCA_COLL_GPU_ALGORITHMS_STRIDED_H
#define MCA_COLL_GPU_ALGORITHMS_STRIDED_H

#include "algorithms/program_types.h"

/* For the open move, which has all its operands: adds their strides, and fills in its shape. */
void mca_coll_gpu_end_strided_move(mca_coll_gpu_program_t *program);

#endif
