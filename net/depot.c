#include "net/depot.h"

#include "base/messages.h"
#include "device/patience.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_BLOCKS = 64, /* enough to fill PCIe; the node's stages need the rest */
};

static mca_coll_gpu_depot_t *depots;
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;

/* Of the first depot. */
static mca_coll_gpu_card_t card;
static mca_coll_gpu_patience_t patience;

static void vacate(mca_coll_gpu_depot_t *depot)
{
    const bool alive = 0 != depot->device.context && mca_coll_gpu_is_alive(&depot->device);
    const mca_coll_gpu_visit_t visit = mca_coll_gpu_enter(alive ? depot->device.context : 0);

    mca_coll_gpu_launcher_close(&depot->launcher, alive);
    if (NULL != depot->host_on_device) {
        mca_coll_gpu_unpin(depot->host);
    }
    if (alive) {
        mca_coll_gpu_free(&depot->device);
    }
    mca_coll_gpu_leave(visit);
    depot->device = (mca_coll_gpu_memory_t){0};
    depot->host_on_device = NULL;
}

static void follow(mca_coll_gpu_depot_t *depot, mca_coll_gpu_context_t context)
{
    if (0 != depot->device.context && !mca_coll_gpu_is_alive(&depot->device)) {
        vacate(depot);
        patience.calls = 0;
    }
    if (context != depot->device.context && patience.calls-- <= 0) {
        vacate(depot);
        if (OMPI_SUCCESS != mca_coll_gpu_identify(&card)
            || OMPI_SUCCESS
                   != mca_coll_gpu_allocate(MCA_COLL_GPU_DEPOT_BYTES, false, &depot->device)
            || OMPI_SUCCESS
                   != mca_coll_gpu_pin(depot->host, MCA_COLL_GPU_DEPOT_BYTES,
                                       &depot->host_on_device)
            || OMPI_SUCCESS != mca_coll_gpu_launcher_open(&depot->launcher)) {
            mca_coll_gpu_warn(MCA_COLL_GPU_WARN_GPU, mca_coll_gpu_cause());
            vacate(depot);
            mca_coll_gpu_patience_reset(&patience, false);
        }
    }
    if (context == depot->device.context) {
        mca_coll_gpu_patience_reset(&patience, true);
    }
}

static mca_coll_gpu_depot_t *new_depot(void)
{
    mca_coll_gpu_depot_t *depot = calloc(1, sizeof(*depot));

    if (NULL != depot
        && NULL == (depot->host = aligned_alloc(sysconf(_SC_PAGESIZE), MCA_COLL_GPU_DEPOT_BYTES))) {
        free(depot);
        return NULL;
    }
    return depot;
}

mca_coll_gpu_depot_t *mca_coll_gpu_depot_take(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_depot_t **link = &depots;

    OPAL_THREAD_LOCK(&lock);
    while (NULL != *link && (*link)->taken) {
        link = &(*link)->next;
    }
    mca_coll_gpu_depot_t *depot = NULL != *link ? *link : (*link = new_depot());
    if (NULL != depot) {
        depot->taken = true;
    }
    OPAL_THREAD_UNLOCK(&lock);
    if (NULL != depot && &depots == link && 0 != context) {
        follow(depot, context);
    }
    return depot;
}

void mca_coll_gpu_depot_return(mca_coll_gpu_depot_t *depot)
{
    OPAL_THREAD_LOCK(&lock);
    depot->taken = false;
    OPAL_THREAD_UNLOCK(&lock);
}

static int launch(mca_coll_gpu_depot_t *depot, const mca_coll_gpu_errand_t *errand)
{
    const size_t bytes = errand->ranges[0].bytes + errand->ranges[1].bytes;
    const size_t blocks = divide_up(bytes, (size_t) card.threads * MCA_COLL_GPU_PACK);
    mca_coll_gpu_direct_args_t args = mca_coll_gpu_errand_args(errand);
    const mca_coll_gpu_launch_t work = {
        mca_coll_gpu_direct_kernel(), &args, (char *) &args.near[args.words] - (char *) &args,
        (int) MIN(blocks, (size_t) MIN(card.blocks, MOST_BLOCKS)), card.threads};

    args.signals = &depot->launcher.console_on_device->signals;
    mca_coll_gpu_launcher_aim(&depot->launcher, false);
    return mca_coll_gpu_launch(&depot->launcher, &work);
}

bool mca_coll_gpu_depot_run(mca_coll_gpu_depot_t *depot, const mca_coll_gpu_errand_t *errand,
                            int *rc)
{
    if (0 == errand->ranges[0].bytes + errand->ranges[1].bytes) {
        return true;
    }
    if (NULL == depot->mover) {
        const int launched = launch(depot, errand);

        if (OMPI_SUCCESS != launched) {
            *rc = launched;
            return true;
        }
        depot->mover = errand;
    }
    if (errand != depot->mover || !mca_coll_gpu_launcher_ended(&depot->launcher, rc)) {
        return false;
    }
    depot->mover = NULL;
    return true;
}

void mca_coll_gpu_depots_close(void)
{
    for (mca_coll_gpu_depot_t *depot; NULL != (depot = depots); free(depot)) {
        depots = depot->next;
        vacate(depot);
        free(depot->host);
    }
}
