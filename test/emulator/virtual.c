/*
 * The virtual-memory calls: addresses and memory that are made apart, and then mapped. HSA's calls
 * share such memory with other processes, as its file, which also holds the states of its chunks.
 */
#include "ranges.h"

#include <fcntl.h>
#include <hsa/hsa_ext_amd.h>
#include <sys/mman.h>
#include <unistd.h>

struct ihipMemGenericAllocationHandle {
    atomic_int references; /* the program's, and one for each mapping */
    int file;              /* of an imported one, only until it is mapped */
    bool imported;
    struct trailer *trailer;
};

/* It follows the memory in the file. */
struct trailer {
    size_t size;
    int gpu;
    atomic_uchar chunks[];
};

#define TRAILER_BYTES EMU_SLOT
_Static_assert(sizeof(struct trailer) + EMU_CHUNKS(EMU_GPU_MEMORY) <= TRAILER_BYTES,
               "every chunk has a state");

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

static hipMemGenericAllocationHandle_t new_handle(int file, size_t size, bool imported)
{
    hipMemGenericAllocationHandle_t handle = emu_new(sizeof(*handle));
    handle->references = 1;
    handle->file = file;
    handle->imported = imported;
    handle->trailer =
        mmap(NULL, TRAILER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t) size);
    if (MAP_FAILED == handle->trailer) {
        EMU_ABORT("cannot map the record of virtual memory");
    }
    return handle;
}

static void drop(hipMemGenericAllocationHandle_t handle)
{
    if (0 == --handle->references) {
        emu_charge(handle->imported ? EMU_IMPORTED : EMU_VIRTUAL, handle->trailer->gpu,
                   -(ptrdiff_t) handle->trailer->size);
        munmap(handle->trailer, TRAILER_BYTES);
        if (handle->file >= 0) {
            close(handle->file);
        }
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
    int file = size <= EMU_GPU_MEMORY ? emu_new_file(size + TRAILER_BYTES) : -1;
    EMU_REQUIRE(file >= 0, hipErrorOutOfMemory);
    if (!emu_charge(EMU_VIRTUAL, gpu, (ptrdiff_t) size)) {
        close(file);
        return emu_error(hipErrorOutOfMemory);
    }
    emu_use_gpu(gpu);
    *handle = new_handle(file, size, false);
    *(*handle)->trailer = (struct trailer){size, gpu};
    return hipSuccess;
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != handle, hipErrorInvalidValue);
    drop(handle);
    return hipSuccess;
}

static hipError_t reserve(void **ptr, size_t size, size_t alignment, uint64_t flags)
{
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

hipError_t hipMemAddressReserve(void **ptr, size_t size, size_t alignment, void *addr,
                                unsigned long long flags)
{
    EMU_ENTER();
    (void) addr;
    return reserve(ptr, size, alignment, flags);
}

static hipError_t unreserve(void *devPtr, size_t size)
{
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

hipError_t hipMemAddressFree(void *devPtr, size_t size)
{
    EMU_ENTER();
    return unreserve(devPtr, size);
}

static hipError_t map(void *ptr, size_t size, size_t offset, hipMemGenericAllocationHandle_t handle,
                      uint64_t flags)
{
    EMU_REQUIRE(NULL != handle && granular(size) && size <= handle->trailer->size && 0 == offset
                    && 0 == flags,
                hipErrorInvalidValue);
    pthread_mutex_lock(&lock);
    bool vacant = NULL != find_vacant(ptr, size);
    pthread_mutex_unlock(&lock);
    EMU_REQUIRE(vacant, hipErrorInvalidValue);
    char *alias = (char *) ptr + EMU_ARENA;
    EMU_REQUIRE(emu_back(alias, size, handle->file, 0), hipErrorOutOfMemory);
    handle->references++;
    if (handle->imported) {
        close(handle->file);
        handle->file = -1;
    }
    emu_publish(&(struct emu_range){
        .base = ptr,
        .alias = alias,
        .size = size,
        .kind = EMU_VIRTUAL,
        .home = handle->trailer->gpu,
        .gpu = handle->trailer->gpu,
        .chunks = handle->trailer->chunks,
        .file = -1,
        .handle = handle,
    });
    return hipSuccess;
}

hipError_t hipMemMap(void *ptr, size_t size, size_t offset, hipMemGenericAllocationHandle_t handle,
                     unsigned long long flags)
{
    EMU_ENTER();
    return map(ptr, size, offset, handle, flags);
}

static hipError_t set_access(char *ptr, size_t size, int gpu, bool loads, bool stores)
{
    EMU_REQUIRE(is_whole_mappings(ptr, size), hipErrorInvalidValue);
    for (char *at = ptr; at < ptr + size; at += emu_range_near(at)->size) {
        struct emu_range *range = emu_range_near(at);
        EMU_REQUIRE(gpu >= 0 && emu_can_reach(gpu, range->home), hipErrorInvalidDevice);
        uint64_t bit = EMU_BIT(gpu);
        range->allowed[0] = (range->allowed[0] & ~bit) | (loads ? bit : 0);
        range->allowed[1] = (range->allowed[1] & ~bit) | (stores ? bit : 0);
    }
    return hipSuccess;
}

hipError_t hipMemSetAccess(void *ptr, size_t size, const hipMemAccessDesc *desc, size_t count)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != desc && count > 0, hipErrorInvalidValue);
    for (size_t i = 0; i < count; i++) {
        EMU_TRY(set_access(ptr, size, gpu_at(desc[i].location),
                           hipMemAccessFlagsProtNone != desc[i].flags,
                           hipMemAccessFlagsProtReadWrite == desc[i].flags));
    }
    return hipSuccess;
}

static hipError_t unmap(void *ptr, size_t size)
{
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

hipError_t hipMemUnmap(void *ptr, size_t size)
{
    EMU_ENTER();
    return unmap(ptr, size);
}

/* HSA's calls. The headers have them only from ROCm 6.0, with a handle and an access of these
 * shapes. */
#if HSA_AMD_INTERFACE_VERSION_MAJOR == 1 && HSA_AMD_INTERFACE_VERSION_MINOR < 4
typedef struct {
    uint64_t handle;
} hsa_amd_vmem_alloc_handle_t;

typedef struct {
    hsa_access_permission_t permissions;
    hsa_agent_t agent_handle;
} hsa_amd_memory_access_desc_t;
#endif

/* Declares one, and begins its definition. */
#define HSA_FUNCTION(name, ...)                                                                    \
    __attribute__((visibility("default"))) hsa_status_t name(__VA_ARGS__);                         \
    hsa_status_t name(__VA_ARGS__)

#define HSA_REQUIRE(condition)                                                                     \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return HSA_STATUS_ERROR_INVALID_ARGUMENT;                                              \
        }                                                                                          \
    } while (0)

#define HSA_ENTER()                                                                                \
    static struct emu_function this_function = {.name = __func__};                                 \
    HSA_REQUIRE(!emu_count(&this_function) && emu_since(6, 0))

/* HIP's part of the emulator has noted an error as the thread's last. The component never makes
 * these calls with bad arguments, so that ends the test. */
static hsa_status_t must_succeed(hipError_t error, const char *function)
{
    if (hipSuccess != error) {
        EMU_ABORT("%s: %s", function, hipGetErrorString(error));
    }
    return HSA_STATUS_SUCCESS;
}

static hipMemGenericAllocationHandle_t handle_in(hsa_amd_vmem_alloc_handle_t handle)
{
    return (hipMemGenericAllocationHandle_t) (uintptr_t) handle.handle;
}

/* As in ROCm, it takes only the first address of a mapping. */
HSA_FUNCTION(hsa_amd_vmem_retain_alloc_handle, hsa_amd_vmem_alloc_handle_t *memory_handle,
             void *addr)
{
    HSA_ENTER();
    const struct emu_range *range = emu_range_near(addr);
    HSA_REQUIRE(NULL != range && EMU_VIRTUAL == range->kind && addr == range->base);
    range->handle->references++;
    memory_handle->handle = (uintptr_t) range->handle;
    return HSA_STATUS_SUCCESS;
}

HSA_FUNCTION(hsa_amd_vmem_handle_release, hsa_amd_vmem_alloc_handle_t memory_handle)
{
    drop(handle_in(memory_handle));
    return HSA_STATUS_SUCCESS;
}

HSA_FUNCTION(hsa_amd_vmem_export_shareable_handle, int *dmabuf_fd,
             hsa_amd_vmem_alloc_handle_t handle, uint64_t flags)
{
    HSA_ENTER();
    HSA_REQUIRE(0 == flags
                && (*dmabuf_fd = fcntl(handle_in(handle)->file, F_DUPFD_CLOEXEC, 0)) >= 0);
    return HSA_STATUS_SUCCESS;
}

HSA_FUNCTION(hsa_amd_vmem_import_shareable_handle, int dmabuf_fd,
             hsa_amd_vmem_alloc_handle_t *handle)
{
    HSA_ENTER();
    const off_t size = lseek(dmabuf_fd, 0, SEEK_END) - (off_t) TRAILER_BYTES;
    const int file = size > 0 ? fcntl(dmabuf_fd, F_DUPFD_CLOEXEC, 0) : -1;
    HSA_REQUIRE(file >= 0);
    hipMemGenericAllocationHandle_t imported = new_handle(file, size, true);
    emu_charge(EMU_IMPORTED, imported->trailer->gpu, size);
    handle->handle = (uintptr_t) imported;
    return HSA_STATUS_SUCCESS;
}

HSA_FUNCTION(hsa_amd_vmem_address_reserve, void **va, size_t size, uint64_t address, uint64_t flags)
{
    HSA_ENTER();
    (void) address;
    return must_succeed(reserve(va, size, 0, flags), __func__);
}

HSA_FUNCTION(hsa_amd_vmem_address_free, void *va, size_t size)
{
    return must_succeed(unreserve(va, size), __func__);
}

HSA_FUNCTION(hsa_amd_vmem_map, void *va, size_t size, size_t in_offset,
             hsa_amd_vmem_alloc_handle_t memory_handle, uint64_t flags)
{
    HSA_ENTER();
    return must_succeed(map(va, size, in_offset, handle_in(memory_handle), flags), __func__);
}

HSA_FUNCTION(hsa_amd_vmem_unmap, void *va, size_t size)
{
    return must_succeed(unmap(va, size), __func__);
}

HSA_FUNCTION(hsa_amd_vmem_set_access, void *va, size_t size,
             const hsa_amd_memory_access_desc_t *desc, size_t desc_cnt)
{
    HSA_ENTER();
    HSA_REQUIRE(1 == desc_cnt);
    return must_succeed(set_access(va, size, (int) desc->agent_handle.handle - 1,
                                   0 != (desc->permissions & HSA_ACCESS_PERMISSION_RO),
                                   HSA_ACCESS_PERMISSION_RW == desc->permissions),
                        __func__);
}
