/* Blocking calls. They poll each step to its end, and drive Open MPI's progress meanwhile. */
#ifndef MCA_COLL_GPU_DISPATCH_BLOCKING_H
#define MCA_COLL_GPU_DISPATCH_BLOCKING_H

#include "call/call.h"

int mca_coll_gpu_dispatch_blocking(mca_coll_base_module_t *module, const mca_coll_gpu_args_t *args);

/* Finds whether a described call is exclusive. If it is not, this waits for the program's earlier
 * work on the GPU. */
void mca_coll_gpu_begin_blocking(mca_coll_gpu_call_t *call);

#endif
