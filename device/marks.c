#include "device/marks.h"

#include "base/params.h"
#include "device/context_state.h"
#include "device/runtime.h"

/* A kernel stores its flag about 2 us before its stream reads as idle. On CUDA a few queries wait
 * that out, for less than an event costs. */
enum {
    QUERIES = MCA_COLL_GPU_CUDA ? 8 : 1
};

enum {
    MOST_ATTEMPTS = 8
};

static bool default_stream_is_idle(mca_coll_gpu_context_t context)
{
    for (int i = 0; i < QUERIES && NULL == mca_coll_gpu_stream_behind_program(context).handle;
         ++i) {
        const hipError_t error = hipStreamQuery(NULL);

        if (hipSuccess == error) {
            return true;
        }
        mca_coll_gpu_clear_error(error);
    }
    return false;
}

static void *record_event(mca_coll_gpu_context_t context, void *stream, bool all_streams)
{
    hipEvent_t event = mca_coll_gpu_take_event(context);

    if (NULL == event) {
        return NULL;
    }
    const hipError_t error =
        all_streams
            ? mca_coll_gpu_record_all_streams(event)
            : hipEventRecord(event, NULL != stream
                                        ? stream
                                        : mca_coll_gpu_stream_behind_program(context).handle);

    if (OMPI_SUCCESS != mca_coll_gpu_checked(error, "marking the program's work")) {
        mca_coll_gpu_return_event(context, event);
        return NULL;
    }
    return event;
}

/* A failure here is left for the wait to find. */
static mca_coll_gpu_mark_t mark_work(mca_coll_gpu_context_t context, void *stream, bool all_streams)
{
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(context);
    mca_coll_gpu_mark_t mark = {context, stream, NULL, all_streams, 1};

    if (0 != context && !guard.failed) {
        if (NULL == stream && !all_streams && default_stream_is_idle(context)) {
            mark.context = 0;
        } else {
            mark.event = record_event(context, stream, all_streams);
        }
    }
    mca_coll_gpu_pop_context(guard);
    return mark;
}

mca_coll_gpu_mark_t mca_coll_gpu_mark(mca_coll_gpu_context_t context)
{
    return mark_work(context, NULL, false);
}

mca_coll_gpu_mark_t mca_coll_gpu_mark_stream(mca_coll_gpu_stream_t stream)
{
    return mark_work(stream.context, stream.handle, false);
}

mca_coll_gpu_mark_t mca_coll_gpu_mark_program(mca_coll_gpu_context_t context)
{
    const int awaited = mca_coll_gpu_params.wait_for;

    return mark_work(MCA_COLL_GPU_WAIT_FOR_NONE == awaited ? 0 : context, NULL,
                     MCA_COLL_GPU_WAIT_FOR_DEVICE == awaited);
}

/* Without an event there is only the blocking call, which also tells whether the work has failed.
 */
static int synchronize(void *stream, bool all_streams, uint32_t *abort)
{
    if (NULL != abort) {
        __atomic_store_n(abort, 1, __ATOMIC_RELAXED);
    }
    return mca_coll_gpu_checked(all_streams ? hipDeviceSynchronize() : hipStreamSynchronize(stream),
                                "waiting for a stream");
}

void mca_coll_gpu_drop_mark(mca_coll_gpu_mark_t *mark)
{
    if (NULL != mark->event) {
        mca_coll_gpu_return_event(mark->context, mark->event);
    }
    *mark = (mca_coll_gpu_mark_t){0};
}

bool mca_coll_gpu_mark_passed(mca_coll_gpu_mark_t *mark, uint32_t *abort, int *rc)
{
    if (0 == mark->context) {
        return true;
    }
    if (NULL == mark->event && mark->attempts < MOST_ATTEMPTS) {
        const int attempts = mark->attempts;

        *mark = mark_work(mark->context, mark->stream, mark->all_streams);
        mark->attempts += attempts;
        return 0 == mark->context;
    }
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(mark->context);
    const bool has_event = NULL != mark->event, all_streams = mark->all_streams;
    void *stream = mark->stream;
    const hipError_t error = has_event ? hipEventQuery(mark->event) : hipSuccess;

    if (hipSuccess != error) {
        mca_coll_gpu_clear_error(error);
    }
    if (hipErrorNotReady != error) {
        mca_coll_gpu_drop_mark(mark);
        if ((!has_event || hipSuccess != error)
            && (OMPI_SUCCESS != synchronize(stream, all_streams, abort) || guard.failed)) {
            *rc = OMPI_ERROR;
        }
    }
    mca_coll_gpu_pop_context(guard);
    return 0 == mark->context;
}
