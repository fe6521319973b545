/*
 * Allocating and freeing device, pool, managed and host memory.
 */
#include "ranges.h"
#include "queue.h"

#define PITCH 256

/* A GPU's default pool. It caches nothing, so it has no state but its place in this array. */
static struct ihipMemPoolHandle_t {
    char unused;
} pools[EMU_MAX_GPUS];

static hipError_t allocate(void **out, enum emu_kind kind, int gpu, size_t size, unsigned flags)
{
    EMU_REQUIRE(NULL != out, hipErrorInvalidValue);
    *out = NULL;
    if (0 == size) {
        return hipSuccess;
    }
    EMU_REQUIRE(size <= EMU_GPU_MEMORY, hipErrorOutOfMemory);
    /* Only a file can be shared with another process, or mapped twice. */
    bool shared = emu_can_export(kind) || emu_behind_bar(kind);
    int file = shared ? emu_new_file(size + EMU_CHUNKS(size)) : -1;
    EMU_REQUIRE(!shared || file >= 0, hipErrorOutOfMemory);
    if (EMU_PINNED != kind) {
        emu_use_gpu(gpu);
    }
    int home = EMU_PINNED == kind || EMU_MANAGED == kind ? EMU_HOST : gpu;
    return emu_create_range(out, kind, home, size, file, flags);
}

/* The allocation that starts at base, or NULL. */
static struct emu_range *allocation(const void *base)
{
    struct emu_range *range = emu_range_near(base);
    bool freeable = NULL != range && range->base == base && EMU_VIRTUAL != range->kind
                    && EMU_IMPORTED != range->kind && EMU_REGISTERED != range->kind
                    && EMU_FOREIGN != range->kind;
    return freeable ? range : NULL;
}

static hipError_t release(void *base, bool pinned_only)
{
    if (NULL == base) {
        return hipSuccess;
    }
    struct emu_range *range = allocation(base);
    EMU_REQUIRE(NULL != range && (!pinned_only || EMU_PINNED == range->kind), hipErrorInvalidValue);
    const uint64_t users = range->allowed[0] | EMU_BIT(emu_current_gpu()) | emu_peers[range->gpu];
    EMU_REQUIRE(emu_destroy_when_idle(range, users), hipErrorInvalidValue);
    return hipSuccess;
}

hipError_t hipMalloc(void **ptr, size_t size)
{
    EMU_ENTER();
    return allocate(ptr, EMU_DEVICE, emu_current_gpu(), size, 0);
}

hipError_t hipExtMallocWithFlags(void **ptr, size_t sizeBytes, unsigned int flags)
{
    EMU_ENTER();
    bool known = flags <= hipMallocSignalMemory;
#ifdef hipDeviceMallocUncached
    known |= hipDeviceMallocUncached == flags;
#endif
    EMU_REQUIRE(known, hipErrorInvalidValue);
    if (hipDeviceMallocDefault != flags && !emu_config()->fine_grain) {
        EMU_REQUIRE(emu_since(6, 3), hipErrorOutOfMemory);
        flags = hipDeviceMallocDefault;
    }
    return allocate(ptr, EMU_DEVICE, emu_current_gpu(), sizeBytes, flags);
}

void *emu_allocate_foreign(int gpu, size_t size)
{
    void *at = NULL;
    return hipSuccess == hipInit(0) && hipSuccess == allocate(&at, EMU_FOREIGN, gpu, size, 0)
               ? at
               : NULL;
}

void *emu_allocate_variable(size_t size)
{
    void *at = NULL;
    if (hipSuccess == hipMalloc(&at, size)) {
        emu_range_near(at)->is_variable = true;
    }
    return at;
}

hipError_t hipMallocPitch(void **ptr, size_t *pitch, size_t width, size_t height)
{
    EMU_ENTER();
    size_t size;
    EMU_REQUIRE(NULL != pitch, hipErrorInvalidValue);
    *pitch = EMU_ROUND_UP(width, PITCH);
    EMU_REQUIRE(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &size),
                hipErrorOutOfMemory);
    return allocate(ptr, EMU_DEVICE, emu_current_gpu(), size, 0);
}

hipError_t hipMallocManaged(void **dev_ptr, size_t size, unsigned int flags)
{
    EMU_ENTER();
    EMU_REQUIRE(hipMemAttachGlobal == flags || hipMemAttachHost == flags, hipErrorInvalidValue);
    return allocate(dev_ptr, EMU_MANAGED, emu_current_gpu(), size, flags);
}

/* Managed memory never moves, so hints change nothing. */
static hipError_t take_hint(const void *at, size_t size, int device)
{
    size_t offset;
    const struct emu_range *range = emu_find(at, &offset);
    EMU_REQUIRE(NULL != range && size <= range->size - offset, hipErrorInvalidValue);
    EMU_REQUIRE(hipCpuDeviceId == device || emu_physical_gpu(device) >= 0, hipErrorInvalidDevice);
    return hipSuccess;
}

hipError_t hipMemPrefetchAsync(const void *dev_ptr, size_t count, int device, hipStream_t stream)
{
    EMU_ENTER();
    EMU_TRY(emu_resolve(&stream));
    return take_hint(dev_ptr, count, device);
}

hipError_t hipMemAdvise(const void *dev_ptr, size_t count, hipMemoryAdvise advice, int device)
{
    EMU_ENTER();
    (void) advice;
    return take_hint(dev_ptr, count, device);
}

hipError_t hipFree(void *ptr)
{
    EMU_ENTER();
    return release(ptr, false);
}

hipError_t hipMallocAsync(void **dev_ptr, size_t size, hipStream_t stream)
{
    EMU_ENTER();
    EMU_TRY(emu_resolve(&stream));
    return allocate(dev_ptr, EMU_POOL, emu_stream_gpu(stream), size, 0);
}

static bool is_pool(hipMemPool_t pool)
{
    return (uintptr_t) pool - (uintptr_t) pools < sizeof(pools);
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t *mem_pool, int device)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != mem_pool, hipErrorInvalidValue);
    EMU_REQUIRE(emu_physical_gpu(device) >= 0, hipErrorInvalidDevice);
    *mem_pool = &pools[emu_physical_gpu(device)];
    return hipSuccess;
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t mem_pool, hipMemPoolAttr attr, void *value)
{
    EMU_ENTER();
    (void) attr;
    EMU_REQUIRE(is_pool(mem_pool) && NULL != value, hipErrorInvalidValue);
    return hipSuccess;
}

hipError_t hipMemPoolTrimTo(hipMemPool_t mem_pool, size_t min_bytes_to_hold)
{
    EMU_ENTER();
    (void) min_bytes_to_hold;
    EMU_REQUIRE(is_pool(mem_pool), hipErrorInvalidValue);
    return hipSuccess;
}

hipError_t hipMallocFromPoolAsync(void **dev_ptr, size_t size, hipMemPool_t mem_pool,
                                  hipStream_t stream)
{
    EMU_ENTER();
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(is_pool(mem_pool), hipErrorInvalidValue);
    return allocate(dev_ptr, EMU_POOL, (int) (mem_pool - pools), size, 0);
}

static void free_in_order(void *base)
{
    struct emu_range *range = allocation(*(void **) base);
    if (NULL == range) {
        EMU_ABORT("hipFreeAsync of %p, which is free already", *(void **) base);
    }
    emu_destroy_range(range);
}

hipError_t hipFreeAsync(void *dev_ptr, hipStream_t stream)
{
    EMU_ENTER();
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(NULL != allocation(dev_ptr), hipErrorInvalidValue);
    emu_submit(stream, free_in_order, &dev_ptr, sizeof(dev_ptr));
    return hipSuccess;
}

hipError_t hipHostMalloc(void **ptr, size_t size, unsigned int flags)
{
    EMU_ENTER();
    unsigned both = hipHostMallocCoherent | hipHostMallocNonCoherent;
    EMU_REQUIRE(both != (flags & both), hipErrorInvalidValue);
    return allocate(ptr, EMU_PINNED, emu_current_gpu(), size, flags);
}

hipError_t hipHostAlloc(void **ptr, size_t size, unsigned int flags)
{
    EMU_ENTER();
    return allocate(ptr, EMU_PINNED, emu_current_gpu(), size, flags);
}

hipError_t hipMallocHost(void **ptr, size_t size)
{
    EMU_ENTER();
    return allocate(ptr, EMU_PINNED, emu_current_gpu(), size, 0);
}

hipError_t hipHostFree(void *ptr)
{
    EMU_ENTER();
    return release(ptr, true);
}

hipError_t hipFreeHost(void *ptr)
{
    EMU_ENTER();
    return release(ptr, true);
}

hipError_t hipHostRegister(void *hostPtr, size_t sizeBytes, unsigned int flags)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != hostPtr && sizeBytes > 0, hipErrorInvalidValue);
    return emu_register_range(hostPtr, sizeBytes, flags);
}

hipError_t hipHostUnregister(void *hostPtr)
{
    EMU_ENTER();
    if (emu_is_foreign(hostPtr)) {
        EMU_ABORT("hipHostUnregister of %p would free ROCm's record of all foreign memory",
                  hostPtr);
    }
    size_t offset;
    struct emu_range *range = emu_find(hostPtr, &offset);
    EMU_REQUIRE(NULL != range && EMU_REGISTERED == range->kind && range->alias == hostPtr,
                hipErrorHostMemoryNotRegistered);
    EMU_REQUIRE(emu_destroy_when_idle(range, UINT64_MAX), hipErrorHostMemoryNotRegistered);
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *free, size_t *total)
{
    EMU_ENTER();
    if (NULL != free) {
        *free = emu_free_bytes(emu_current_gpu());
    }
    if (NULL != total) {
        *total = EMU_GPU_MEMORY;
    }
    return hipSuccess;
}
