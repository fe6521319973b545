/*
 * Devices: which there are, what they are like, which is current, and peer access between them.
 */
#include "ranges.h"
#include "queue.h"

#include <hsa/hsa_ext_amd.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define NAME "Emulated GPU"
#define REQUIRE_DEVICE(device) EMU_REQUIRE(emu_physical_gpu(device) >= 0, hipErrorInvalidDevice)

_Atomic uint64_t emu_peers[EMU_MAX_GPUS];
static _Atomic uint64_t used;
static atomic_uint device_flags[EMU_MAX_GPUS];
static _Thread_local int chosen = -1;

int emu_physical_gpu(int ordinal)
{
    return ordinal >= 0 && ordinal < emu_config()->visible ? emu_config()->physical[ordinal] : -1;
}

int emu_ordinal(int gpu)
{
    int ordinal = emu_config()->visible - 1;
    while (ordinal >= 0 && emu_config()->physical[ordinal] != gpu) {
        ordinal--;
    }
    return ordinal;
}

int emu_current_gpu(void)
{
    return emu_config()->physical[chosen < 0 ? emu_config()->first_device : chosen];
}

bool emu_can_reach(int from, int to)
{
    return from == to || EMU_LINK_NONE != emu_config()->link[from][to];
}

void emu_use_gpu(int gpu)
{
    used |= EMU_BIT(gpu);
}

uint64_t emu_used_gpus(void)
{
    return used;
}

static hipError_t answer(int *out, int value)
{
    EMU_REQUIRE(NULL != out, hipErrorInvalidValue);
    *out = value;
    return hipSuccess;
}

hipError_t hipInit(unsigned int flags)
{
    EMU_ENTER();
    EMU_REQUIRE(0 == flags, hipErrorInvalidValue);
    return hipSuccess;
}

hipError_t hipDriverGetVersion(int *driverVersion)
{
    EMU_ENTER();
    return answer(driverVersion, HIP_VERSION);
}

hipError_t hipRuntimeGetVersion(int *runtimeVersion)
{
    EMU_ENTER();
    return answer(runtimeVersion, HIP_VERSION);
}

hipError_t hipGetDeviceCount(int *count)
{
    if (NULL != count) {
        *count = 0;
    }
    EMU_ENTER();
    return answer(count, emu_config()->visible);
}

hipError_t hipGetDevice(int *deviceId)
{
    EMU_ENTER();
    return answer(deviceId, emu_ordinal(emu_current_gpu()));
}

hipError_t hipSetDevice(int deviceId)
{
    EMU_ENTER();
    REQUIRE_DEVICE(deviceId);
    chosen = deviceId;
    return hipSuccess;
}

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal)
{
    EMU_ENTER();
    REQUIRE_DEVICE(ordinal);
    return answer(device, ordinal);
}

hipError_t hipSetDeviceFlags(unsigned flags)
{
    EMU_ENTER();
    device_flags[emu_current_gpu()] = flags;
    return hipSuccess;
}

hipError_t hipGetDeviceFlags(unsigned int *flags)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != flags, hipErrorInvalidValue);
    *flags = device_flags[emu_current_gpu()];
    return hipSuccess;
}

static hipError_t get_properties(hipDeviceProp_t *prop, int device)
{
    REQUIRE_DEVICE(device);
    EMU_REQUIRE(NULL != prop, hipErrorInvalidValue);
    int threads = emu_config()->max_threads;
    *prop = (hipDeviceProp_t){
        .name = NAME,
        .gcnArchName = "gfx90a:sramecc+:xnack-",
        .major = 9,
        .totalGlobalMem = EMU_GPU_MEMORY,
        .sharedMemPerBlock = EMU_SHARED_MEMORY,
        .warpSize = 64,
        .maxThreadsPerBlock = threads,
        .maxThreadsDim = {threads, threads, threads},
        .maxGridSize = {INT32_MAX, 65535, 65535},
        .multiProcessorCount = emu_config()->multiprocessors,
        .maxThreadsPerMultiProcessor = 2 * threads,
        .clockRate = 1700000,
        .memoryClockRate = 1600000,
        .memoryBusWidth = 4096,
        .l2CacheSize = 8 << 20,
        .pciBusID = emu_pci_of(emu_physical_gpu(device)).bus,
        .concurrentKernels = 1,
        .canMapHostMemory = 1,
        .managedMemory = 1,
        .concurrentManagedAccess = 1,
        .isLargeBar = emu_config()->large_bar,
    };
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *prop, int deviceId)
{
    EMU_ENTER();
    return get_properties(prop, deviceId);
}

hipError_t hipDeviceGetAttribute(int *pi, hipDeviceAttribute_t attr, int deviceId)
{
    EMU_ENTER();
    hipDeviceProp_t prop = {0};
    EMU_TRY(get_properties(&prop, deviceId));
    const struct {
        hipDeviceAttribute_t attribute;
        int value;
    } table[] = {
        {hipDeviceAttributeCanMapHostMemory, prop.canMapHostMemory},
        {hipDeviceAttributeCanUseHostPointerForRegisteredMem, 0},
        {hipDeviceAttributeClockRate, prop.clockRate},
        {hipDeviceAttributeComputeCapabilityMajor, prop.major},
        {hipDeviceAttributeComputeCapabilityMinor, prop.minor},
        {hipDeviceAttributeComputeMode, prop.computeMode},
        {hipDeviceAttributeConcurrentKernels, prop.concurrentKernels},
        {hipDeviceAttributeConcurrentManagedAccess, prop.concurrentManagedAccess},
        {hipDeviceAttributeCooperativeLaunch, prop.cooperativeLaunch},
        {hipDeviceAttributeFineGrainSupport, 1},
        {hipDeviceAttributeIntegrated, prop.integrated},
        {hipDeviceAttributeIsLargeBar, prop.isLargeBar},
        {hipDeviceAttributeL2CacheSize, prop.l2CacheSize},
        {hipDeviceAttributeManagedMemory, prop.managedMemory},
        {hipDeviceAttributeMaxBlockDimX, prop.maxThreadsDim[0]},
        {hipDeviceAttributeMaxBlockDimY, prop.maxThreadsDim[1]},
        {hipDeviceAttributeMaxBlockDimZ, prop.maxThreadsDim[2]},
        {hipDeviceAttributeMaxGridDimX, prop.maxGridSize[0]},
        {hipDeviceAttributeMaxGridDimY, prop.maxGridSize[1]},
        {hipDeviceAttributeMaxGridDimZ, prop.maxGridSize[2]},
        {hipDeviceAttributeMaxSharedMemoryPerBlock, (int) prop.sharedMemPerBlock},
        {hipDeviceAttributeMaxThreadsPerBlock, prop.maxThreadsPerBlock},
        {hipDeviceAttributeMaxThreadsPerMultiProcessor, prop.maxThreadsPerMultiProcessor},
        {hipDeviceAttributeMemoryBusWidth, prop.memoryBusWidth},
        {hipDeviceAttributeMemoryClockRate, prop.memoryClockRate},
        {hipDeviceAttributeMemoryPoolsSupported, 1},
        {hipDeviceAttributeMultiprocessorCount, prop.multiProcessorCount},
        {hipDeviceAttributePageableMemoryAccess, prop.pageableMemoryAccess},
        {hipDeviceAttributePciBusId, prop.pciBusID},
        {hipDeviceAttributePciDeviceId, prop.pciDeviceID},
        {hipDeviceAttributePciDomainID, prop.pciDomainID},
        {hipDeviceAttributeUnifiedAddressing, 1},
        {hipDeviceAttributeWarpSize, prop.warpSize},
    };
    for (size_t i = 0; i < sizeof(table) / sizeof(table[0]); i++) {
        if (table[i].attribute == attr) {
            return answer(pi, table[i].value);
        }
    }
    emu_warn("device attribute %d is not emulated", attr);
    return emu_error(hipErrorInvalidValue);
}

hipError_t hipDeviceComputeCapability(int *major, int *minor, hipDevice_t device)
{
    EMU_ENTER();
    hipDeviceProp_t prop = {0};
    EMU_TRY(get_properties(&prop, device));
    EMU_TRY(answer(major, prop.major));
    return answer(minor, prop.minor);
}

hipError_t hipDeviceGetName(char *name, int len, hipDevice_t device)
{
    EMU_ENTER();
    REQUIRE_DEVICE(device);
    EMU_REQUIRE(NULL != name && len > 0, hipErrorInvalidValue);
    snprintf(name, len, NAME);
    return hipSuccess;
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device)
{
    EMU_ENTER();
    REQUIRE_DEVICE(device);
    EMU_REQUIRE(NULL != bytes, hipErrorInvalidValue);
    *bytes = EMU_GPU_MEMORY;
    return hipSuccess;
}

static int format_bus_id(char *text, int size, int device)
{
    struct emu_pci pci = emu_pci_of(emu_physical_gpu(device));
    return snprintf(text, size, "0000:%02x:00.%d", pci.bus, emu_since(6, 2) ? pci.function : 0);
}

hipError_t hipDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    EMU_ENTER();
    REQUIRE_DEVICE(device);
    EMU_REQUIRE(NULL != pciBusId && len > 0, hipErrorInvalidValue);
    EMU_REQUIRE(format_bus_id(pciBusId, len, device) < len, hipErrorInvalidValue);
    return hipSuccess;
}

hipError_t hipDeviceGetByPCIBusId(int *device, const char *pciBusId)
{
    EMU_ENTER();
    for (int ordinal = 0; NULL != pciBusId && ordinal < emu_config()->visible; ordinal++) {
        char text[32];
        format_bus_id(text, sizeof(text), ordinal);
        if (0 == strcasecmp(text, pciBusId)) {
            return answer(device, ordinal);
        }
    }
    return emu_error(hipErrorInvalidValue);
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device)
{
    EMU_ENTER();
    REQUIRE_DEVICE(device);
    EMU_REQUIRE(NULL != uuid, hipErrorInvalidValue);
    /* HIP leaves out the prefix of the placeholder GPU-XX. */
    char text[sizeof(uuid->bytes) + 1] = "XX";
    if (1 == emu_config()->partitions) {
        snprintf(text, sizeof(text), "%016" PRIx64,
                 emu_config()->node << 8 | emu_physical_gpu(device));
    }
    memcpy(uuid->bytes, text, sizeof(uuid->bytes));
    return hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int *canAccessPeer, int deviceId, int peerDeviceId)
{
    EMU_ENTER();
    int from = emu_physical_gpu(deviceId), to = emu_physical_gpu(peerDeviceId);
    EMU_REQUIRE(from >= 0 && to >= 0, hipErrorInvalidDevice);
    return answer(canAccessPeer, from != to && emu_can_reach(from, to));
}

hipError_t hipDeviceGetP2PAttribute(int *value, hipDeviceP2PAttr attr, int srcDevice, int dstDevice)
{
    EMU_ENTER();
    int from = emu_physical_gpu(srcDevice), to = emu_physical_gpu(dstDevice);
    EMU_REQUIRE(from >= 0 && to >= 0 && from != to, hipErrorInvalidDevice);
    bool reaches = emu_can_reach(from, to);
    switch (attr) {
    case hipDevP2PAttrPerformanceRank:
        return answer(value, 0);
    case hipDevP2PAttrAccessSupported:
    case hipDevP2PAttrHipArrayAccessSupported:
        return answer(value, reaches);
    case hipDevP2PAttrNativeAtomicSupported:
        return answer(value, reaches && EMU_LINK_PCIE != emu_config()->link[from][to]);
    default:
        return emu_error(hipErrorInvalidValue);
    }
}

hipError_t hipDeviceEnablePeerAccess(int peerDeviceId, unsigned int flags)
{
    EMU_ENTER();
    int from = emu_current_gpu(), to = emu_physical_gpu(peerDeviceId);
    EMU_REQUIRE(0 == flags, hipErrorInvalidValue);
    EMU_REQUIRE(to >= 0 && from != to && emu_can_reach(from, to), hipErrorInvalidDevice);
    uint64_t before = atomic_fetch_or(&emu_peers[to], EMU_BIT(from));
    EMU_REQUIRE(0 == (before & EMU_BIT(from)), hipErrorPeerAccessAlreadyEnabled);
    return hipSuccess;
}

hipError_t hipDeviceDisablePeerAccess(int peerDeviceId)
{
    EMU_ENTER();
    int from = emu_current_gpu(), to = emu_physical_gpu(peerDeviceId);
    EMU_REQUIRE(to >= 0, hipErrorInvalidDevice);
    uint64_t before = atomic_fetch_and(&emu_peers[to], ~EMU_BIT(from));
    EMU_REQUIRE(0 != (before & EMU_BIT(from)), hipErrorPeerAccessNotEnabled);
    return hipSuccess;
}

hipError_t hipExtGetLinkTypeAndHopCount(int device1, int device2, uint32_t *linktype,
                                        uint32_t *hopcount)
{
    EMU_ENTER();
    int from = emu_physical_gpu(device1), to = emu_physical_gpu(device2);
    EMU_REQUIRE(from >= 0 && to >= 0, hipErrorInvalidDevice);
    EMU_REQUIRE(from != to && NULL != linktype && NULL != hopcount, hipErrorInvalidValue);
    char link = emu_config()->link[from][to];
    if (EMU_LINK_NONE == link || EMU_LINK_PCIE == link) {
        *linktype = HSA_AMD_LINK_INFO_TYPE_PCIE;
        *hopcount = emu_pci_of(from).half == emu_pci_of(to).half ? 2 : 3;
    } else {
        *linktype = HSA_AMD_LINK_INFO_TYPE_XGMI;
        *hopcount = EMU_LINK_ROUTED == link ? 2 : 1;
    }
    return hipSuccess;
}

hipError_t hipDeviceSynchronize(void)
{
    EMU_ENTER();
    emu_drain(EMU_BIT(emu_current_gpu()));
    return hipSuccess;
}

hipError_t hipDeviceReset(void)
{
    EMU_ENTER();
    int gpu = emu_current_gpu();
    emu_drain(UINT64_MAX);
    emu_destroy_streams(gpu);
    emu_destroy_graphs(gpu);
    emu_destroy_ranges(gpu);
    device_flags[gpu] = 0;
    for (int peer = 0; peer < EMU_MAX_GPUS; peer++) {
        emu_peers[peer] &= peer == gpu ? 0 : ~EMU_BIT(gpu);
    }
    return hipSuccess;
}
