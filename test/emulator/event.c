/*
 * Events: marks in a queue, with the time at which they were reached.
 */
#include "queue.h"

#include <sched.h>
#include <time.h>

struct ihipEvent_t {
    atomic_int references; /* the program's, and one for each record in a queue */
    unsigned flags;
    struct emu_mark mark;
    _Atomic int64_t nanoseconds;
};

static hipError_t create(hipEvent_t *event, unsigned flags)
{
    EMU_REQUIRE(NULL != event, hipErrorInvalidValue);
    *event = emu_new(sizeof(**event));
    (*event)->references = 1;
    (*event)->flags = flags;
    return hipSuccess;
}

static void drop(hipEvent_t event)
{
    if (0 == --event->references) {
        free(event);
    }
}

hipError_t hipEventCreate(hipEvent_t *event)
{
    EMU_ENTER();
    return create(event, hipEventDefault);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    EMU_ENTER();
    return create(event, flags);
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != event, hipErrorInvalidHandle);
    drop(event);
    return hipSuccess;
}

static void stamp(void *argument)
{
    hipEvent_t event = *(hipEvent_t *) argument;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->nanoseconds = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    drop(event);
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != event, hipErrorInvalidHandle);
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(!emu_break_capture_of(stream), hipErrorNotSupported);
    event->references++;
    event->mark = emu_submit(stream, stamp, &event, sizeof(event));
    return hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t event)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != event, hipErrorInvalidHandle);
    if (!emu_reached(event->mark)) {
        sched_yield();
        return emu_error(hipErrorNotReady);
    }
    return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t event)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != event, hipErrorInvalidHandle);
    emu_await(event->mark);
    return hipSuccess;
}

static bool is_timed(hipEvent_t event)
{
    return NULL != event && NULL != event->mark.queue && !(event->flags & hipEventDisableTiming);
}

hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != ms, hipErrorInvalidValue);
    EMU_REQUIRE(is_timed(start) && is_timed(stop), hipErrorInvalidHandle);
    EMU_REQUIRE(emu_reached(start->mark) && emu_reached(stop->mark), hipErrorNotReady);
    *ms = (float) (stop->nanoseconds - start->nanoseconds) / 1e6f;
    return hipSuccess;
}

static void await_mark(void *mark)
{
    emu_await(*(struct emu_mark *) mark);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned int flags)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != event, hipErrorInvalidHandle);
    EMU_REQUIRE(0 == flags, hipErrorInvalidValue);
    EMU_TRY(emu_resolve(&stream));
    emu_submit(stream, await_mark, &event->mark, sizeof(event->mark));
    return hipSuccess;
}
