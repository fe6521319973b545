#include "device/resident.h"

#include "base/numbers.h"
#include "base/resume.h"
#include "device/aside.h"
#include "device/context_state.h"
#include "device/runtime.h"
#include "kernels/kernels.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

/* Only its description gives a graph's number, before CUDA 13.1. 0 if that fails. */
static unsigned long long number_of(cudaGraph_t graph)
{
    const int file = memfd_create("graph", MFD_CLOEXEC);
    char path[32], text[256] = "";

    if (file < 0) {
        return 0;
    }
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    const bool described = cudaSuccess == cudaGraphDebugDotPrint(graph, path, 0)
                           && pread(file, text, sizeof(text) - 1, 0) > 0;
    const char *name = described ? strstr(text, "graph_") : NULL;

    close(file);
    return NULL != name ? strtoull(name + strlen("graph_"), NULL, 10) : 0;
}

/* Asking about all streams invalidates any capture that is under way, and no call tells whether one
 * is. But graphs and captures are numbered in turn, so the number of a graph of our own shows
 * whether the program has ever made either. A capture of our own would give its number more easily,
 * but would make a device synchronise fail on any other thread. */
static bool program_has_captured(void)
{
    static bool captured;
    cudaGraph_t graph;

    if (captured || cudaSuccess != cudaGraphCreate(&graph, 0)) {
        return true;
    }
    captured = number_of(graph) != ++own_graph_numbers;
    (void) cudaGraphDestroy(graph);
    return captured;
}

/* Once work has outlasted a moment, nobody waits for it again. */
static bool falls_idle(mca_coll_gpu_context_state_t *state, bool if_unknown)
{
    if (NULL == state) {
        return if_unknown;
    }
    if (NULL != state->all_work && cudaErrorNotReady == cudaEventQuery(state->all_work)) {
        return false;
    }
    if (!mca_coll_gpu_can_record_all_streams() || program_has_captured()
        || (NULL == state->all_work
            && NULL == (state->all_work = mca_coll_gpu_take_event(state->context)))
        || cudaSuccess != mca_coll_gpu_record_all_streams(state->all_work)) {
        return if_unknown;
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

/* Only a call of the program's own may take the risk of waiting. */
static bool may_tidy_up(mca_coll_gpu_context_state_t *state)
{
    return falls_idle(state, !mca_coll_gpu_on_helper_thread);
}

static mca_coll_gpu_context_state_t *lock_state(void)
{
    opal_mutex_lock(&lock);
    return mca_coll_gpu_state_of(mca_coll_gpu_current_context());
}

bool mca_coll_gpu_falls_idle(void)
{
    const bool idle = may_tidy_up(lock_state());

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
        mca_coll_gpu_stream_inword_kernel(),  mca_coll_gpu_upload_kernel(),
        mca_coll_gpu_lean_direct_kernel()};
    mca_coll_gpu_context_state_t *state = lock_state();

    if (NULL != state && !state->kernels_loaded && falls_idle(state, true)) {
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
    put_off_t *entry = NULL == state || may_tidy_up(state) ? NULL : malloc(sizeof(*entry));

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

    if (NULL != state && NULL != state->put_off && may_tidy_up(state)) {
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
