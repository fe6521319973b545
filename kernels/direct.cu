/* The direct kernel, for any call. */
#include "kernels/direct.h"

const void *mca_coll_gpu_direct_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, direct<false>, MCA_COLL_GPU_MAX_THREADS>();
}
