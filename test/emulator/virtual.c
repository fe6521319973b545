/*
 * The virtual-memory calls: addresses and memory that are made apart, and then mapped.
 */
#include "ranges.h"

#include <unistd.h>

struct ihipMemGenericAllocationHandle {
    atomic_int references; /* the program's, and one for each mapping */
    int gpu, file;
    size_t size;
    atomic_uchar chunks[];
};

struct reservation {
    char *base;
    size_t size;
    struct reservation *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct reservation *reservations;

static bool granular(size_t size)
{
    return size > 0 && 0 == size % EMU_SLOT;
}

static int gpu_at(hipMemLocation location)
{
    return hipMemLocationTypeDevice == location.type ? emu_physical_gpu(location.id) : -1;
}

/* The link to the reservation that holds these addresses, if none of them is mapped. */
static struct reservation **find_vacant(const char *at, size_t size)
{
    for (struct reservation **link = &reservations; NULL != *link; link = &(*link)->next) {
        size_t offset = (uintptr_t) at - (uintptr_t) (*link)->base;
        if (offset < (*link)->size && size <= (*link)->size - offset && 0 == offset % EMU_SLOT) {
            for (size_t done = 0; done < size; done += EMU_SLOT) {
                if (NULL != emu_range_near(at + done)) {
                    return NULL;
                }
            }
            return link;
        }
    }
    return NULL;
}

static bool is_whole_mappings(const char *at, size_t size)
{
    size_t done = 0;
    do {
        const struct emu_range *range = emu_range_near(at + done);
        if (NULL == range || EMU_VIRTUAL != range->kind || range->base != at + done) {
            return false;
        }
        done += range->size;
    } while (done < size);
    return done == size;
}

static void drop(hipMemGenericAllocationHandle_t handle)
{
    if (0 == --handle->references) {
        emu_charge(EMU_VIRTUAL, handle->gpu, -(ptrdiff_t) handle->size);
        close(handle->file);
        free(handle);
    }
}

hipError_t hipMemGetAllocationGranularity(size_t *granularity, const hipMemAllocationProp *prop,
                                          hipMemAllocationGranularity_flags option)
{
    EMU_ENTER();
    (void) option;
    EMU_REQUIRE(NULL != granularity && NULL != prop && gpu_at(prop->location) >= 0,
                hipErrorInvalidValue);
    *granularity = EMU_SLOT;
    return hipSuccess;
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *handle, size_t size,
                        const hipMemAllocationProp *prop, unsigned long long flags)
{
    EMU_ENTER();
    int gpu = NULL == prop ? -1 : gpu_at(prop->location);
    EMU_REQUIRE(NULL != handle && granular(size) && 0 == flags && gpu >= 0
                    && hipMemAllocationTypePinned == prop->type,
                hipErrorInvalidValue);
    int file = size <= EMU_GPU_MEMORY ? emu_new_file(size) : -1;
    EMU_REQUIRE(file >= 0, hipErrorOutOfMemory);
    if (!emu_charge(EMU_VIRTUAL, gpu, (ptrdiff_t) size)) {
        close(file);
        return emu_error(hipErrorOutOfMemory);
    }
    emu_use_gpu(gpu);
    *handle = emu_new(sizeof(**handle) + EMU_CHUNKS(size));
    (*handle)->references = 1;
    (*handle)->gpu = gpu;
    (*handle)->file = file;
    (*handle)->size = size;
    return hipSuccess;
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != handle, hipErrorInvalidValue);
    drop(handle);
    return hipSuccess;
}

hipError_t hipMemAddressReserve(void **ptr, size_t size, size_t alignment, void *addr,
                                unsigned long long flags)
{
    EMU_ENTER();
    (void) addr;
    EMU_REQUIRE(NULL != ptr && granular(size) && 0 == flags && 0 == (alignment & (alignment - 1)),
                hipErrorInvalidValue);
    *ptr = emu_reserve(size, alignment > EMU_SLOT ? alignment : EMU_SLOT);
    EMU_REQUIRE(NULL != *ptr, hipErrorOutOfMemory);
    struct reservation *reservation = emu_new(sizeof(*reservation));
    pthread_mutex_lock(&lock);
    *reservation = (struct reservation){*ptr, size, reservations};
    reservations = reservation;
    pthread_mutex_unlock(&lock);
    return hipSuccess;
}

hipError_t hipMemAddressFree(void *devPtr, size_t size)
{
    EMU_ENTER();
    pthread_mutex_lock(&lock);
    struct reservation **link = find_vacant(devPtr, size);
    struct reservation *reservation = NULL != link && (*link)->size == size ? *link : NULL;
    if (NULL != reservation) {
        *link = reservation->next;
    }
    pthread_mutex_unlock(&lock);
    EMU_REQUIRE(NULL != reservation, hipErrorInvalidValue);
    emu_unreserve(devPtr, size);
    free(reservation);
    return hipSuccess;
}

hipError_t hipMemMap(void *ptr, size_t size, size_t offset, hipMemGenericAllocationHandle_t handle,
                     unsigned long long flags)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != handle && granular(size) && size <= handle->size && 0 == offset
                    && 0 == flags,
                hipErrorInvalidValue);
    pthread_mutex_lock(&lock);
    bool vacant = NULL != find_vacant(ptr, size);
    pthread_mutex_unlock(&lock);
    EMU_REQUIRE(vacant, hipErrorInvalidValue);
    char *alias = (char *) ptr + EMU_ARENA;
    EMU_REQUIRE(emu_back(alias, size, handle->file, 0), hipErrorOutOfMemory);
    handle->references++;
    emu_publish(&(struct emu_range){
        .base = ptr,
        .alias = alias,
        .size = size,
        .kind = EMU_VIRTUAL,
        .home = handle->gpu,
        .gpu = handle->gpu,
        .chunks = handle->chunks,
        .file = -1,
        .handle = handle,
    });
    return hipSuccess;
}

hipError_t hipMemSetAccess(void *ptr, size_t size, const hipMemAccessDesc *desc, size_t count)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != desc && count > 0 && is_whole_mappings(ptr, size), hipErrorInvalidValue);
    for (char *at = ptr; at < (char *) ptr + size; at += emu_range_near(at)->size) {
        struct emu_range *range = emu_range_near(at);
        for (size_t i = 0; i < count; i++) {
            int gpu = gpu_at(desc[i].location);
            EMU_REQUIRE(gpu >= 0 && emu_can_reach(gpu, range->home), hipErrorInvalidDevice);
            uint64_t bit = EMU_BIT(gpu);
            bool loads = hipMemAccessFlagsProtNone != desc[i].flags;
            bool stores = hipMemAccessFlagsProtReadWrite == desc[i].flags;
            range->allowed[0] = (range->allowed[0] & ~bit) | (loads ? bit : 0);
            range->allowed[1] = (range->allowed[1] & ~bit) | (stores ? bit : 0);
        }
    }
    return hipSuccess;
}

hipError_t hipMemUnmap(void *ptr, size_t size)
{
    EMU_ENTER();
    EMU_REQUIRE(is_whole_mappings(ptr, size), hipErrorInvalidValue);
    for (char *at = ptr; at < (char *) ptr + size;) {
        struct emu_range *range = emu_range_near(at);
        hipMemGenericAllocationHandle_t handle = range->handle;
        at += range->size;
        emu_destroy_range(range);
        drop(handle);
    }
    return hipSuccess;
}
