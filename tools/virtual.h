/*
 * Virtual memory on either runtime, for the tools and the tests. CUDA has these calls only in its
 * driver, which is looked up at run time so that programs also link where there is none.
 */
#ifndef COLL_GPU_TOOLS_VIRTUAL_H
#define COLL_GPU_TOOLS_VIRTUAL_H

#include "device/vendor.h"

#include <stdbool.h>

#if MCA_COLL_GPU_CUDA
#    include <cuda.h>
#    include <dlfcn.h>

static inline void *driver_function(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

#    define VIRTUAL_CALL(name, ...)                                                                \
        ((hipError_t) ((__typeof__(cu##name) *) driver_function("cu" #name))(__VA_ARGS__))

#    define hipMemAccessDesc CUmemAccessDesc
#    define hipMemAccessFlagsProtReadWrite CU_MEM_ACCESS_FLAGS_PROT_READWRITE
#    define hipMemAllocationProp CUmemAllocationProp
#    define hipMemAllocationTypePinned CU_MEM_ALLOCATION_TYPE_PINNED
#    define hipMemGenericAllocationHandle_t CUmemGenericAllocationHandle
#    define hipMemHandleTypePosixFileDescriptor CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
#    define hipMemLocation CUmemLocation
#    define hipMemLocationTypeDevice CU_MEM_LOCATION_TYPE_DEVICE
#    define requestedHandleType requestedHandleTypes

typedef CUdeviceptr virtual_address_t;
#else
#    define VIRTUAL_CALL(name, ...) hip##name(__VA_ARGS__)

typedef void *virtual_address_t;
#endif

/* Sizes are multiples of this, which is one of every GPU's granularity. */
#define VIRTUAL_GRANULE ((size_t) 2 << 20)

static inline hipError_t virtual_reserve(char **base, size_t bytes)
{
    return VIRTUAL_CALL(MemAddressReserve, (virtual_address_t *) base, bytes, 0, 0, 0);
}

static inline hipError_t virtual_unreserve(char *base, size_t bytes)
{
    return VIRTUAL_CALL(MemAddressFree, (virtual_address_t) base, bytes);
}

static inline hipMemLocation virtual_location(int gpu)
{
    return (hipMemLocation){.type = hipMemLocationTypeDevice, .id = gpu};
}

/* Creates a piece at a location, and maps it for a GPU. Unmapping it frees it. */
static inline hipError_t virtual_map(char *at, size_t bytes, hipMemLocation location, int gpu,
                                     bool exportable)
{
    const hipMemAllocationProp properties = {
        .type = hipMemAllocationTypePinned,
        .requestedHandleType = exportable ? hipMemHandleTypePosixFileDescriptor : 0,
        .location = location};
    const hipMemAccessDesc access = {virtual_location(gpu), hipMemAccessFlagsProtReadWrite};
    hipMemGenericAllocationHandle_t handle;
    hipError_t error = VIRTUAL_CALL(MemCreate, &handle, bytes, &properties, 0);

    if (hipSuccess == error) {
        error = VIRTUAL_CALL(MemMap, (virtual_address_t) at, bytes, 0, handle, 0);
        (void) VIRTUAL_CALL(MemRelease, handle);
    }
    return hipSuccess != error
               ? error
               : VIRTUAL_CALL(MemSetAccess, (virtual_address_t) at, bytes, &access, 1);
}

static inline hipError_t virtual_unmap(char *at, size_t bytes)
{
    return VIRTUAL_CALL(MemUnmap, (virtual_address_t) at, bytes);
}

#endif
