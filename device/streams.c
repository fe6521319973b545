#include "device/streams.h"

#include "base/numbers.h"
#include "device/runtime.h"

/* The runtime does not say whether a device reset has destroyed a stream, and may crash on one that
 * it has. It does say whether an allocation is still there, so each stream has a tiny one. */
typedef struct {
    mca_coll_gpu_stream_t stream;
    mca_coll_gpu_memory_t reset_probe;
} side_t;

static side_t sides[64];
static opal_mutex_t sides_lock = OPAL_MUTEX_STATIC_INIT;

static bool is_open(const side_t *side)
{
    return NULL != side->stream.handle && mca_coll_gpu_is_alive(&side->reset_probe);
}

static void open_side(side_t *side, mca_coll_gpu_context_t context)
{
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(context);
    hipStream_t stream;

    /* The stream comes first, since freeing the allocation would wait for the whole GPU. */
    *side = (side_t){.stream.context = context};
    if (!guard.failed
        && OMPI_SUCCESS
               == mca_coll_gpu_checked(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking),
                                       "creating a stream")) {
        if (OMPI_SUCCESS == mca_coll_gpu_allocate(1, false, &side->reset_probe)) {
            side->stream.handle = stream;
        } else {
            mca_coll_gpu_checked(hipStreamDestroy(stream), "destroying a stream");
        }
    }
    mca_coll_gpu_pop_context(guard);
}

mca_coll_gpu_stream_t mca_coll_gpu_side_stream(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_stream_t stream = mca_coll_gpu_default_stream(context);

    if (0 == context) {
        return stream;
    }
    OPAL_THREAD_LOCK(&sides_lock);
    for (side_t *side = sides; side < sides + MCA_COLL_GPU_COUNT(sides); ++side) {
        if (context == side->stream.context || 0 == side->stream.context) {
            if (!is_open(side)) {
                open_side(side, context);
            }
            stream = side->stream;
            break;
        }
    }
    OPAL_THREAD_UNLOCK(&sides_lock);
    return stream;
}

void mca_coll_gpu_side_streams_close(void)
{
    for (side_t *side = sides; side < sides + MCA_COLL_GPU_COUNT(sides); ++side) {
        if (is_open(side)) {
            const mca_coll_gpu_context_guard_t guard =
                mca_coll_gpu_push_context(side->stream.context);

            mca_coll_gpu_checked(hipStreamDestroy(side->stream.handle), "destroying a stream");
            mca_coll_gpu_free(&side->reset_probe);
            mca_coll_gpu_pop_context(guard);
        }
        *side = (side_t){0};
    }
}

int mca_coll_gpu_copy(mca_coll_gpu_stream_t stream, void *to, const void *from, size_t bytes)
{
    return mca_coll_gpu_checked(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream.handle),
                                "copying to or from the GPU");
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

bool mca_coll_gpu_stream_is_idle(hipStream_t stream, uint32_t *abort, int *rc)
{
    const hipError_t error = hipStreamQuery(stream);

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

static void *record_event(void)
{
    const char *doing = "marking the default stream";
    hipEvent_t event;

    if (OMPI_SUCCESS
        != mca_coll_gpu_checked(hipEventCreateWithFlags(&event, hipEventDisableTiming), doing)) {
        return NULL;
    }
    if (OMPI_SUCCESS != mca_coll_gpu_checked(hipEventRecord(event, NULL), doing)) {
        mca_coll_gpu_checked(hipEventDestroy(event), doing);
        return NULL;
    }
    return event;
}

/* A failure here is left for the wait to find. */
mca_coll_gpu_mark_t mca_coll_gpu_mark(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_mark_t mark = {context, NULL};
    int rc = OMPI_SUCCESS;

    if (mca_coll_gpu_is_idle(mca_coll_gpu_default_stream(context), &rc)) {
        mark.context = OMPI_SUCCESS == rc ? 0 : context;
    } else {
        const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(context);

        mark.event = guard.failed ? NULL : record_event();
        mca_coll_gpu_pop_context(guard);
    }
    return mark;
}

bool mca_coll_gpu_mark_passed(mca_coll_gpu_mark_t *mark, int *rc)
{
    if (NULL != mark->event) {
        const hipError_t error = hipEventQuery(mark->event);

        if (hipSuccess != error) {
            mca_coll_gpu_clear_error(error);
        }
        if (hipErrorNotReady == error) {
            return false;
        }
        mca_coll_gpu_checked(hipEventDestroy(mark->event), "destroying an event");
        *mark = (mca_coll_gpu_mark_t){hipSuccess == error ? 0 : mark->context, NULL};
    }
    if (mca_coll_gpu_is_idle(mca_coll_gpu_default_stream(mark->context), rc)) {
        mark->context = 0;
    }
    return 0 == mark->context;
}
