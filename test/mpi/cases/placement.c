/*
 * The runtime's state belongs to the program. Every case chooses its GPU after MPI_Init.
 */
#include "test/mpi/support/both.h"

#include <unistd.h>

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

static void linger(hipStream_t stream, hipError_t status, void *unused)
{
    (void) stream, (void) status, (void) unused;
    usleep(50000);
}

CASE(two_gpus, earlier_work_on_the_gpu_of_the_input_is_finished_too)
{
    int gpus = 1;
    if (own_gpu() >= 0) {
        GPU(hipGetDeviceCount(&gpus));
    }
    if (skip_unless(gpus > 1, "it needs two GPUs")) {
        return;
    }
    const int other = (own_gpu() + 1) % gpus;
    GPU(hipSetDevice(other));
    char *block = memory_allocate(DEVICE, 8 * KIB), *source = block + 4 * KIB;
    GPU(hipSetDevice(own_gpu()));

    for (int round = 0; round < 6; round++) {
        allreduce_t call = {.form = round < 3 ? NONBLOCKING : BLOCKING,
                            .count = 25,
                            .any_route = true,
                            .from.block = block,
                            .seed = round};
        allreduce_open(&call);
        allreduce_prepare(&call);
        GPU(hipSetDevice(other));
        memory_copy(DEVICE, source, call.send.data, call.send.bytes);
        GPU(hipMemsetAsync(call.send.data, 0, call.send.bytes, NULL));
        GPU(hipStreamAddCallback(NULL, linger, NULL, 0));
        GPU(hipMemcpyAsync(call.send.data, source, call.send.bytes, hipMemcpyDefault, NULL));
        GPU(hipSetDevice(own_gpu()));
        allreduce_call(&call);
        allreduce_verify(&call);
        allreduce_close(&call);
    }
    memory_free(DEVICE, block, 8 * KIB);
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
