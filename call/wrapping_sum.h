/*
 * Open MPI's vector code saturates sums of 8- and 16-bit integers, while its scalar code and our
 * kernels wrap. Which of them adds an element would depend on the size and the path of a call. So
 * such calls use a copy of MPI_SUM that always wraps, here and in the components below.
 */
#ifndef MCA_COLL_GPU_CALL_WRAPPING_SUM_H
#define MCA_COLL_GPU_CALL_WRAPPING_SUM_H

#include "base/compat.h"

extern ompi_op_t mca_coll_gpu_wrapping_sum;

/* Once, after Open MPI has set its operations up. */
void mca_coll_gpu_wrapping_sum_init(void);

/* The operation to use in place of the program's. */
static inline ompi_op_t *mca_coll_gpu_op_for(ompi_op_t *op, const ompi_datatype_t *type)
{
    return MPI_SUM == op && type->super.size <= 2 ? &mca_coll_gpu_wrapping_sum : op;
}

#endif
