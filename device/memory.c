/* Allocating, pinning and sharing memory. Any of these calls can fail in a healthy program. */
#include "device/aside.h"
#include "device/runtime.h"

#include <string.h>

_Static_assert(sizeof(hipIpcMemHandle_t) == sizeof(mca_coll_gpu_handle_t), "handles are copied");

/* The arguments and the result of any of them. */
typedef struct {
    void *host, *device;
    size_t bytes;
    bool coherent;
    hipIpcMemHandle_t handle;
} operands_t;

static int allocate(void *argument)
{
    operands_t *of = argument;

    return mca_coll_gpu_checked(of->coherent ? mca_coll_gpu_malloc_coherent(&of->device, of->bytes)
                                             : hipMalloc(&of->device, of->bytes),
                                "allocating device memory");
}

int mca_coll_gpu_allocate(size_t bytes, bool coherent, mca_coll_gpu_memory_t *memory)
{
    operands_t of = {.bytes = bytes, .coherent = coherent};
    const int rc = mca_coll_gpu_call_keeping_error(allocate, &of);

    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    mca_coll_gpu_locate(of.device, memory);
    if (0 == memory->context || memory->base != of.device) {
        mca_coll_gpu_clear_error(hipFree(of.device));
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

static int pin(void *argument)
{
    operands_t *of = argument;
    const hipError_t error = hipHostGetDevicePointer(&of->device, of->host, 0);

    if (hipSuccess != error) {
        mca_coll_gpu_clear_error(error);
        MCA_COLL_GPU_TRY(
            hipHostRegister(of->host, of->bytes, hipHostRegisterPortable | hipHostRegisterMapped),
            "pinning host memory");
        MCA_COLL_GPU_TRY(hipHostGetDevicePointer(&of->device, of->host, 0), "mapping host memory");
    }
    return OMPI_SUCCESS;
}

int mca_coll_gpu_pin(void *host, size_t bytes, char **device)
{
    operands_t of = {.host = host, .bytes = bytes};
    const int rc = mca_coll_gpu_call_keeping_error(pin, &of);

    *device = OMPI_SUCCESS == rc ? of.device : NULL;
    return rc;
}

static int unpin(void *host)
{
    mca_coll_gpu_unregister(host);
    return OMPI_SUCCESS;
}

void mca_coll_gpu_unpin(void *host)
{
    mca_coll_gpu_call_keeping_error(unpin, host);
}

static int get_handle(void *argument)
{
    static const hipIpcMemHandle_t blank;
    operands_t *of = argument;

    MCA_COLL_GPU_TRY(hipIpcGetMemHandle(&of->handle, of->device), "exporting an IPC handle");
    /* ROCm 5.7 to 6.1 do not pass HSA's refusal on. */
    return 0 == memcmp(&of->handle, &blank, MCA_COLL_GPU_HANDLE_HEAD)
               ? mca_coll_gpu_fail("exporting an IPC handle: the runtime left it blank")
               : OMPI_SUCCESS;
}

int mca_coll_gpu_export(const mca_coll_gpu_memory_t *memory, mca_coll_gpu_handle_t *handle)
{
    operands_t of = {.device = memory->base};
    const int rc = mca_coll_gpu_call_keeping_error(get_handle, &of);

    memcpy(handle, &of.handle, sizeof(*handle));
    return rc;
}

static int open_handle(void *argument)
{
    operands_t *of = argument;
    const hipError_t error =
        hipIpcOpenMemHandle(&of->device, of->handle, hipIpcMemLazyEnablePeerAccess);
    const int rc = mca_coll_gpu_checked(error, "opening an IPC handle");

    if (hipErrorAlreadyMapped == error) {
        return OMPI_ERR_RESOURCE_BUSY;
    }
    return hipErrorPeerAccessUnsupported == error ? OMPI_ERR_UNREACH : rc;
}

int mca_coll_gpu_import(const mca_coll_gpu_handle_t *handle, char **base)
{
    operands_t of = {0};

    memcpy(&of.handle, handle, sizeof(of.handle));
    const int rc = mca_coll_gpu_call_keeping_error(open_handle, &of);

    *base = OMPI_SUCCESS == rc ? of.device : NULL;
    return rc;
}
