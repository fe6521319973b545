/*
 * The runtime's state belongs to the program. Every case chooses its GPU after MPI_Init.
 */
#include "test/mpi/support/both.h"

CASE(other_gpu, another_gpu_may_be_current_and_stays_so)
{
    int gpus = 0, current;
    if (own_gpu() >= 0) {
        GPU(hipGetDeviceCount(&gpus));
    }
    if (skip_unless(gpus > 1, "it needs two GPUs")) {
        return;
    }
    const int counts[] = {25, long_count()}, other = own_gpu() + 1 == gpus ? 0 : own_gpu() + 1;
    for (int i = 0; i < LENGTH(counts); i++) {
        allreduce_t call = {.count = counts[i]};
        allreduce_open(&call);
        for (int round = 0; round < 2; round++) {
            allreduce_prepare(&call);
            GPU(hipSetDevice(other));
            allreduce_call(&call);
            GPU(hipGetDevice(&current));
            check(current == other, "the call changed the device from %d to %d", other, current);
            GPU(hipSetDevice(own_gpu()));
            allreduce_verify(&call);
        }
        allreduce_close(&call);
    }
}

/* Asking about a host pointer and exporting pool memory both fail inside the runtime. */
CASE(placement, no_error_is_left_in_the_runtime)
{
    if (skip_unless(own_gpu() >= 0, "it needs a GPU")) {
        return;
    }
    for (memory_t memory = 0; memory < MEMORY_KINDS; memory++) {
        allreduce_t call = {.count = long_count(), .in_place = true, .to.memory = memory};
        allreduce_open(&call);
        for (int round = 0; round < 2; round++) {
            allreduce_prepare(&call);
            allreduce_call(&call);
            hipError_t error = hipGetLastError();
            check(hipSuccess == error, "%s memory left '%s'", memory_names[memory],
                  hipGetErrorString(error));
        }
        allreduce_close(&call);
    }
}
