/*
 * Capture of the work on one stream, and the calls that disturb it.
 */
#include "queue.h"

struct capture {
    hipStream_t stream;
    hipStreamCaptureMode mode;
    pthread_t thread;
    bool blocking, invalid;
    struct emu_captured *work;
    struct capture *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct capture *_Atomic captures;
static _Thread_local hipStreamCaptureMode thread_mode = hipStreamCaptureModeGlobal;

/* Invalidates the captures that something disturbs, and returns whether there are any. */
static bool invalidate(bool (*disturbs)(const struct capture *))
{
    bool any = false;
    if (NULL == captures) {
        return false;
    }
    pthread_mutex_lock(&lock);
    for (struct capture *capture = captures; NULL != capture; capture = capture->next) {
        any |= disturbs(capture);
        capture->invalid |= disturbs(capture);
    }
    pthread_mutex_unlock(&lock);
    return any;
}

static bool forbids_unsafe_calls(const struct capture *capture)
{
    return hipStreamCaptureModeRelaxed != thread_mode
           && hipStreamCaptureModeRelaxed != capture->mode
           && (pthread_equal(capture->thread, pthread_self())
               || (hipStreamCaptureModeGlobal == thread_mode
                   && hipStreamCaptureModeGlobal == capture->mode));
}

static bool is_blocking(const struct capture *capture)
{
    return capture->blocking;
}

static bool is_any(const struct capture *capture)
{
    (void) capture;
    return true;
}

bool emu_breaks_capture(const char *function)
{
    static const char *const unsafe[] = {"Malloc",   "Free",       "Query",    "Synchronize",
                                         "Register", "Unregister", "MemHandle"};
    if (NULL == captures) {
        return false;
    }
    if (0 == strcmp(function, "hipDeviceSynchronize")) {
        return invalidate(is_any);
    }
    for (size_t i = 0; i < sizeof(unsafe) / sizeof(*unsafe); i++) {
        if (NULL != strstr(function, unsafe[i])) {
            return invalidate(forbids_unsafe_calls);
        }
    }
    return false;
}

bool emu_null_stream_breaks_capture(void)
{
    return invalidate(is_blocking);
}

/* Under the lock. With no stream, it finds the capture of any blocking stream. */
static struct capture *find(hipStream_t stream)
{
    struct capture *capture = captures;
    while (NULL != capture && (NULL != stream ? stream != capture->stream : !capture->blocking)) {
        capture = capture->next;
    }
    return capture;
}

bool emu_is_captured(hipStream_t stream)
{
    if (NULL == captures) {
        return false;
    }
    pthread_mutex_lock(&lock);
    const bool captured = NULL != find(stream);
    pthread_mutex_unlock(&lock);
    return captured;
}

bool emu_capture(hipStream_t stream, emu_work *work, const void *argument, size_t size)
{
    if (!emu_is_captured(stream)) {
        return false;
    }
    struct emu_captured *added = emu_new(sizeof(*added) + size), **end;
    added->work = work;
    added->size = size;
    memcpy(added->argument, argument, size);
    pthread_mutex_lock(&lock);
    for (end = &find(stream)->work; NULL != *end; end = &(*end)->next) {
    }
    *end = added;
    pthread_mutex_unlock(&lock);
    return true;
}

bool emu_break_capture_of(hipStream_t stream)
{
    pthread_mutex_lock(&lock);
    struct capture *capture = find(stream);
    if (NULL != capture) {
        capture->invalid = true;
    }
    pthread_mutex_unlock(&lock);
    return NULL != capture;
}

void emu_free_captured(struct emu_captured *work)
{
    for (struct emu_captured *next; NULL != work; work = next) {
        next = work->next;
        free(work);
    }
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != mode && *mode <= hipStreamCaptureModeRelaxed, hipErrorInvalidValue);
    const hipStreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *pCaptureStatus)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != pCaptureStatus, hipErrorInvalidValue);
    const bool captured = emu_is_captured(stream);
    EMU_REQUIRE(NULL != stream || !captured, hipErrorStreamCaptureImplicit);
    pthread_mutex_lock(&lock);
    const struct capture *capture = captured ? find(stream) : NULL;
    *pCaptureStatus = NULL == capture    ? hipStreamCaptureStatusNone
                      : capture->invalid ? hipStreamCaptureStatusInvalidated
                                         : hipStreamCaptureStatusActive;
    pthread_mutex_unlock(&lock);
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != stream, hipErrorStreamCaptureUnsupported);
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(!emu_is_captured(stream), hipErrorIllegalState);
    struct capture *capture = emu_new(sizeof(*capture));
    pthread_mutex_lock(&lock);
    *capture = (struct capture){stream, mode, pthread_self(),
                                .blocking = hipStreamNonBlocking != emu_stream_flags(stream),
                                .next = captures};
    captures = capture;
    pthread_mutex_unlock(&lock);
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *pGraph)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != stream && emu_is_captured(stream), hipErrorIllegalState);
    pthread_mutex_lock(&lock);
    struct capture *capture = find(stream), *before = captures;
    if (capture == before) {
        captures = capture->next;
    } else {
        while (before->next != capture) {
            before = before->next;
        }
        before->next = capture->next;
    }
    pthread_mutex_unlock(&lock);
    const bool invalid = capture->invalid;
    if (invalid) {
        emu_free_captured(capture->work);
    } else {
        *pGraph = emu_graph_of(capture->work);
    }
    free(capture);
    EMU_REQUIRE(!invalid, hipErrorStreamCaptureInvalidated);
    return hipSuccess;
}
