#if !MCA_COLL_GPU_CUDA
#    include <hip/hip_runtime.h>
#endif

#include "kernels.h"

static __global__ void waiting_fill(int *flags, int *data, int count, int value)
{
    volatile int *seen = flags;

    seen[1] = 1;
    while (0 == seen[0]) {
    }
    for (int i = 0; i < count; ++i) {
        data[i] = value;
    }
}

void launch_waiting_fill(hipStream_t stream, int *flags, int *data, int count, int value)
{
    hipLaunchKernelGGL(waiting_fill, 1, 1, 0, stream, flags, data, count, value);
}
