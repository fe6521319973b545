/*
 * Pointers and contexts on CUDA. They go through the driver, and only through a copy that the
 * program has loaded and started, because any runtime call would start it.
 */
#include "device/runtime.h"

#if MCA_COLL_GPU_CUDA

#    include "base/numbers.h"
#    include "device/loads.h"

#    include <cuda.h>
#    include <dlfcn.h>
#    include <stdatomic.h>
#    include <string.h>

enum {
    CACHED_ORDINALS = 64
};

static struct {
    void *library;
    __typeof__(cuCtxGetCurrent) *get_context;
    __typeof__(cuCtxSetCurrent) *set_context;
    __typeof__(cuDevicePrimaryCtxRetain) *retain_primary;
    __typeof__(cuPointerGetAttributes) *get_attributes;
    __typeof__(cuCtxGetDevice) *get_device;
    __typeof__(cuThreadExchangeStreamCaptureMode) *exchange_capture_mode;

    /* Older drivers lack these. */
    CUresult (*record_context)(CUcontext, CUevent);
    CUresult (*get_uuid)(CUuuid *, CUdevice);
} driver;

static atomic_bool loaded, started;

/* dlopen searches the disk even for a library that it may not load, so look again only when the
 * process has loaded something. */
static bool find_driver(void)
{
    static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
    static atomic_ullong loads_seen;
    const unsigned long long loads = mca_coll_gpu_load_count();

    if (loads != loads_seen) {
        opal_mutex_lock(&lock);
        void *library = loaded ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
        if (NULL != library) {
            driver.library = library;
            driver.get_context = dlsym(library, "cuCtxGetCurrent");
            driver.set_context = dlsym(library, "cuCtxSetCurrent");
            driver.retain_primary = dlsym(library, "cuDevicePrimaryCtxRetain");
            driver.get_attributes = dlsym(library, "cuPointerGetAttributes");
            driver.get_device = dlsym(library, "cuCtxGetDevice");
            driver.exchange_capture_mode = dlsym(library, "cuThreadExchangeStreamCaptureMode");
            driver.record_context = dlsym(library, "cuCtxRecordEvent");
            driver.get_uuid = dlsym(library, "cuDeviceGetUuid_v2");
            loaded = true;
        }
        loads_seen = loads;
        opal_mutex_unlock(&lock);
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

mca_coll_gpu_context_t mca_coll_gpu_current_context(void)
{
    CUcontext context = NULL;

    driver.get_context(&context);
    return (uintptr_t) context;
}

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

/* Pools and virtual memory belong to a GPU but to no context. The program's work on them is in the
 * current context if that is on their GPU, and otherwise in the primary one, which the runtime
 * uses. */
static CUcontext context_for(int ordinal)
{
    CUcontext current = (CUcontext) mca_coll_gpu_current_context();
    CUdevice device;

    return NULL != current && CUDA_SUCCESS == driver.get_device(&device) && ordinal == device
               ? current
               : primary_context(ordinal);
}

/* The driver's range of virtual memory is all that was reserved, with its holes. */
static void find_piece(const void *address, mca_coll_gpu_memory_t *memory)
{
    static CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                               CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
                                               CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
    CUmemoryPool pool = NULL;
    char *base = NULL;
    size_t size = 0;
    void *values[] = {&pool, &base, &size};

    if (CUDA_SUCCESS
            == driver.get_attributes(MCA_COLL_GPU_COUNT(attributes), attributes, values,
                                     (CUdeviceptr) address)
        && NULL == pool && 0 != size) {
        memory->base = base;
        memory->size = size;
        memory->is_virtual = true;
    }
}

void mca_coll_gpu_locate(const void *address, mca_coll_gpu_memory_t *memory)
{
    static CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_CONTEXT,     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,  CU_POINTER_ATTRIBUTE_HOST_POINTER,
    };
    unsigned type = 0, managed = 0;
    CUcontext context = NULL;
    int ordinal = -1;
    void *for_cpu = NULL;
    void *values[] = {&type,       &managed,      &context,      &ordinal,
                      &memory->id, &memory->base, &memory->size, &for_cpu};

    *memory = (mca_coll_gpu_memory_t){0};
    const CUresult result = driver.get_attributes(MCA_COLL_GPU_COUNT(attributes), attributes,
                                                  values, (CUdeviceptr) address);

    /* Virtual memory can lie on the host, and yet be mapped only for GPUs. */
    const bool only_for_gpu = CU_MEMORYTYPE_HOST == type && NULL == context && NULL == for_cpu;

    if (CUDA_SUCCESS != result || (CU_MEMORYTYPE_DEVICE != type && 0 == managed && !only_for_gpu)) {
        *memory = (mca_coll_gpu_memory_t){0};
        return;
    }
    memory->managed = 0 != managed;
    if (NULL == context) {
        find_piece(address, memory);
        context = only_for_gpu ? (CUcontext) mca_coll_gpu_current_context() : NULL;
    }
    memory->context = (uintptr_t) (NULL != context ? context : context_for(MAX(ordinal, 0)));
}

bool mca_coll_gpu_buffer_id(const void *address, uint64_t *id)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *value = id;

    *id = 0;
    return CUDA_SUCCESS == driver.get_attributes(1, &attribute, &value, (CUdeviceptr) address)
           && 0 != *id;
}

bool mca_coll_gpu_cpu_can_read(const mca_coll_gpu_memory_t *memory)
{
    (void) memory;
    return false;
}

mca_coll_gpu_context_guard_t mca_coll_gpu_make_current(mca_coll_gpu_context_t context)
{
    const mca_coll_gpu_context_t previous = mca_coll_gpu_current_context();

    if (previous == context) {
        return (mca_coll_gpu_context_guard_t){0};
    }
    const CUresult result = driver.set_context((CUcontext) context);
    if (CUDA_SUCCESS != result) {
        mca_coll_gpu_fail("making a context current: driver error %d", (int) result);
    }
    return (mca_coll_gpu_context_guard_t){previous, .switched = CUDA_SUCCESS == result,
                                          .failed = CUDA_SUCCESS != result};
}

void mca_coll_gpu_restore_current(mca_coll_gpu_context_t previous)
{
    driver.set_context((CUcontext) previous);
}

void mca_coll_gpu_relax_captures(bool relaxed)
{
    static _Thread_local CUstreamCaptureMode other;

    other = relaxed ? CU_STREAM_CAPTURE_MODE_RELAXED : other;
    driver.exchange_capture_mode(&other);
}

bool mca_coll_gpu_can_record_all_streams(void)
{
    return NULL != driver.record_context;
}

/* An event that was never recorded counts as passed. */
hipError_t mca_coll_gpu_record_all_streams(hipEvent_t event)
{
    return mca_coll_gpu_can_record_all_streams() ? (hipError_t) driver.record_context(
               (CUcontext) mca_coll_gpu_current_context(), event)
                                                 : cudaDeviceSynchronize();
}

/* With no live context current, the runtime would create one. */
void mca_coll_gpu_unregister(void *host)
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

bool mca_coll_gpu_is_under_mps(int ordinal)
{
    const enum cudaDeviceAttr mps_enabled = 133; /* CUDA has it from 12.3 */
    int enabled = 0;

    mca_coll_gpu_clear_error(cudaDeviceGetAttribute(&enabled, mps_enabled, ordinal));
    return 0 != enabled;
}

void *mca_coll_gpu_driver_function(const char *name)
{
    return dlsym(driver.library, name);
}

#endif
