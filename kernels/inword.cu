/* The in-word exchange, for a call that waits for it. */
#include "kernels/inword.h"

const void *mca_coll_gpu_inword_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, inword<false>, MCA_COLL_GPU_INWORD_THREADS>();
}
