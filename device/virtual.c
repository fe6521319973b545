/*
 * CUDA has these calls only in its driver. On ROCm we use HSA's, because HIP's differ between
 * releases in how they take a descriptor and in whether they count references. Both kinds return 0
 * for success, and leave no error in the runtime.
 */
#include "device/virtual.h"

#include "base/array.h"
#include "device/context_state.h"
#include "device/runtime.h"

#include <stdlib.h>

typedef uint64_t handle_t;

enum {
    MISSING = -1 /* in place of the status of a function that this release lacks */
};

/* Calls a function of the driver, which takes those types. */
#define DRIVER(name, types, ...)                                                                   \
    (NULL == mca_coll_gpu_driver_function(name)                                                    \
         ? MISSING                                                                                 \
         : ((int(*) types) mca_coll_gpu_driver_function(name))(                                    \
             __VA_ARGS__)) /* NOLINT(bugprone-macro-parentheses) */

#if MCA_COLL_GPU_CUDA

#    include <cuda.h>

#    define RETAIN "cuMemRetainAllocationHandle"
#    define RELEASE "cuMemRelease"
#    define MAP "cuMemMap"
#    define UNMAP "cuMemUnmap"
#    define UNRESERVE "cuMemAddressFree"

static int export_handle(handle_t handle, int *file)
{
    return DRIVER("cuMemExportToShareableHandle", (int *, handle_t, int, uint64_t), file, handle,
                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
}

static int import_handle(int file, handle_t *handle)
{
    return DRIVER("cuMemImportFromShareableHandle", (handle_t *, intptr_t, int), handle, file,
                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
}

static int reserve(char **base, size_t bytes)
{
    return DRIVER("cuMemAddressReserve", (char **, size_t, size_t, char *, uint64_t), base, bytes,
                  0, NULL, 0);
}

static int grant_access(char *at, size_t bytes)
{
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const int status = DRIVER("cuCtxGetDevice", (int *), &access.location.id);

    return 0 != status ? status
                       : DRIVER("cuMemSetAccess", (char *, size_t, CUmemAccessDesc *, size_t), at,
                                bytes, &access, 1);
}

#else

#    include <hsa/hsa_ext_amd.h>

#    define RETAIN "hsa_amd_vmem_retain_alloc_handle"
#    define RELEASE "hsa_amd_vmem_handle_release"
#    define MAP "hsa_amd_vmem_map"
#    define UNMAP "hsa_amd_vmem_unmap"
#    define UNRESERVE "hsa_amd_vmem_address_free"

/* HSA's headers have it from ROCm 6.0. */
typedef struct {
    hsa_access_permission_t permissions;
    hsa_agent_t agent;
} access_t;

static int export_handle(handle_t handle, int *file)
{
    return DRIVER("hsa_amd_vmem_export_shareable_handle", (int *, handle_t, uint64_t), file, handle,
                  0);
}

static int import_handle(int file, handle_t *handle)
{
    return DRIVER("hsa_amd_vmem_import_shareable_handle", (int, handle_t *), file, handle);
}

static int reserve(char **base, size_t bytes)
{
    return DRIVER("hsa_amd_vmem_address_reserve", (char **, size_t, uint64_t, uint64_t), base,
                  bytes, 0, 0);
}

/* HIP does not name a device's agent, but HSA names the owner of memory that we have there. */
static int grant_access(char *at, size_t bytes)
{
    const mca_coll_gpu_context_state_t *state =
        mca_coll_gpu_state_of(mca_coll_gpu_current_context());
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};

    if (NULL == state
        || HSA_STATUS_SUCCESS
               != hsa_amd_pointer_info(state->reset_probe.base, &info, NULL, NULL, NULL)) {
        return HSA_STATUS_ERROR_INVALID_AGENT;
    }
    access_t access = {HSA_ACCESS_PERMISSION_RW, info.agentOwner};

    return DRIVER("hsa_amd_vmem_set_access", (char *, size_t, access_t *, size_t), at, bytes,
                  &access, 1);
}

#endif

static int checked(int status, const char *doing)
{
    return 0 == status ? OMPI_SUCCESS
                       : mca_coll_gpu_fail("%s virtual memory: driver error %d", doing, status);
}

static void release(handle_t handle)
{
    checked(DRIVER(RELEASE, (handle_t), handle), "releasing");
}

int mca_coll_gpu_virtual_export(const mca_coll_gpu_memory_t *piece, int *file)
{
    handle_t handle = 0;
    int status = DRIVER(RETAIN, (handle_t *, char *), &handle, piece->base);

    if (0 == status) {
        status = export_handle(handle, file);
        release(handle);
    }
    return checked(status, "exporting");
}

int mca_coll_gpu_virtual_open(mca_coll_gpu_virtual_import_t *import, size_t bytes)
{
    char *base = NULL;
    const int rc = checked(reserve(&base, bytes), "reserving");

    if (OMPI_SUCCESS == rc) {
        *import = (mca_coll_gpu_virtual_import_t){.base = base, .bytes = bytes};
    }
    return rc;
}

int mca_coll_gpu_virtual_append(mca_coll_gpu_virtual_import_t *import, int file, size_t bytes)
{

    char *at = import->base + import->mapped_bytes;
    handle_t handle = 0;

    if (!mca_coll_gpu_array_reach(&import->piece_bytes, &import->capacity, sizeof(bytes),
                                  import->piece_count)) {
        return mca_coll_gpu_fail("out of host memory");
    }

    int status = import_handle(file, &handle);

    if (0 == status) {
        /* From here on the mapping keeps the memory alive. */
        status = DRIVER(MAP, (char *, size_t, size_t, handle_t, uint64_t), at, bytes, 0, handle, 0);
        release(handle);
    }
    if (0 == status) {
        import->piece_bytes[import->piece_count++] = bytes;
        import->mapped_bytes += bytes;
        status = grant_access(at, bytes);
    }
    return checked(status, "mapping");
}

void mca_coll_gpu_virtual_close(mca_coll_gpu_virtual_import_t *import)
{
    char *at = import->base;

    for (int i = 0; i < import->piece_count; at += import->piece_bytes[i++]) {
        checked(DRIVER(UNMAP, (char *, size_t), at, import->piece_bytes[i]), "unmapping");
    }
    if (NULL != import->base) {
        checked(DRIVER(UNRESERVE, (char *, size_t), import->base, import->bytes), "freeing");
    }
    free(import->piece_bytes);
    *import = (mca_coll_gpu_virtual_import_t){0};
}
