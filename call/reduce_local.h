/* MPI_Reduce_local. It is no collective, so it uses nothing that other calls might hold. */
#ifndef MCA_COLL_GPU_REDUCE_LOCAL_H
#define MCA_COLL_GPU_REDUCE_LOCAL_H

#include "call/below.h"

int mca_coll_gpu_reduce_local(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args);

#endif
