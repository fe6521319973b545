/* Describes a datatype to the kernels as strides. */
#ifndef MCA_COLL_GPU_DEVICE_STRIDES_H
#define MCA_COLL_GPU_DEVICE_STRIDES_H

#include "base/compat.h"
#include "kernels/kernels.h"

/* Returns false unless the type's runs are of one length, and lie at positive strides in few enough
 * dimensions, from its true lower bound on. The answer is kept with the type, as an attribute. */
bool mca_coll_gpu_strides_of(ompi_datatype_t *type, mca_coll_gpu_strides_t *strides);

#endif
