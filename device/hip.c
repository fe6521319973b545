/* Pointers and devices on ROCm. A context is a device's ordinal plus one. */
#include "device/runtime.h"

#if !MCA_COLL_GPU_CUDA

#    include "base/numbers.h"
#    include "device/hip_copies.h"

#    include <dlfcn.h>
#    include <hsa/hsa_ext_amd.h>
#    include <stdatomic.h>
#    include <stdio.h>
#    include <string.h>
#    include <unistd.h>

enum {
    MAX_ORDINALS = 64
};

/* Nearly any HIP call starts the runtime, but HSA, beneath it, only answers. */
bool mca_coll_gpu_runtime_started(void)
{
    static atomic_bool started;
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};

    if (!started
        && HSA_STATUS_ERROR_NOT_INITIALIZED
               != hsa_amd_pointer_info(&info, &info, NULL, NULL, NULL)) {
        started = true;
    }
    if (!started) {
        mca_coll_gpu_warn_of_other_runtime();
    }
    return started;
}

static bool is_on_device(const hipPointerAttribute_t *attributes)
{
#    if HIP_VERSION_MAJOR >= 6
    return hipMemoryTypeDevice == attributes->type || 0 != attributes->isManaged;
#    else
    return hipMemoryTypeDevice == attributes->memoryType || 0 != attributes->isManaged;
#    endif
}

/* -1 if the runtime fails to say. */
static int current_device(void)
{
    int ordinal;

    return OMPI_SUCCESS == mca_coll_gpu_checked(hipGetDevice(&ordinal), "reading the device")
               ? ordinal
               : -1;
}

mca_coll_gpu_context_t mca_coll_gpu_current_context(void)
{
    return current_device() + 1;
}

/* HIP describes all memory that it did not allocate but can reach as one allocation of device 0,
 * which has this size. That is HSA's memory, such as OpenMP's, and with XNACK before 5.7 any. */
static const size_t foreign_size = SIZE_MAX;

static mca_coll_gpu_memory_t unknown_memory(void)
{
    return (mca_coll_gpu_memory_t){.context = mca_coll_gpu_current_context(), .unknown = true};
}

static bool ask_agent(hsa_agent_t agent, int attribute, void *value)
{
    return HSA_STATUS_SUCCESS == hsa_agent_get_info(agent, (hsa_agent_info_t) attribute, value);
}

/* -1 if HIP does not show that GPU. Its bus ids are slow to get, so each agent is sought once. */
static int ordinal_of(hsa_agent_t agent)
{
    static _Atomic uint64_t agents[MAX_ORDINALS];
    mca_coll_gpu_gpu_id_t wanted, name;
    uint32_t domain, location;

    for (int ordinal = 0; ordinal < MAX_ORDINALS; ++ordinal) {
        if (agents[ordinal] == agent.handle) {
            return ordinal;
        }
    }
    if (!ask_agent(agent, HSA_AMD_AGENT_INFO_DOMAIN, &domain)
        || !ask_agent(agent, HSA_AMD_AGENT_INFO_BDFID, &location)) {
        return -1;
    }
    snprintf(wanted.bus, sizeof(wanted.bus), "%04x:%02x:%02x.%x", domain & 0xffff,
             location >> 8 & 0xff, location >> 3 & 0x1f, location & 7);
    for (int ordinal = 0; ordinal < MAX_ORDINALS; ++ordinal) {
        const hipError_t error = hipDeviceGetPCIBusId(name.bus, sizeof(name.bus), ordinal);

        if (hipSuccess != error) {
            mca_coll_gpu_clear_error(error);
            break;
        }
        if (0 == strcmp(name.bus, wanted.bus)) {
            agents[ordinal] = agent.handle;
            return ordinal;
        }
    }
    return -1;
}

/* It has no buffer id and HIP cannot export it, so it gets no extent. */
static mca_coll_gpu_memory_t locate_foreign(const void *address)
{
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};
    hsa_device_type_t owner = HSA_DEVICE_TYPE_CPU;

    if (HSA_STATUS_SUCCESS != hsa_amd_pointer_info((void *) address, &info, NULL, NULL, NULL)
        || (HSA_EXT_POINTER_TYPE_UNKNOWN != info.type && HSA_EXT_POINTER_TYPE_LOCKED != info.type
            && !ask_agent(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner))) {
        return unknown_memory();
    }
    if (HSA_DEVICE_TYPE_CPU == owner) {
        return (mca_coll_gpu_memory_t){0};
    }
    const int ordinal = ordinal_of(info.agentOwner);
    return ordinal < 0 ? unknown_memory() : (mca_coll_gpu_memory_t){.context = ordinal + 1};
}

/* HIP does not say which memory is virtual, and takes every __device__ variable to be on device 0.
 * HSA keeps virtual memory apart from its own allocations, and knows the owner of those. */
static void ask_hsa(mca_coll_gpu_memory_t *memory)
{
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};

    if (HSA_STATUS_SUCCESS != hsa_amd_pointer_info(memory->base, &info, NULL, NULL, NULL)) {
        /* It may be one piece of a buffer, which must not be refused. Pieces are whole pages. */
        memory->is_virtual = 0 == memory->size % (size_t) getpagesize();
        return;
    }
    memory->is_virtual =
        HSA_EXT_POINTER_TYPE_HSA != info.type && HSA_EXT_POINTER_TYPE_IPC != info.type;
    if (HSA_EXT_POINTER_TYPE_HSA == info.type && 1 == memory->context) {
        memory->context = MAX(ordinal_of(info.agentOwner), 0) + 1;
    }
}

bool mca_coll_gpu_buffer_id(const void *address, uint64_t *id)
{
    hipPointerAttribute_t attributes;

    /* From 6.0 the first query does not fail for memory that was freed, and so leaves no error. */
    *id = 0;
    hipError_t error = hipPointerGetAttributes(&attributes, address);
    const bool on_device = hipSuccess == error && is_on_device(&attributes);

    if (on_device) {
        error =
            hipPointerGetAttribute(id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, (hipDeviceptr_t) address);
    }
    if (hipSuccess != error) {
        mca_coll_gpu_clear_error(error);
    }
    return on_device && hipSuccess == error;
}

void mca_coll_gpu_locate(const void *address, mca_coll_gpu_memory_t *memory)
{
    hipPointerAttribute_t attributes;

    /* The runtime writes only 32 bits of the id, and of its attribute for the size. Before 6.0,
     * host memory is an error. */
    *memory = (mca_coll_gpu_memory_t){0};
    hipError_t error = hipPointerGetAttributes(&attributes, address);
    if (hipSuccess == error && is_on_device(&attributes)) {
        error = hipPointerGetAttribute(&memory->id, HIP_POINTER_ATTRIBUTE_BUFFER_ID,
                                       (hipDeviceptr_t) address);
        if (hipSuccess == error) {
            error = hipMemGetAddressRange((hipDeviceptr_t *) &memory->base, &memory->size,
                                          (hipDeviceptr_t) address);
        }
        if (hipSuccess != error) {
            *memory = (mca_coll_gpu_memory_t){0};
        }
        memory->context = attributes.device + 1;
        memory->managed = 0 != attributes.isManaged;
        if (foreign_size == memory->size) {
            *memory = locate_foreign(address);
        } else if (NULL != memory->base && !memory->managed) {
            ask_hsa(memory);
        }
    } else if (hipSuccess != error && hipErrorInvalidValue != error && hipErrorNoDevice != error) {
        *memory = unknown_memory();
    } else {
        mca_coll_gpu_warn_of_other_runtime();
    }
    if (hipSuccess != error) {
        mca_coll_gpu_clear_error(error);
    }
}

/* The runtime gathers all of a device's properties to give one, so each device is asked once. */
static bool has_large_bar(int ordinal)
{
    enum {
        UNKNOWN,
        SMALL,
        LARGE
    };
    static atomic_uchar bars[MAX_ORDINALS];

    if (ordinal < 0 || ordinal >= MAX_ORDINALS) {
        return false;
    }
    if (UNKNOWN == bars[ordinal]) {
        int large = 0;
        const hipError_t error =
            hipDeviceGetAttribute(&large, hipDeviceAttributeIsLargeBar, ordinal);
        if (hipSuccess != error) {
            mca_coll_gpu_clear_error(error);
        }
        bars[ordinal] = hipSuccess == error && 0 != large ? LARGE : SMALL;
    }
    return LARGE == bars[ordinal];
}

/*
 * Behind a large BAR, HSA maps for the CPU all that it allocates itself, which is the type tested
 * here. Virtual memory, pools that are built on it, imported memory and managed memory that can
 * migrate have other types. The host address alone proves nothing: HSA gives one for a small BAR
 * too.
 */
bool mca_coll_gpu_cpu_can_read(const mca_coll_gpu_memory_t *memory)
{
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};

    return NULL != memory->base && has_large_bar((int) memory->context - 1)
           && HSA_STATUS_SUCCESS == hsa_amd_pointer_info(memory->base, &info, NULL, NULL, NULL)
           && HSA_EXT_POINTER_TYPE_HSA == info.type
           && info.hostBaseAddress == info.agentBaseAddress;
}

mca_coll_gpu_context_guard_t mca_coll_gpu_make_current(mca_coll_gpu_context_t context)
{
    const mca_coll_gpu_context_t previous = mca_coll_gpu_current_context();

    if (previous == context) {
        return (mca_coll_gpu_context_guard_t){0};
    }
    const bool switched =
        0 != previous
        && OMPI_SUCCESS
               == mca_coll_gpu_checked(hipSetDevice((int) context - 1), "setting the device");
    return (mca_coll_gpu_context_guard_t){previous, .switched = switched, .failed = !switched};
}

void mca_coll_gpu_restore_current(mca_coll_gpu_context_t previous)
{
    mca_coll_gpu_checked(hipSetDevice((int) previous - 1), "restoring the device");
}

void mca_coll_gpu_relax_captures(bool relaxed)
{
    static _Thread_local hipStreamCaptureMode other;
    static _Thread_local bool exchanged;

    other = relaxed ? hipStreamCaptureModeRelaxed : other;
    if (relaxed || exchanged) {
        exchanged = OMPI_SUCCESS
                    == mca_coll_gpu_checked(hipThreadExchangeStreamCaptureMode(&other),
                                            "setting the capture mode");
    }
}

/* An event that was never recorded counts as passed. */
hipError_t mca_coll_gpu_record_all_streams(hipEvent_t event)
{
    (void) event;
    return hipDeviceSynchronize();
}

/* Foreign memory passed for pinned, and unregistering it would free HIP's record of all of it. */
void mca_coll_gpu_unregister(void *host)
{
    hipDeviceptr_t base;
    size_t size = 0;

    mca_coll_gpu_clear_error(hipMemGetAddressRange(&base, &size, host));
    if (foreign_size != size) {
        mca_coll_gpu_clear_error(hipHostUnregister(host));
    }
}

/* From 6.3, a GPU that has no such memory gives ordinary memory in its place. */
static hipError_t malloc_fine_grained(void **at, size_t bytes, unsigned flags)
{
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};
    const hipError_t error = hipExtMallocWithFlags(at, bytes, flags);

    if (hipSuccess != error || NULL == *at) {
        return hipSuccess != error ? error : hipErrorOutOfMemory;
    }
    if (HSA_STATUS_SUCCESS == hsa_amd_pointer_info(*at, &info, NULL, NULL, NULL)
        && 0 != (info.global_flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)) {
        mca_coll_gpu_clear_error(hipFree(*at));
        return hipErrorNotSupported;
    }
    return hipSuccess;
}

/* Ordinary device memory is promised current only after a synchronising call. */
hipError_t mca_coll_gpu_malloc_coherent(void **at, size_t bytes)
{
#    ifdef hipDeviceMallocUncached
    const hipError_t error = malloc_fine_grained(at, bytes, hipDeviceMallocUncached);

    if (hipSuccess == error) {
        return error;
    }
    mca_coll_gpu_clear_error(error);
#    endif
    return malloc_fine_grained(at, bytes, hipDeviceMallocFinegrained);
}

/* A UUID can be a placeholder here, and from 6.2 the bus id tells partitions apart. */
void mca_coll_gpu_read_uuid(int ordinal, mca_coll_gpu_gpu_id_t *name)
{
    (void) ordinal;
    (void) name;
}

/* Processes run side by side only until they have more queues than the GPU has room for. */
bool mca_coll_gpu_is_under_mps(int ordinal)
{
    (void) ordinal;
    return false;
}

void *mca_coll_gpu_driver_function(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

#endif
