/* The calls that are alike in HIP and CUDA. */
#include "device/runtime.h"

#include "base/numbers.h"
#include "kernels/kernels.h"

#include <string.h>

_Static_assert(sizeof(hipIpcMemHandle_t) == sizeof(mca_coll_gpu_handle_t), "handles are copied");

void mca_coll_gpu_clear_error(hipError_t error)
{
    if (hipPeekAtLastError() == error) {
        (void) hipGetLastError();
    }
}

int mca_coll_gpu_checked(hipError_t error, const char *doing)
{
    if (hipSuccess == error) {
        return OMPI_SUCCESS;
    }
    mca_coll_gpu_clear_error(error);
    return mca_coll_gpu_fail("%s: %s", doing, hipGetErrorString(error));
}

bool mca_coll_gpu_is_alive(const mca_coll_gpu_memory_t *memory)
{
    mca_coll_gpu_memory_t now;

    mca_coll_gpu_locate(memory->base, &now);
    return 0 != now.context && now.id == memory->id;
}

int mca_coll_gpu_identify(mca_coll_gpu_gpu_info_t *gpu_info)
{
    const char *doing = "identifying the GPU";
    int ordinal;

    memset(gpu_info, 0, sizeof(*gpu_info));
    MCA_COLL_GPU_TRY(hipGetDevice(&ordinal), doing);
    MCA_COLL_GPU_TRY(hipDeviceGetPCIBusId(gpu_info->name.bus, sizeof(gpu_info->name.bus), ordinal),
                     doing);
    MCA_COLL_GPU_TRY(
        hipDeviceGetAttribute(&gpu_info->blocks, hipDeviceAttributeMultiprocessorCount, ordinal),
        doing);
    MCA_COLL_GPU_TRY(
        hipDeviceGetAttribute(&gpu_info->threads, hipDeviceAttributeMaxThreadsPerBlock, ordinal),
        doing);
    gpu_info->threads = MIN(gpu_info->threads, MCA_COLL_GPU_MAX_THREADS);
    mca_coll_gpu_read_uuid(ordinal, &gpu_info->name);
    return OMPI_SUCCESS;
}

int mca_coll_gpu_allocate(size_t bytes, bool coherent, mca_coll_gpu_memory_t *memory)
{
    void *at = NULL;

    MCA_COLL_GPU_TRY(coherent ? mca_coll_gpu_malloc_coherent(&at, bytes) : hipMalloc(&at, bytes),
                     "allocating device memory");
    mca_coll_gpu_locate(at, memory);
    if (0 == memory->context || memory->base != at) {
        mca_coll_gpu_clear_error(hipFree(at));
        *memory = (mca_coll_gpu_memory_t){0};
        return mca_coll_gpu_fail("the runtime does not describe the memory that it allocated");
    }
    return OMPI_SUCCESS;
}

void mca_coll_gpu_free(mca_coll_gpu_memory_t *memory)
{
    if (NULL != memory->base) {
        mca_coll_gpu_checked(hipFree(memory->base), "freeing device memory");
    }
    *memory = (mca_coll_gpu_memory_t){0};
}

int mca_coll_gpu_pin(void *host, size_t bytes, char **device)
{
    const hipError_t error = hipHostGetDevicePointer((void **) device, host, 0);

    if (hipSuccess != error) {
        mca_coll_gpu_clear_error(error);
        MCA_COLL_GPU_TRY(
            hipHostRegister(host, bytes, hipHostRegisterPortable | hipHostRegisterMapped),
            "pinning host memory");
        MCA_COLL_GPU_TRY(hipHostGetDevicePointer((void **) device, host, 0), "mapping host memory");
    }
    return OMPI_SUCCESS;
}

int mca_coll_gpu_export(const mca_coll_gpu_memory_t *memory, mca_coll_gpu_handle_t *handle)
{
    static const hipIpcMemHandle_t blank;
    hipIpcMemHandle_t theirs = blank;

    MCA_COLL_GPU_TRY(hipIpcGetMemHandle(&theirs, memory->base), "exporting an IPC handle");
    /* ROCm 5.7 to 6.1 do not pass HSA's refusal on. */
    if (0 == memcmp(&theirs, &blank, MCA_COLL_GPU_HANDLE_HEAD)) {
        return mca_coll_gpu_fail("exporting an IPC handle: the runtime left it blank");
    }
    memcpy(handle, &theirs, sizeof(*handle));
    return OMPI_SUCCESS;
}

int mca_coll_gpu_import(const mca_coll_gpu_handle_t *handle, char **base)
{
    hipIpcMemHandle_t theirs;

    memcpy(&theirs, handle, sizeof(theirs));
    const hipError_t error =
        hipIpcOpenMemHandle((void **) base, theirs, hipIpcMemLazyEnablePeerAccess);
    const int rc = mca_coll_gpu_checked(error, "opening an IPC handle");
    if (OMPI_SUCCESS != rc) {
        *base = NULL;
    }
    return hipErrorPeerAccessUnsupported == error ? OMPI_ERR_UNREACH : rc;
}

void mca_coll_gpu_unimport(char *base)
{
    mca_coll_gpu_checked(hipIpcCloseMemHandle(base), "closing an IPC handle");
}
