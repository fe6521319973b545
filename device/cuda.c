/*
 * Pointers and contexts on CUDA. They go through the driver, and only through a copy that the
 * program has loaded and started, because any runtime call would start it.
 */
#include "device/runtime.h"

#if MCA_COLL_GPU_CUDA

#    include "base/numbers.h"

#    include <cuda.h>
#    include <dlfcn.h>
#    include <link.h>
#    include <stdatomic.h>
#    include <string.h>

enum {
    CACHED_ORDINALS = 64
};

static struct {
    __typeof__(cuCtxGetCurrent) *get_context;
    __typeof__(cuCtxSetCurrent) *set_context;
    __typeof__(cuDevicePrimaryCtxRetain) *retain_primary;
    __typeof__(cuPointerGetAttributes) *get_attributes;
    CUresult (*get_uuid)(CUuuid *, CUdevice);
} driver;

static atomic_bool loaded, started;

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void) size;
    *(unsigned long long *) loads = info->dlpi_adds;
    return 1;
}

/* dlopen searches the disk even for a library that it may not load, so look again only when the
 * process has loaded something. */
static bool find_driver(void)
{
    static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
    static atomic_ullong loads_seen;
    unsigned long long loads = 0;

    dl_iterate_phdr(count_loads, &loads);
    if (loads != loads_seen) {
        OPAL_THREAD_LOCK(&lock);
        void *library = loaded ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
        if (NULL != library) {
            driver.get_context = dlsym(library, "cuCtxGetCurrent");
            driver.set_context = dlsym(library, "cuCtxSetCurrent");
            driver.retain_primary = dlsym(library, "cuDevicePrimaryCtxRetain");
            driver.get_attributes = dlsym(library, "cuPointerGetAttributes");
            driver.get_uuid = dlsym(library, "cuDeviceGetUuid_v2");
            loaded = true;
        }
        loads_seen = loads;
        OPAL_THREAD_UNLOCK(&lock);
    }
    return loaded;
}

bool mca_coll_gpu_runtime_started(void)
{
    CUcontext context;

    if (!started && (loaded || find_driver()) && CUDA_SUCCESS == driver.get_context(&context)) {
        started = true;
    }
    return started;
}

/* Pools and virtual memory belong to a GPU but to no context. The runtime uses the primary one. */
static CUcontext primary_context(int ordinal)
{
    static _Atomic(CUcontext) primary[CACHED_ORDINALS];
    const bool cached = ordinal >= 0 && ordinal < CACHED_ORDINALS;
    CUcontext context = cached ? primary[ordinal] : NULL;

    if (NULL == context && CUDA_SUCCESS == driver.retain_primary(&context, ordinal) && cached) {
        primary[ordinal] = context;
    }
    return context;
}

void mca_coll_gpu_locate(const void *address, mca_coll_gpu_memory_t *memory)
{
    static CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_CONTEXT,     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    };
    unsigned type = 0, managed = 0;
    CUcontext context = NULL;
    int ordinal = -1;
    void *values[] = {&type,       &managed,      &context,     &ordinal,
                      &memory->id, &memory->base, &memory->size};

    *memory = (mca_coll_gpu_memory_t){0};
    if (CUDA_SUCCESS
            == driver.get_attributes(MCA_COLL_GPU_COUNT(attributes), attributes, values,
                                     (CUdeviceptr) address)
        && (CU_MEMORYTYPE_DEVICE == type || 0 != managed)) {
        memory->context = (uintptr_t) (NULL != context ? context : primary_context(ordinal));
    }
}

bool mca_coll_gpu_cpu_can_read(const mca_coll_gpu_memory_t *memory)
{
    (void) memory;
    return false;
}

mca_coll_gpu_context_guard_t mca_coll_gpu_push_context(mca_coll_gpu_context_t context)
{
    CUcontext previous = NULL;

    if (0 == context
        || (CUDA_SUCCESS == driver.get_context(&previous) && (uintptr_t) previous == context)) {
        return (mca_coll_gpu_context_guard_t){0};
    }
    const CUresult result = driver.set_context((CUcontext) context);
    if (CUDA_SUCCESS != result) {
        mca_coll_gpu_fail("making a context current: driver error %d", (int) result);
    }
    return (mca_coll_gpu_context_guard_t){(uintptr_t) previous, CUDA_SUCCESS == result,
                                          CUDA_SUCCESS != result};
}

void mca_coll_gpu_pop_context(mca_coll_gpu_context_guard_t guard)
{
    if (guard.switched) {
        driver.set_context((CUcontext) guard.previous);
    }
}

/* With no live context current, the runtime would create one. */
void mca_coll_gpu_unpin(void *host)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_CONTEXT;
    CUcontext context = NULL;
    void *value = &context;

    if (CUDA_SUCCESS == driver.get_attributes(1, &attribute, &value, (CUdeviceptr) host)
        && NULL != context) {
        const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context((uintptr_t) context);

        mca_coll_gpu_clear_error(cudaHostUnregister(host));
        mca_coll_gpu_pop_context(guard);
    }
}

hipError_t mca_coll_gpu_malloc_coherent(void **at, size_t bytes)
{
    return cudaMalloc(at, bytes);
}

void mca_coll_gpu_read_uuid(int ordinal, mca_coll_gpu_gpu_id_t *name)
{
    CUuuid uuid;

    if (NULL != driver.get_uuid && CUDA_SUCCESS == driver.get_uuid(&uuid, ordinal)) {
        memcpy(name->uuid, uuid.bytes, sizeof(name->uuid));
    }
}

#endif
