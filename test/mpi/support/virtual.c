/*
 * Virtual memory. CUDA has these calls only in its driver.
 */
#include "memory.h"

#if MCA_COLL_GPU_CUDA
#    include <dlfcn.h>

#    define CALL(name, ...)                                                                        \
        require_success(                                                                           \
            (hipError_t) ((__typeof__(cu##name) *) driver_function("cu" #name))(__VA_ARGS__),      \
            "cu" #name)

#    define hipMemAccessDesc CUmemAccessDesc
#    define hipMemAccessFlagsProtReadWrite CU_MEM_ACCESS_FLAGS_PROT_READWRITE
#    define hipMemAllocationGranularityMinimum CU_MEM_ALLOC_GRANULARITY_MINIMUM
#    define hipMemAllocationProp CUmemAllocationProp
#    define hipMemAllocationTypePinned CU_MEM_ALLOCATION_TYPE_PINNED
#    define hipMemGenericAllocationHandle_t CUmemGenericAllocationHandle
#    define hipMemLocationTypeDevice CU_MEM_LOCATION_TYPE_DEVICE

typedef CUdeviceptr address_t;

void *driver_function(const char *name)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    void *function = NULL == library ? NULL : dlsym(library, name);
    if (NULL == function) {
        bail_out(name, dlerror());
    }
    return function;
}
#else
#    define CALL(name, ...) GPU(hip##name(__VA_ARGS__))

typedef void *address_t;
#endif

enum {
    PARTS = 2
};

static hipMemAllocationProp on_own_gpu(void)
{
    return (hipMemAllocationProp){.type = hipMemAllocationTypePinned,
                                  .location = {.type = hipMemLocationTypeDevice, .id = own_gpu()}};
}

static size_t part_bytes(size_t bytes)
{
    hipMemAllocationProp properties = on_own_gpu();
    size_t granule = 1;
    CALL(MemGetAllocationGranularity, &granule, &properties, hipMemAllocationGranularityMinimum);
    return (bytes / PARTS / granule + 1) * granule;
}

/* The caller's bytes lie across the seam between the parts, however few they are. */
static size_t lead(size_t bytes)
{
    return (part_bytes(bytes) - bytes / PARTS - 1) / 256 * 256;
}

char *virtual_allocate(size_t bytes)
{
    hipMemAllocationProp properties = on_own_gpu();
    hipMemAccessDesc access = {properties.location, hipMemAccessFlagsProtReadWrite};
    size_t part = part_bytes(bytes);
    address_t base = 0;

    CALL(MemAddressReserve, &base, PARTS * part, 0, 0, 0);
    for (int i = 0; i < PARTS; i++) {
        hipMemGenericAllocationHandle_t handle;
        CALL(MemCreate, &handle, part, &properties, 0);
        CALL(MemMap, (address_t) ((char *) base + i * part), part, 0, handle, 0);
        CALL(MemRelease, handle);
    }
    CALL(MemSetAccess, base, PARTS * part, &access, 1);
    return (char *) base + lead(bytes);
}

void virtual_free(char *base, size_t bytes)
{
    size_t part = part_bytes(bytes);
    base -= lead(bytes);
    for (int i = 0; i < PARTS; i++) {
        CALL(MemUnmap, (address_t) (base + i * part), part);
    }
    CALL(MemAddressFree, (address_t) base, PARTS * part);
}

#if MCA_COLL_GPU_CUDA
char *virtual_allocate_on_host(size_t bytes)
{
    const CUmemLocationType numa_node = 3; /* CUDA names it from 12.2 */
    const hipMemAllocationProp properties = {.type = hipMemAllocationTypePinned,
                                             .location = {.type = numa_node}};
    hipMemAccessDesc access = {on_own_gpu().location, hipMemAccessFlagsProtReadWrite};
    hipMemGenericAllocationHandle_t handle;
    address_t base = 0;

    if (CUDA_SUCCESS
        != ((__typeof__(cuMemCreate) *) driver_function("cuMemCreate"))(&handle, bytes, &properties,
                                                                        0)) {
        return NULL;
    }
    CALL(MemAddressReserve, &base, bytes, 0, 0, 0);
    CALL(MemMap, base, bytes, 0, handle, 0);
    CALL(MemSetAccess, base, bytes, &access, 1);
    return (char *) base;
}
#endif
