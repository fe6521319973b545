#include "memory.h"

#include <stdlib.h>
#include <string.h>

const char *const memory_names[] = {"device", "pool", "virtual", "managed", "pinned", "host"};

void require_success(hipError_t error, const char *call)
{
    if (hipSuccess != error) {
        bail_out(call, hipGetErrorString(error));
    }
}

static int choose_gpu(void)
{
    int count = 0;
    if (job.host_only) {
        return -1;
    }
    if (hipSuccess != hipGetDeviceCount(&count) || 0 == count) {
        /* A job that quietly ran on the host would pass without testing anything. */
        if (NULL == getenv("COLL_GPU_TEST_NO_GPU")) {
            bail_out("no GPU", "set COLL_GPU_TEST_NO_GPU if that is intended, or pass --host");
        }
        return -1;
    }
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    int gpu = NULL == local_rank ? 0 : (int) strtol(local_rank, NULL, 10) % count;
    GPU(hipSetDevice(gpu));
    return gpu;
}

int own_gpu(void)
{
    static _Thread_local bool chosen;
    static _Thread_local int gpu;
    if (!chosen) {
        gpu = choose_gpu();
        chosen = true;
    }
    return gpu;
}

memory_t memory_available(memory_t kind)
{
    return HOST == kind || own_gpu() < 0 ? HOST : kind;
}

char *memory_allocate(memory_t kind, size_t bytes)
{
    void *base = NULL;
    switch (kind) {
    case DEVICE:
        GPU(hipMalloc(&base, bytes));
        break;
    case POOL:
        GPU(hipMallocAsync(&base, bytes, NULL));
        GPU(hipStreamSynchronize(NULL));
        break;
    case VIRTUAL:
        return virtual_allocate(bytes);
    case MANAGED:
        GPU(hipMallocManaged(&base, bytes, hipMemAttachGlobal));
        break;
    case PINNED:
        GPU(hipHostMalloc(&base, bytes, hipHostMallocDefault));
        break;
    default:
        return allocate(bytes);
    }
    return base;
}

void memory_free(memory_t kind, char *base, size_t bytes)
{
    switch (kind) {
    case DEVICE:
    case MANAGED:
        GPU(hipFree(base));
        break;
    case POOL:
        GPU(hipFreeAsync(base, NULL));
        GPU(hipStreamSynchronize(NULL));
        break;
    case VIRTUAL:
        virtual_free(base, bytes);
        break;
    case PINNED:
        GPU(hipHostFree(base));
        break;
    default:
        free(base);
    }
}

void memory_copy(memory_t kind, void *to, const void *from, size_t bytes)
{
    if (HOST == kind || PINNED == kind) {
        memcpy(to, from, bytes);
        return;
    }
    GPU(hipMemcpy(to, from, bytes, hipMemcpyDefault));
    GPU(hipStreamSynchronize(NULL));
}
