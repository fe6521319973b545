/* The direct kernel, for a call that has no tiles and is not on the program's stream. */
#include "kernels/direct.h"

const void *mca_coll_gpu_lean_direct_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, direct<true>, MCA_COLL_GPU_MAX_THREADS>();
}
