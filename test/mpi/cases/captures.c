/*
 * Collectives beside a graph capture that they are no part of.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"
#include "test/mpi/support/kernels.h"

typedef struct {
    unsigned flags;
    hipStreamCaptureMode mode;
    hipStream_t stream;
    atomic_bool begun, may_end;
    hipError_t status;
} capture_t;

static void begin(capture_t *capture)
{
    own_gpu();
    GPU(hipStreamBeginCapture(capture->stream, capture->mode));
#if MCA_COLL_GPU_CUDA
    launch_waiting_fill(capture->stream, NULL, NULL, 0, 0); /* the graph is never launched */
#endif
}

static void end(capture_t *capture)
{
    hipGraph_t graph;

    capture->status = hipStreamEndCapture(capture->stream, &graph);
    if (hipSuccess == capture->status) {
        GPU(hipGraphDestroy(graph));
    }
}

static void *capture_meanwhile(void *argument)
{
    capture_t *capture = argument;

    begin(capture);
    capture->begun = true;
    await_flag(&capture->may_end, 60);
    end(capture);
    return NULL;
}

/* The test's own copies and allocations would break the capture, so they stay outside it. */
static void check_beside(capture_t capture, bool on_other_thread)
{
    allreduce_t sums[] = {{.count = 25},
                          {.count = long_count()},
                          {.count = 25, .form = NONBLOCKING},
                          {.count = 25, .to.memory = HOST},
                          {.count = 100, .kind = IN_BLOCKS, .in_place = true}};
    allgatherv_t gather =
        evenly((allgatherv_t){.received = spaced_ints(3, 1), .any_route = true}, 50);
    pthread_t thread;

    for (int i = 0; i < LENGTH(sums); i++) {
        allreduce_open(&sums[i]);
        allreduce_prepare(&sums[i]);
    }
    allgatherv_open(&gather);
    allgatherv_prepare(&gather);
    GPU(hipStreamCreateWithFlags(&capture.stream, capture.flags));
    if (on_other_thread) {
        thread = start_thread(capture_meanwhile, &capture);
        await_flag(&capture.begun, 60);
    } else {
        begin(&capture);
    }
    const uint64_t before = kernel_calls();

    for (int i = 0; i < LENGTH(sums); i++) {
        allreduce_call(&sums[i]);
    }
    allreduce_call(&sums[1]); /* which maps its buffers */
    allgatherv_call(&gather);
    check(kernel_calls() - before >= 5, "the calls did not run on the GPU");
    if (on_other_thread) {
        capture.may_end = true;
        pthread_join(thread, NULL);
    } else {
        end(&capture);
    }
    check(hipSuccess == capture.status, "the capture ended with: %s",
          hipGetErrorString(capture.status));
    GPU(hipStreamDestroy(capture.stream));
    for (int i = 0; i < LENGTH(sums); i++) {
        allreduce_verify(&sums[i]);
        allreduce_close(&sums[i]);
    }
    allgatherv_verify(&gather);
    allgatherv_close(&gather);
    MPI_Type_free(&gather.received.type);
}

/* As the first case of a job, it has all the set-up take place during a capture. */
CASE(captures, another_threads_capture_in_global_mode_and_the_calls_both_succeed)
{
    check_beside((capture_t){hipStreamDefault, hipStreamCaptureModeGlobal, .begun = false}, true);
    check_beside((capture_t){hipStreamNonBlocking, hipStreamCaptureModeGlobal, .begun = false},
                 true);
}

CASE(captures, this_threads_capture_of_another_stream_and_the_calls_both_succeed)
{
    check_beside((capture_t){hipStreamNonBlocking, hipStreamCaptureModeGlobal, .begun = false},
                 false);
    check_beside((capture_t){hipStreamDefault, hipStreamCaptureModeThreadLocal, .begun = false},
                 false);
}
