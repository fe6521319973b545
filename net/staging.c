#include "net/staging.h"

#include "base/messages.h"
#include "device/backoff.h"
#include "device/resident.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_BLOCKS = 64, /* enough to fill PCIe; the node's stages need the rest */
};

static mca_coll_gpu_net_staging_t *all_staging;
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;

/* Of the first staging area, which is the only one on a GPU. */
static mca_coll_gpu_gpu_info_t gpu_info;
static mca_coll_gpu_backoff_t backoff;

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
        backoff.calls = 0;
    }
    if (context != staging->device.context && backoff.calls-- <= 0
        && mca_coll_gpu_kernels_ready()) {
        tear_down(staging);
        if (OMPI_SUCCESS != mca_coll_gpu_identify(&gpu_info)
            || OMPI_SUCCESS
                   != mca_coll_gpu_allocate(MCA_COLL_GPU_NET_STAGING_BYTES, false, &staging->device)
            || OMPI_SUCCESS
                   != mca_coll_gpu_pin(staging->host, MCA_COLL_GPU_NET_STAGING_BYTES,
                                       &staging->host_on_device)
            || OMPI_SUCCESS != mca_coll_gpu_launcher_open(&staging->launcher)) {
            mca_coll_gpu_warn(MCA_COLL_GPU_WARN_GPU, mca_coll_gpu_cause());
            tear_down(staging);
            mca_coll_gpu_backoff_reset(&backoff, false);
        }
    }
    if (context == staging->device.context) {
        mca_coll_gpu_backoff_reset(&backoff, true);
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
    mca_coll_gpu_net_staging_t **link = &all_staging;

    OPAL_THREAD_LOCK(&lock);
    while (NULL != *link && (*link)->taken) {
        link = &(*link)->next;
    }
    mca_coll_gpu_net_staging_t *staging = NULL != *link ? *link : (*link = new_staging());
    if (NULL != staging) {
        staging->taken = true;
    }
    OPAL_THREAD_UNLOCK(&lock);
    if (NULL != staging && &all_staging == link && 0 != context) {
        move_if_due(staging, context);
    }
    return staging;
}

void mca_coll_gpu_net_staging_release(mca_coll_gpu_net_staging_t *staging)
{
    OPAL_THREAD_LOCK(&lock);
    staging->taken = false;
    OPAL_THREAD_UNLOCK(&lock);
}

static int launch(mca_coll_gpu_net_staging_t *staging, const mca_coll_gpu_local_copy_t *copy)
{
    const size_t bytes = copy->ranges[0].bytes + copy->ranges[1].bytes;
    const size_t blocks = divide_up(bytes, (size_t) gpu_info.threads * MCA_COLL_GPU_PACK);
    const mca_coll_gpu_stream_t stream = {staging->device.context, staging->launcher.own_stream};
    mca_coll_gpu_launch_t work;
    mca_coll_gpu_direct_args_t *args = &work.args.direct;

    *args = mca_coll_gpu_local_copy_args(copy);
    args->signals = &staging->launcher.mailbox_on_device->signals;
    work.kernel = mca_coll_gpu_direct_kernel();
    work.bytes = (char *) &args->near[args->words] - (char *) args;
    work.blocks = (int) MIN(blocks, (size_t) MIN(gpu_info.blocks, MOST_BLOCKS));
    work.threads = gpu_info.threads;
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
    for (mca_coll_gpu_net_staging_t *staging; NULL != (staging = all_staging); free(staging)) {
        all_staging = staging->next;
        tear_down(staging);
        free(staging->host);
    }
}
