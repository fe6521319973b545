#include "coll_gpu_bench.h"

#include "device/streaming.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if !MCA_COLL_GPU_CUDA
#    include <hsa/hsa_ext_amd.h>
#endif

typedef struct {
    float *host;
    const float *device;
    size_t bytes;
} read_t;

/* The component's own test, in device/hip.c, needs Open MPI's internals and gives no reason. */
static const char *obstacle(const float *buffer)
{
#if MCA_COLL_GPU_CUDA
    (void) buffer;
    return "CUDA does not map it for the CPU. This mode needs an AMD GPU with a large BAR";
#else
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};
    int device, large_bar;

    GPU(hipGetDevice(&device));
    GPU(hipDeviceGetAttribute(&large_bar, hipDeviceAttributeIsLargeBar, device));
    if (0 == large_bar) {
        return "the GPU has no large BAR. Enable Above 4G Decoding and Resizable BAR in the "
               "machine's firmware";
    }
    if (HSA_STATUS_SUCCESS != hsa_amd_pointer_info((void *) buffer, &info, NULL, NULL, NULL)
        || HSA_EXT_POINTER_TYPE_HSA != info.type || info.hostBaseAddress != info.agentBaseAddress) {
        return "ROCm does not map this kind of memory for the CPU. Try --memory device";
    }
    return NULL;
#endif
}

static double stream_batch(void *context, int calls)
{
    const read_t *read = context;
    double start = MPI_Wtime();

    for (int i = 0; i < calls; ++i) {
        mca_coll_gpu_stream_from(read->host, read->device, read->bytes);
    }
    return MPI_Wtime() - start;
}

static double copy_batch(void *context, int calls)
{
    const read_t *read = context;
    double start = MPI_Wtime();

    for (int i = 0; i < calls; ++i) {
        GPU(hipMemcpyAsync(read->host, read->device, read->bytes, hipMemcpyDeviceToHost,
                           job.stream));
        GPU(hipStreamSynchronize(job.stream));
    }
    return MPI_Wtime() - start;
}

/* Reads twice, with new contents in between, so that stale data shows. */
static bool time_read(batch_fn *batch, const char *name, float *device, size_t bytes,
                      double *seconds)
{
    problem_t problem = {.total = (int) (bytes / sizeof(float))};
    read_t read = {.device = device, .bytes = bytes};
    float *expected = job_malloc(bytes);
    bool right = true;

    GPU(hipHostMalloc((void **) &read.host, bytes, hipHostMallocDefault));
    for (unsigned seed = 0; seed < 2 && right; ++seed) {
        memory_fill(device, problem.total, problem_input, &problem, seed);
        problem_input(&problem, seed, 0, problem.total, expected);
        memset(read.host, 0xff, bytes);
        batch(&read, 1);
        right = 0 == memcmp(read.host, expected, bytes);
    }
    if (right) {
        *seconds = timing_measure(MPI_COMM_SELF, batch, &read).seconds;
    } else {
        fprintf(stderr, "coll_gpu_bench: the %s of %zu bytes is wrong, so it is not timed\n", name,
                bytes);
    }
    GPU(hipHostFree(read.host));
    free(expected);
    return right;
}

bool bar_measure(size_t bytes, bar_read_t *result)
{
    float *device = memory_allocate((int) (bytes / sizeof(float)));
    const char *reason = obstacle(device);

    if (NULL != reason) {
        fprintf(stderr, "coll_gpu_bench: the CPU cannot address the GPU's memory: %s.\n", reason);
    }
    bool timed = NULL == reason
                 && time_read(stream_batch, "streaming read", device, bytes, &result->streaming)
                 && time_read(copy_batch, "runtime's copy", device, bytes, &result->by_call);
    memory_free(device);
    return timed;
}
