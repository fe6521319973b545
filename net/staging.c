#include "net/staging.h"

#include "base/messages.h"
#include "base/params.h"
#include "device/resident.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_BLOCKS = 64, /* enough to fill PCIe; the node's stages need the rest */
};

static mca_coll_gpu_net_staging_t *areas[MCA_COLL_GPU_MAX_POOLS];
static opal_mutex_t areas_lock = OPAL_MUTEX_STATIC_INIT;

static size_t host_bytes(void)
{
    return round_up(MCA_COLL_GPU_NET_ROOM + mca_coll_gpu_params.net_short_room,
                    sysconf(_SC_PAGESIZE));
}

static void tear_down(mca_coll_gpu_net_staging_t *staging)
{
    const bool alive = 0 != staging->device.context && mca_coll_gpu_is_alive(&staging->device);
    const mca_coll_gpu_context_guard_t guard =
        mca_coll_gpu_push_context(alive ? staging->device.context : 0);

    mca_coll_gpu_launcher_close(&staging->launcher, alive);
    if (NULL != staging->host_on_device) {
        mca_coll_gpu_unpin(staging->host);
    }
    if (alive) {
        mca_coll_gpu_free(&staging->device);
    }
    mca_coll_gpu_pop_context(guard);
    staging->device = (mca_coll_gpu_memory_t){0};
    staging->host_on_device = NULL;
}

static void set_up(mca_coll_gpu_net_staging_t *staging)
{
    if (OMPI_SUCCESS != mca_coll_gpu_identify(&staging->gpu_info)
        || OMPI_SUCCESS != mca_coll_gpu_allocate(MCA_COLL_GPU_NET_ROOM, false, &staging->device)
        || OMPI_SUCCESS != mca_coll_gpu_pin(staging->host, host_bytes(), &staging->host_on_device)
        || OMPI_SUCCESS != mca_coll_gpu_launcher_open(&staging->launcher)) {
        mca_coll_gpu_warn(MCA_COLL_GPU_WARN_GPU, mca_coll_gpu_cause());
        tear_down(staging);
        mca_coll_gpu_backoff_reset(&staging->backoff, false);
    }
}

/* Returns whether the area is fit for use in the context. It is torn down only while no call uses
 * it. */
static bool prepare(mca_coll_gpu_net_staging_t *staging, mca_coll_gpu_context_t context)
{
    if (0 != staging->device.context && !mca_coll_gpu_is_alive(&staging->device)) {
        if (0 != staging->users) {
            return false;
        }
        tear_down(staging);
        staging->backoff.calls = 0;
    }
    if (context != staging->device.context && (0 == staging->users || 0 == staging->device.context)
        && staging->backoff.calls-- <= 0 && mca_coll_gpu_kernels_ready()) {
        tear_down(staging);
        set_up(staging);
    }
    if (context == staging->device.context) {
        mca_coll_gpu_backoff_reset(&staging->backoff, true);
    }
    return context == staging->device.context;
}

static mca_coll_gpu_net_staging_t *new_area(void)
{
    mca_coll_gpu_net_staging_t *staging = calloc(1, sizeof(*staging));

    if (NULL == staging
        || NULL == (staging->host = aligned_alloc(sysconf(_SC_PAGESIZE), host_bytes()))) {
        free(staging);
        return NULL;
    }
    OBJ_CONSTRUCT(&staging->lock, opal_mutex_t);
    return staging;
}

mca_coll_gpu_net_staging_t *mca_coll_gpu_net_staging_acquire(mca_coll_gpu_context_t context,
                                                             bool *on_gpu)
{
    mca_coll_gpu_net_staging_t **area = &areas[0 != context ? mca_coll_gpu_current_gpu_index() : 0];
    mca_coll_gpu_net_staging_t *staging;

    OPAL_THREAD_SCOPED_LOCK(&areas_lock, staging = NULL != *area ? *area : (*area = new_area()));
    *on_gpu = false;
    if (NULL != staging) {
        OPAL_THREAD_LOCK(&staging->lock);
        *on_gpu = 0 != context && prepare(staging, context);
        ++staging->users;
        OPAL_THREAD_UNLOCK(&staging->lock);
    }
    return staging;
}

void mca_coll_gpu_net_staging_release(mca_coll_gpu_net_staging_t *staging)
{
    OPAL_THREAD_SCOPED_LOCK(&staging->lock, --staging->users);
}

static int launch(mca_coll_gpu_net_staging_t *staging, const mca_coll_gpu_local_copy_t *copy)
{
    const size_t bytes = copy->moves[0].bytes + copy->moves[1].bytes;
    const size_t blocks = divide_up(bytes, (size_t) staging->gpu_info.threads * MCA_COLL_GPU_PACK);
    const mca_coll_gpu_stream_t stream = {staging->device.context, staging->launcher.own_stream};
    mca_coll_gpu_launch_t work;
    mca_coll_gpu_direct_args_t *args = &work.args.direct;

    *args = mca_coll_gpu_local_copy_args(copy);
    args->signals = &staging->launcher.mailbox_on_device->signals;
    work.kernel = mca_coll_gpu_lean_direct_kernel();
    work.bytes = (char *) &args->near[args->words] - (char *) args;
    work.blocks = (int) MIN(blocks, (size_t) MIN(staging->gpu_info.blocks, MOST_BLOCKS));
    work.threads = staging->gpu_info.threads;
    return mca_coll_gpu_launch(&staging->launcher, stream, &work, &staging->kernel);
}

/* Whoever waits for the launcher ends the job that has it, whose own call may not be polled soon.
 */
bool mca_coll_gpu_net_staging_run(mca_coll_gpu_net_staging_t *staging, mca_coll_gpu_net_job_t *job)
{
    if (0 == job->copy.moves[0].bytes + job->copy.moves[1].bytes) {
        return true;
    }
    OPAL_THREAD_LOCK(&staging->lock);
    if (!job->ended && NULL != staging->running
        && mca_coll_gpu_kernel_ended(&staging->kernel, &staging->running->rc)) {
        staging->running->ended = true;
        staging->running = NULL;
    }
    if (!job->launched && NULL == staging->running) {
        job->launched = true;
        job->rc = launch(staging, &job->copy);
        job->ended = OMPI_SUCCESS != job->rc;
        staging->running = job->ended ? NULL : job;
    }
    const bool ended = job->ended;

    OPAL_THREAD_UNLOCK(&staging->lock);
    return ended;
}

void mca_coll_gpu_net_staging_close(void)
{
    for (int gpu = 0; gpu < MCA_COLL_GPU_MAX_POOLS; ++gpu) {
        if (NULL != areas[gpu]) {
            tear_down(areas[gpu]);
            OBJ_DESTRUCT(&areas[gpu]->lock);
            free(areas[gpu]->host);
            free(areas[gpu]);
            areas[gpu] = NULL;
        }
    }
}
