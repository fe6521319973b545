/* The in-word exchange, on the program's stream. */
#include "kernels/inword.h"

const void *mca_coll_gpu_stream_inword_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, inword<true>, MCA_COLL_GPU_INWORD_THREADS>();
}
