/*
 * Questions about a pointer, answered in the manner of the chosen release.
 */
#include "ranges.h"

#include <hsa/hsa_ext_amd.h>

bool emu_is_foreign(const void *at)
{
    size_t offset;
    const struct emu_range *range = emu_find(at, &offset);
    return NULL != range ? EMU_FOREIGN == range->kind
                         : NULL != at && emu_config()->xnack && !emu_since(5, 7);
}

/* The range that HIP names for at. */
static const struct emu_range *described(const void *at, size_t *offset)
{
    static _Thread_local struct emu_range everything;
    if (!emu_is_foreign(at)) {
        return emu_find(at, offset);
    }
    everything = (struct emu_range){.base = (char *) 0x100,
                                    .size = SIZE_MAX,
                                    .kind = EMU_FOREIGN,
                                    .home = emu_physical_gpu(0),
                                    .id = UINT32_MAX};
    *offset = (uintptr_t) at - (uintptr_t) everything.base;
    return &everything;
}

static hipMemoryType type_of(const struct emu_range *range)
{
#if HIP_VERSION >= 50500000
    if (EMU_MANAGED == range->kind) {
        return hipMemoryTypeManaged;
    }
#endif
    return EMU_HOST == range->home ? hipMemoryTypeHost : hipMemoryTypeDevice;
}

static int device_of(const struct emu_range *range)
{
    /* HIP takes imported memory to be on the device that opened it. */
    int ordinal = range->is_variable
                      ? 0
                      : emu_ordinal(EMU_IMPORTED == range->kind ? range->gpu : range->home);
    return ordinal >= 0 ? ordinal : emu_ordinal(range->gpu);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *ptr)
{
    EMU_ENTER();
    size_t offset;
    EMU_REQUIRE(NULL != attributes && (NULL != ptr || emu_since(7, 0)), hipErrorInvalidValue);
    memset(attributes, 0, sizeof(*attributes));
    const struct emu_range *range = described(ptr, &offset);
    if (NULL == range) {
        EMU_REQUIRE(emu_since(6, 0), hipErrorInvalidValue);
        attributes->device = hipInvalidDeviceId;
        return hipSuccess;
    }
#if HIP_VERSION_MAJOR >= 6
    attributes->type = type_of(range);
#else
    attributes->memoryType = type_of(range);
#endif
    attributes->device = device_of(range);
    attributes->devicePointer = range->base + offset;
    attributes->hostPointer = EMU_HOST == range->home ? range->alias + offset : NULL;
    attributes->isManaged = EMU_MANAGED == range->kind;
    attributes->allocationFlags = range->flags;
    return hipSuccess;
}

static hipError_t get_attribute(void *data, hipPointer_attribute attribute, const void *at)
{
    size_t offset;
    const struct emu_range *range = described(at, &offset);
    EMU_REQUIRE(NULL != data && NULL != range, hipErrorInvalidValue);
    uint32_t word;
    switch (attribute) {
    case HIP_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(void **) data = range->base + offset;
        return hipSuccess;
    case HIP_POINTER_ATTRIBUTE_HOST_POINTER:
        EMU_REQUIRE(EMU_HOST == range->home, hipErrorInvalidValue);
        *(void **) data = range->alias + offset;
        return hipSuccess;
    case HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(const char **) data = (const char *) at - offset;
        return hipSuccess;
    case HIP_POINTER_ATTRIBUTE_RANGE_SIZE:
        word = (uint32_t) range->size;
        break;
    case HIP_POINTER_ATTRIBUTE_MEMORY_TYPE:
        word = type_of(range);
        break;
    case HIP_POINTER_ATTRIBUTE_BUFFER_ID:
        word = range->id;
        break;
    case HIP_POINTER_ATTRIBUTE_IS_MANAGED:
        *(bool *) data = EMU_MANAGED == range->kind;
        return hipSuccess;
    case HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        word = device_of(range);
        break;
    case HIP_POINTER_ATTRIBUTE_MAPPED:
        *(bool *) data = true;
        return hipSuccess;
    default:
        return emu_error(hipErrorNotSupported);
    }
    memcpy(data, &word, sizeof(word));
    return hipSuccess;
}

hipError_t hipPointerGetAttribute(void *data, hipPointer_attribute attribute, hipDeviceptr_t ptr)
{
    EMU_ENTER();
    return get_attribute(data, attribute, ptr);
}

hipError_t hipDrvPointerGetAttributes(unsigned int numAttributes, hipPointer_attribute *attributes,
                                      void **data, hipDeviceptr_t ptr)
{
    EMU_ENTER();
    EMU_REQUIRE(numAttributes > 0 && NULL != attributes && NULL != data, hipErrorInvalidValue);
    for (unsigned i = 0; i < numAttributes; i++) {
        EMU_TRY(get_attribute(data[i], attributes[i], ptr));
    }
    return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *pbase, size_t *psize, hipDeviceptr_t dptr)
{
    EMU_ENTER();
    size_t offset;
    const struct emu_range *range = described(dptr, &offset);
    EMU_REQUIRE(NULL != range, hipErrorNotFound);
    if (NULL != pbase) {
        *pbase = range->base;
    }
    if (NULL != psize) {
        *psize = range->size;
    }
    return hipSuccess;
}

hipError_t hipMemPtrGetInfo(void *ptr, size_t *size)
{
    EMU_ENTER();
    size_t offset;
    const struct emu_range *range = emu_find(ptr, &offset);
    EMU_REQUIRE(NULL != size && NULL != range, hipErrorInvalidValue);
    *size = range->size;
    return hipSuccess;
}

hipError_t hipHostGetDevicePointer(void **devPtr, void *hstPtr, unsigned int flags)
{
    EMU_ENTER();
    size_t offset;
    const struct emu_range *range = emu_find(hstPtr, &offset);
    EMU_REQUIRE(NULL != devPtr && 0 == flags && NULL != range && EMU_HOST == range->home,
                hipErrorInvalidValue);
    *devPtr = range->base + offset;
    return hipSuccess;
}

hipError_t hipHostGetFlags(unsigned int *flagsPtr, void *hostPtr)
{
    EMU_ENTER();
    size_t offset;
    const struct emu_range *range = emu_find(hostPtr, &offset);
    EMU_REQUIRE(NULL != flagsPtr && NULL != range && EMU_HOST == range->home, hipErrorInvalidValue);
    *flagsPtr = range->flags;
    return hipSuccess;
}

__attribute__((visibility("default"))) hsa_status_t
hsa_amd_pointer_info(const void *ptr, hsa_amd_pointer_info_t *info, void *(*alloc)(size_t),
                     uint32_t *num_agents_accessible, hsa_agent_t **accessible)
{
    static struct emu_function function = {.name = __func__};
    bool fails = emu_count(&function);
    if (!emu_initialised()) {
        return HSA_STATUS_ERROR_NOT_INITIALIZED;
    }
    if (fails) {
        return HSA_STATUS_ERROR;
    }
    if (NULL == ptr || NULL == info || 0 == info->size) {
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
    hsa_amd_pointer_info_t found = {.size =
                                        info->size < sizeof(found) ? info->size : sizeof(found)};
    size_t offset;
    const struct emu_range *range = emu_find(ptr, &offset);
    /* HSA keeps virtual memory apart, and managed memory that can migrate is the system's. */
    if (NULL != range && EMU_VIRTUAL != range->kind && EMU_MANAGED != range->kind) {
        found.type = EMU_REGISTERED == range->kind ? HSA_EXT_POINTER_TYPE_LOCKED
                     : EMU_IMPORTED == range->kind ? HSA_EXT_POINTER_TYPE_IPC
                                                   : HSA_EXT_POINTER_TYPE_HSA;
        found.agentBaseAddress = range->base;
        /* As in ROCm, device memory has a host address even where the CPU faults on it. */
        found.hostBaseAddress = EMU_HOST == range->home ? range->alias : range->base;
        found.sizeInBytes = range->size;
        found.global_flags = EMU_HOST == range->home || 0 != range->flags
                                 ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED
                                 : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
        found.agentOwner.handle = range->home + 1;
    }
    memcpy(info, &found, found.size);
    /* Access by agents is not emulated. */
    if (NULL != alloc && NULL != num_agents_accessible && NULL != accessible) {
        *num_agents_accessible = 0;
        *accessible = NULL;
    }
    return HSA_STATUS_SUCCESS;
}

/* An agent's handle is its GPU, or EMU_HOST, plus one. */
__attribute__((visibility("default"))) hsa_status_t
hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value)
{
    static struct emu_function function = {.name = __func__};
    if (emu_count(&function)) {
        return HSA_STATUS_ERROR;
    }
    if (0 == agent.handle || agent.handle > EMU_HOST + 1) {
        return HSA_STATUS_ERROR_INVALID_AGENT;
    }
    int home = (int) agent.handle - 1;
    struct emu_pci pci = EMU_HOST == home ? (struct emu_pci){0} : emu_pci_of(home);
    switch ((int) attribute) {
    case HSA_AGENT_INFO_DEVICE:
        *(hsa_device_type_t *) value = EMU_HOST == home ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU;
        return HSA_STATUS_SUCCESS;
    case HSA_AMD_AGENT_INFO_DOMAIN:
        *(uint32_t *) value = 0;
        return HSA_STATUS_SUCCESS;
    case HSA_AMD_AGENT_INFO_BDFID:
        *(uint32_t *) value = pci.bus << 8 | pci.function;
        return HSA_STATUS_SUCCESS;
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}
