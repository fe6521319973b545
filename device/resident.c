#include "device/resident.h"

#include "base/numbers.h"
#include "device/aside.h"
#include "device/context_state.h"
#include "device/runtime.h"
#include "kernels/kernels.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* In microseconds. Work that lasts longer counts as resident. */
static const double MOMENT = 100e3;

static int close_handle(void *base)
{
    return mca_coll_gpu_checked(hipIpcCloseMemHandle(base), "closing an IPC handle");
}

#if MCA_COLL_GPU_CUDA

/* While such a call waits on CUDA, no other thread can launch or copy. So it must not begin. */

typedef struct mca_coll_gpu_put_off_t {
    struct mca_coll_gpu_put_off_t *next;
    char *base;
} put_off_t;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static atomic_int put_off_count;
static atomic_ullong own_graph_numbers;

/* Instantiating a graph takes two numbers. */
void mca_coll_gpu_count_own_graph(bool instantiated)
{
    own_graph_numbers += instantiated ? 2 : 1;
}

/* Asking about all streams invalidates any capture that is under way, and no call tells whether one
 * is. But graphs and captures are numbered in turn, so the number of a capture of our own shows
 * whether the program has ever made either. */
static bool program_has_captured(cudaStream_t stream)
{
    static bool captured;
    enum cudaStreamCaptureStatus status;
    unsigned long long number = 0;
    cudaGraph_t graph;

    if (captured || cudaSuccess != cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed)) {
        return true;
    }
#    if CUDART_VERSION >= 13000
    (void) cudaStreamGetCaptureInfo(stream, &status, &number, NULL, NULL, NULL, NULL);
#    elif CUDART_VERSION >= 12000
    (void) cudaStreamGetCaptureInfo(stream, &status, &number, NULL, NULL, NULL);
#    else
    (void) cudaStreamGetCaptureInfo(stream, &status, &number);
#    endif
    if (cudaSuccess == cudaStreamEndCapture(stream, &graph)) {
        (void) cudaGraphDestroy(graph);
    }
    return captured = number != ++own_graph_numbers;
}

/* Once work has outlasted a moment, nobody waits for it again. */
static bool falls_idle(mca_coll_gpu_context_state_t *state)
{
    cudaStream_t stream;

    if (NULL == state) {
        return true;
    }
    if (NULL != state->all_work && cudaErrorNotReady == cudaEventQuery(state->all_work)) {
        return false;
    }
    /* Not the side stream, which other threads may be using. */
    if (!mca_coll_gpu_can_record_all_streams()
        || cudaSuccess != cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) {
        return true;
    }
    const bool captured = program_has_captured(stream);

    (void) cudaStreamDestroy(stream);
    if (captured
        || (NULL == state->all_work
            && NULL == (state->all_work = mca_coll_gpu_take_event(state->context)))
        || cudaSuccess != mca_coll_gpu_record_all_streams(state->all_work)) {
        return true;
    }
    for (const double deadline = microseconds() + MOMENT;
         cudaErrorNotReady == cudaEventQuery(state->all_work);) {
        if (microseconds() > deadline) {
            return false;
        }
        usleep(20);
    }
    return true;
}

static mca_coll_gpu_context_state_t *lock_state(void)
{
    opal_mutex_lock(&lock);
    return mca_coll_gpu_state_of(mca_coll_gpu_current_context());
}

bool mca_coll_gpu_falls_idle(void)
{
    const bool idle = falls_idle(lock_state());

    opal_mutex_unlock(&lock);
    return idle;
}

/* CUDA loads each kernel when it is first used. A failure here is left for the launch to find. */
bool mca_coll_gpu_kernels_ready(void)
{
    const void *const kernels[] = {
        mca_coll_gpu_direct_kernel(),         mca_coll_gpu_pipeline_kernel(),
        mca_coll_gpu_inword_kernel(),         mca_coll_gpu_scatter_kernel(),
        mca_coll_gpu_strided_direct_kernel(), mca_coll_gpu_strided_pipeline_kernel(),
        mca_coll_gpu_upload_kernel()};
    mca_coll_gpu_context_state_t *state = lock_state();

    if (NULL != state && !state->kernels_loaded && falls_idle(state)) {
        for (int i = 0; i < MCA_COLL_GPU_COUNT(kernels); ++i) {
            (void) cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, kernels[i]);
        }
        state->kernels_loaded = true;
    }
    const bool ready = NULL == state || state->kernels_loaded;

    opal_mutex_unlock(&lock);
    return ready;
}

void mca_coll_gpu_unimport(char *base)
{
    mca_coll_gpu_context_state_t *state = lock_state();
    put_off_t *entry = falls_idle(state) ? NULL : malloc(sizeof(*entry));

    if (NULL == entry) {
        close_handle(base);
    } else {
        *entry = (put_off_t){state->put_off, base};
        state->put_off = entry;
        ++put_off_count;
    }
    opal_mutex_unlock(&lock);
}

bool mca_coll_gpu_free_unless_busy(mca_coll_gpu_memory_t *memory)
{
    const bool idle = mca_coll_gpu_falls_idle();

    if (idle) {
        mca_coll_gpu_free(memory);
    }
    return idle;
}

void mca_coll_gpu_close_put_off(mca_coll_gpu_context_t context)
{
    if (0 == put_off_count) {
        return;
    }
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(context);
    mca_coll_gpu_context_state_t *state = lock_state();

    if (NULL != state && NULL != state->put_off && falls_idle(state)) {
        for (put_off_t *entry; NULL != (entry = state->put_off); free(entry)) {
            state->put_off = entry->next;
            close_handle(entry->base);
            --put_off_count;
        }
    }
    opal_mutex_unlock(&lock);
    mca_coll_gpu_pop_context(guard);
}

#else

/* On ROCm such a call holds up only its own thread, so it is left to one. */

static atomic_int closing; /* threads that have not ended yet */

static int synchronize(void *unused)
{
    (void) unused;
    return mca_coll_gpu_checked(hipDeviceSynchronize(), "waiting for the GPU");
}

bool mca_coll_gpu_falls_idle(void)
{
    return mca_coll_gpu_call_with_timeout(synchronize, NULL, MOMENT);
}

bool mca_coll_gpu_kernels_ready(void)
{
    return true;
}

static int close_and_count(void *base)
{
    const int rc = close_handle(base);

    --closing;
    return rc;
}

/* If an earlier one is still waiting, so will this one. */
void mca_coll_gpu_unimport(char *base)
{
    mca_coll_gpu_call_with_timeout(close_and_count, base, 0 == closing++ ? MOMENT : 0);
}

static int free_base(void *base)
{
    return mca_coll_gpu_checked(hipFree(base), "freeing device memory");
}

bool mca_coll_gpu_free_unless_busy(mca_coll_gpu_memory_t *memory)
{
    mca_coll_gpu_call_with_timeout(free_base, memory->base, MOMENT);
    *memory = (mca_coll_gpu_memory_t){0};
    return true;
}

void mca_coll_gpu_close_put_off(mca_coll_gpu_context_t context)
{
    (void) context;
}

void mca_coll_gpu_count_own_graph(bool instantiated)
{
    (void) instantiated;
}

#endif
