#include "net/staging.h"

#include "base/messages.h"

#include "device/resident.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_BLOCKS = 64, /* enough to fill PCIe; the node's stages need the rest */
};

/* A list for each GPU. Only the first area of each can have device memory. */
static mca_coll_gpu_net_staging_t *lists[MCA_COLL_GPU_MAX_POOLS];
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;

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

static void move_if_due(mca_coll_gpu_net_staging_t *staging, mca_coll_gpu_context_t context)
{
    if (0 != staging->device.context && !mca_coll_gpu_is_alive(&staging->device)) {
        tear_down(staging);
        staging->backoff.calls = 0;
    }
    if (context != staging->device.context && staging->backoff.calls-- <= 0
        && mca_coll_gpu_kernels_ready()) {
        tear_down(staging);
        if (OMPI_SUCCESS != mca_coll_gpu_identify(&staging->gpu_info)
            || OMPI_SUCCESS
                   != mca_coll_gpu_allocate(MCA_COLL_GPU_NET_STAGING_BYTES, false, &staging->device)
            || OMPI_SUCCESS
                   != mca_coll_gpu_pin(staging->host, MCA_COLL_GPU_NET_STAGING_BYTES,
                                       &staging->host_on_device)
            || OMPI_SUCCESS != mca_coll_gpu_launcher_open(&staging->launcher)) {
            mca_coll_gpu_warn(MCA_COLL_GPU_WARN_GPU, mca_coll_gpu_cause());
            tear_down(staging);
            mca_coll_gpu_backoff_reset(&staging->backoff, false);
        }
    }
    if (context == staging->device.context) {
        mca_coll_gpu_backoff_reset(&staging->backoff, true);
    }
}

static mca_coll_gpu_net_staging_t *new_staging(void)
{
    mca_coll_gpu_net_staging_t *staging = calloc(1, sizeof(*staging));

    if (NULL != staging
        && NULL
               == (staging->host =
                       aligned_alloc(sysconf(_SC_PAGESIZE), MCA_COLL_GPU_NET_STAGING_BYTES))) {
        free(staging);
        return NULL;
    }
    return staging;
}

mca_coll_gpu_net_staging_t *mca_coll_gpu_net_staging_acquire(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_net_staging_t **list = &lists[0 != context ? mca_coll_gpu_current_gpu_index() : 0],
                               **link = list;

    opal_mutex_lock(&lock);
    while (NULL != *link && (*link)->taken) {
        link = &(*link)->next;
    }
    mca_coll_gpu_net_staging_t *staging = NULL != *link ? *link : (*link = new_staging());
    if (NULL != staging) {
        staging->taken = true;
    }
    opal_mutex_unlock(&lock);
    if (NULL != staging && list == link && 0 != context) {
        move_if_due(staging, context);
    }
    return staging;
}

void mca_coll_gpu_net_staging_release(mca_coll_gpu_net_staging_t *staging)
{
    opal_mutex_lock(&lock);
    staging->taken = false;
    opal_mutex_unlock(&lock);
}

static int launch(mca_coll_gpu_net_staging_t *staging, const mca_coll_gpu_local_copy_t *copy)
{
    const size_t bytes = copy->ranges[0].bytes + copy->ranges[1].bytes;
    const size_t blocks = divide_up(bytes, (size_t) staging->gpu_info.threads * MCA_COLL_GPU_PACK);
    const mca_coll_gpu_stream_t stream = {staging->device.context, staging->launcher.own_stream};
    mca_coll_gpu_launch_t work;
    mca_coll_gpu_direct_args_t *args = &work.args.direct;

    *args = mca_coll_gpu_local_copy_args(copy);
    args->signals = &staging->launcher.mailbox_on_device->signals;
    work.kernel = mca_coll_gpu_direct_kernel();
    work.bytes = (char *) &args->near[args->words] - (char *) args;
    work.blocks = (int) MIN(blocks, (size_t) MIN(staging->gpu_info.blocks, MOST_BLOCKS));
    work.threads = staging->gpu_info.threads;
    return mca_coll_gpu_launch(&staging->launcher, stream, &work, &staging->kernel);
}

bool mca_coll_gpu_net_staging_copy(mca_coll_gpu_net_staging_t *staging,
                                   const mca_coll_gpu_local_copy_t *copy, int *rc)
{
    if (0 == copy->ranges[0].bytes + copy->ranges[1].bytes) {
        return true;
    }
    if (NULL == staging->running_copy) {
        const int launched = launch(staging, copy);

        if (OMPI_SUCCESS != launched) {
            *rc = launched;
            return true;
        }
        staging->running_copy = copy;
    }
    if (copy != staging->running_copy || !mca_coll_gpu_kernel_ended(&staging->kernel, rc)) {
        return false;
    }
    staging->running_copy = NULL;
    return true;
}

void mca_coll_gpu_net_staging_close(void)
{
    for (int gpu = 0; gpu < MCA_COLL_GPU_MAX_POOLS; ++gpu) {
        for (mca_coll_gpu_net_staging_t *staging; NULL != (staging = lists[gpu]); free(staging)) {
            lists[gpu] = staging->next;
            tear_down(staging);
            free(staging->host);
        }
    }
}
