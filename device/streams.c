#include "device/streams.h"

#include "base/numbers.h"
#include "device/context_state.h"
#include "device/runtime.h"
#include "kernels/kernels.h"

mca_coll_gpu_stream_t mca_coll_gpu_side_stream(mca_coll_gpu_context_t context)
{
    const mca_coll_gpu_context_state_t *state =
        0 != context ? mca_coll_gpu_state_of(context) : NULL;

    return (mca_coll_gpu_stream_t){context, NULL != state ? state->side_stream : NULL};
}

mca_coll_gpu_stream_t mca_coll_gpu_stream_behind_program(mca_coll_gpu_context_t context)
{
    hipStreamCaptureStatus status;
    const hipError_t error = hipStreamIsCapturing(NULL, &status);

    if (hipSuccess != error) {
        mca_coll_gpu_clear_error(error);
    }
    return (mca_coll_gpu_stream_t){context, hipErrorStreamCaptureImplicit == error
                                                ? mca_coll_gpu_blocking_stream(context)
                                                : NULL};
}

mca_coll_gpu_capture_t mca_coll_gpu_capture_of(mca_coll_gpu_stream_t stream)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const hipError_t error =
        NULL != stream.handle ? hipStreamIsCapturing(stream.handle, &status) : hipSuccess;

    if (hipSuccess != error) {
        mca_coll_gpu_clear_error(error);
        return MCA_COLL_GPU_NOT_CAPTURED;
    }
    return hipStreamCaptureStatusNone == status     ? MCA_COLL_GPU_NOT_CAPTURED
           : hipStreamCaptureStatusActive == status ? MCA_COLL_GPU_CAPTURED
                                                    : MCA_COLL_GPU_CAPTURE_INVALID;
}

bool mca_coll_gpu_is_broken(mca_coll_gpu_stream_t stream)
{
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(stream.context);
    const hipError_t error = hipStreamQuery(stream.handle);

    if (hipSuccess != error) {
        mca_coll_gpu_clear_error(error);
    }
    mca_coll_gpu_pop_context(guard);
    return hipSuccess != error && hipErrorNotReady != error;
}

int mca_coll_gpu_copy(mca_coll_gpu_stream_t stream, void *to, const void *from, size_t bytes)
{
    return mca_coll_gpu_checked(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream.handle),
                                "copying to or from the GPU");
}

/* CUDA gives a short copy from the host to the engine that runs kernels, but a copy of rows with
 * gaps to a copy engine. So this copies the first and third quarter, and then the second and
 * fourth. */
int mca_coll_gpu_copy_out_of_turn(mca_coll_gpu_stream_t stream, char *to, const char *from,
                                  size_t bytes)
{
    const size_t pitch = bytes / 2, width = divide_up(bytes, 4);
    const size_t starts[] = {0, bytes - pitch - width};

    if (pitch <= width) {
        return mca_coll_gpu_copy(stream, to, from, bytes);
    }
    for (int i = 0; i < MCA_COLL_GPU_COUNT(starts); ++i) {
        MCA_COLL_GPU_TRY(hipMemcpy2DAsync(to + starts[i], pitch, from + starts[i], pitch, width, 2,
                                          hipMemcpyDefault, stream.handle),
                         "copying to the GPU");
    }
    return OMPI_SUCCESS;
}

int mca_coll_gpu_zero(mca_coll_gpu_stream_t stream, void *at, size_t bytes)
{
    return mca_coll_gpu_checked(hipMemsetAsync(at, 0, bytes, stream.handle),
                                "clearing device memory");
}

int mca_coll_gpu_queue_kernel(mca_coll_gpu_stream_t stream, const void *kernel, const void *args,
                              size_t blocks, int threads)
{
    return mca_coll_gpu_checked(hipLaunchKernel(kernel, (dim3){blocks, 1, 1}, (dim3){threads, 1, 1},
                                                (void **) &args, 0, stream.handle),
                                "launching a kernel");
}

/* A capture takes such launches from CUDA 12.3. */
#if MCA_COLL_GPU_CUDA && CUDART_VERSION >= 12030

bool mca_coll_gpu_can_launch_early(void)
{
    struct cudaFuncAttributes compiled;
    int driver = 0;

    return cudaSuccess == cudaDriverGetVersion(&driver) && driver >= 12030
           && cudaSuccess == cudaFuncGetAttributes(&compiled, mca_coll_gpu_direct_kernel())
           && compiled.ptxVersion >= 90;
}

int mca_coll_gpu_queue_kernel_early(mca_coll_gpu_stream_t stream, const void *kernel,
                                    const void *args, size_t blocks, int threads)
{
    cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                 .val.programmaticStreamSerializationAllowed = 1};
    const cudaLaunchConfig_t launch = {{blocks, 1, 1}, {threads, 1, 1}, 0,
                                       stream.handle,  &early,          1};

    return mca_coll_gpu_checked(cudaLaunchKernelExC(&launch, kernel, (void **) &args),
                                "launching a kernel");
}

#else

bool mca_coll_gpu_can_launch_early(void)
{
    return false;
}

int mca_coll_gpu_queue_kernel_early(mca_coll_gpu_stream_t stream, const void *kernel,
                                    const void *args, size_t blocks, int threads)
{
    return mca_coll_gpu_queue_kernel(stream, kernel, args, blocks, threads);
}

#endif

bool mca_coll_gpu_stream_is_idle(hipStream_t stream, uint32_t *abort, int *rc)
{
    /* The default stream comes here only if the runtime had no other to give. It cannot be polled,
     * for the reasons in device/marks.h. */
    const hipError_t error = NULL != stream ? hipStreamQuery(stream) : hipStreamSynchronize(stream);

    if (hipErrorNotReady == error) {
        mca_coll_gpu_clear_error(error);
        return false;
    }
    if (hipSuccess != error) {
        /* Work may be running still, and must not outlive the call. */
        if (NULL != abort) {
            __atomic_store_n(abort, 1, __ATOMIC_RELAXED);
        }
        mca_coll_gpu_clear_error(error);
        mca_coll_gpu_clear_error(hipStreamSynchronize(stream));
        *rc = mca_coll_gpu_checked(error, "waiting for a stream");
    }
    return true;
}

bool mca_coll_gpu_is_idle(mca_coll_gpu_stream_t stream, int *rc)
{
    if (0 == stream.context) {
        return true;
    }
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(stream.context);
    const bool idle = guard.failed || mca_coll_gpu_stream_is_idle(stream.handle, NULL, rc);

    *rc = guard.failed ? OMPI_ERROR : *rc;
    mca_coll_gpu_pop_context(guard);
    return idle;
}

bool mca_coll_gpu_both_idle(const mca_coll_gpu_stream_t streams[2], int *rc)
{
    const bool same =
        streams[0].context == streams[1].context && streams[0].handle == streams[1].handle;

    return mca_coll_gpu_is_idle(streams[0], rc) && (same || mca_coll_gpu_is_idle(streams[1], rc));
}
