/*
 * HIP's calls on streams.
 */
#include "queue.h"

#include <sched.h>

#define LEAST_PRIORITY 1
#define GREATEST_PRIORITY (-1)

struct callback {
    hipHostFn_t function;
    hipStreamCallback_t with_status;
    hipStream_t stream;
    void *data;
};

static hipError_t create(hipStream_t *stream, unsigned flags, int priority)
{
    EMU_REQUIRE(NULL != stream && flags <= hipStreamNonBlocking, hipErrorInvalidValue);
    *stream = emu_create_stream(flags, priority);
    return hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t *stream)
{
    EMU_ENTER();
    return create(stream, hipStreamDefault, 0);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned int flags)
{
    EMU_ENTER();
    return create(stream, flags, 0);
}

hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned int flags, int priority)
{
    EMU_ENTER();
    return create(stream, flags,
                  priority > 0   ? LEAST_PRIORITY
                  : priority < 0 ? GREATEST_PRIORITY
                                 : 0);
}

hipError_t hipDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    EMU_ENTER();
    if (NULL != leastPriority) {
        *leastPriority = LEAST_PRIORITY;
    }
    if (NULL != greatestPriority) {
        *greatestPriority = GREATEST_PRIORITY;
    }
    return hipSuccess;
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned int *flags)
{
    EMU_ENTER();
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(NULL != flags, hipErrorInvalidValue);
    *flags = emu_stream_flags(stream);
    return hipSuccess;
}

hipError_t hipStreamGetPriority(hipStream_t stream, int *priority)
{
    EMU_ENTER();
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(NULL != priority, hipErrorInvalidValue);
    *priority = emu_stream_priority(stream);
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != stream && hipStreamPerThread != stream, hipErrorInvalidHandle);
    EMU_TRY(emu_resolve(&stream));
    emu_destroy_stream(stream);
    return hipSuccess;
}

hipError_t hipStreamQuery(hipStream_t stream)
{
    EMU_ENTER();
    const bool is_null = NULL == stream;
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(!emu_break_capture_of(stream), hipErrorStreamCaptureUnsupported);
    /* This release enqueues a marker for each query, and then finds the stream busy with it. */
    EMU_REQUIRE(!is_null || 602 != emu_config()->release, hipErrorNotReady);
    struct emu_mark marks[EMU_QUEUES];
    emu_stream_marks(stream, marks);
    for (int i = 0; i < EMU_QUEUES; i++) {
        if (!emu_reached(marks[i])) {
            /* The caller is polling, perhaps on the core that the queue needs. */
            sched_yield();
            return emu_error(hipErrorNotReady);
        }
    }
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    EMU_ENTER();
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(!emu_break_capture_of(stream), hipErrorStreamCaptureUnsupported);
    struct emu_mark marks[EMU_QUEUES];
    emu_stream_marks(stream, marks);
    for (int i = 0; i < EMU_QUEUES; i++) {
        emu_await(marks[i]);
    }
    return hipSuccess;
}

static void call_back(void *argument)
{
    const struct callback *callback = argument;
    if (NULL != callback->function) {
        callback->function(callback->data);
    } else {
        callback->with_status(callback->stream, hipSuccess, callback->data);
    }
}

static hipError_t submit_callback(struct callback callback)
{
    hipStream_t stream = callback.stream;
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(NULL != callback.function || NULL != callback.with_status, hipErrorInvalidValue);
    emu_submit(stream, call_back, &callback, sizeof(callback));
    return hipSuccess;
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void *userData,
                                unsigned int flags)
{
    EMU_ENTER();
    EMU_REQUIRE(0 == flags, hipErrorInvalidValue);
    return submit_callback((struct callback){NULL, callback, stream, userData});
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t fn, void *userData)
{
    EMU_ENTER();
    return submit_callback((struct callback){fn, NULL, stream, userData});
}
