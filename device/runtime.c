/* Errors, contexts and GPUs, as far as they are alike in HIP and CUDA. */
#include "device/runtime.h"

#include "base/numbers.h"
#include "kernels/kernels.h"

#include <string.h>

/* The context of this thread's outermost push, which has also relaxed its capture mode; and how
 * many inner pushes have made another one current. */
static _Thread_local struct {
    mca_coll_gpu_context_t context;
    int switches;
} pushed;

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
    uint64_t id;

    return mca_coll_gpu_buffer_id(memory->base, &id) && id == memory->id;
}

mca_coll_gpu_context_guard_t mca_coll_gpu_push_context(mca_coll_gpu_context_t context)
{
    if (0 == context || (context == pushed.context && 0 == pushed.switches)) {
        return (mca_coll_gpu_context_guard_t){0};
    }
    mca_coll_gpu_context_guard_t guard = mca_coll_gpu_make_current(context);

    if (0 == pushed.context && !guard.failed) {
        mca_coll_gpu_relax_captures(true);
        guard.relaxed = true;
        pushed.context = context;
    } else {
        pushed.switches += guard.switched;
    }
    return guard;
}

void mca_coll_gpu_pop_context(mca_coll_gpu_context_guard_t guard)
{
    if (guard.relaxed) {
        mca_coll_gpu_relax_captures(false);
        pushed.context = 0;
    } else if (guard.switched) {
        --pushed.switches;
    }
    if (guard.switched) {
        mca_coll_gpu_restore_current(guard.previous);
    }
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
    gpu_info->under_mps = mca_coll_gpu_is_under_mps(ordinal);
    return OMPI_SUCCESS;
}

int mca_coll_gpu_current_gpu_index(void)
{
    int ordinal;

    return OMPI_SUCCESS == mca_coll_gpu_checked(hipGetDevice(&ordinal), "reading the device")
               ? ordinal % MCA_COLL_GPU_MAX_POOLS
               : 0;
}

size_t mca_coll_gpu_free_bytes(void)
{
    size_t available, total;

    return OMPI_SUCCESS
                   == mca_coll_gpu_checked(hipMemGetInfo(&available, &total),
                                           "reading the free memory")
               ? available
               : 0;
}
