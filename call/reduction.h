/* MPI's predefined types and operations, as the kernels know them. */
#ifndef MCA_COLL_GPU_REDUCTION_H
#define MCA_COLL_GPU_REDUCTION_H

#include "base/compat.h"
#include "kernels/kernels.h"

/* Once, after Open MPI has set its datatypes up. */
void mca_coll_gpu_reductions_init(void);

/* Its operation is NONE if no kernel can do it. */
mca_coll_gpu_reduction_t mca_coll_gpu_reduction_of(ompi_op_t *op, const ompi_datatype_t *type);

#endif
