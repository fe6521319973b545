#include "node/pool.h"

#include "base/messages.h"
#include "device/patience.h"
#include "node/exports.h"
#include "node/peer.h"

#include <stdio.h>
#include <string.h>

mca_coll_gpu_pool_t mca_coll_gpu_pool;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static int holders;
static mca_coll_gpu_patience_t patience;

static void note_cause(void)
{
    snprintf(mca_coll_gpu_pool.cause, sizeof(mca_coll_gpu_pool.cause), "%s", mca_coll_gpu_cause());
}

static void vacate(bool alive)
{
    mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;
    const mca_coll_gpu_visit_t visit = mca_coll_gpu_enter(alive ? pool->context : 0);

    mca_coll_gpu_exports_audit(true);
    mca_coll_gpu_peers_disconnect(alive);
    mca_coll_gpu_launcher_close(&pool->launcher, alive);
    if (alive) {
        mca_coll_gpu_free(&pool->staging);
        mca_coll_gpu_free(&pool->program);
    }
    mca_coll_gpu_leave(visit);
    pool->staging = pool->program = (mca_coll_gpu_memory_t){0};
    pool->context = 0;
}

/* Staging memory that others cannot use still serves a GPU's own ranks, and links then go through
 * the host. */
static int allocate_staging(mca_coll_gpu_desk_t *desk)
{
    mca_coll_gpu_memory_t *staging = &mca_coll_gpu_pool.staging;

    desk->has_staging =
        OMPI_SUCCESS == mca_coll_gpu_allocate(sizeof(mca_coll_gpu_staging_t), true, staging)
        && OMPI_SUCCESS == mca_coll_gpu_export(staging, &desk->staging);
    if (!desk->has_staging) {
        note_cause();
    }
    return NULL != staging->base
               ? OMPI_SUCCESS
               : mca_coll_gpu_allocate(sizeof(mca_coll_gpu_staging_t), false, staging);
}

static int furnish(void)
{
    mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;
    mca_coll_gpu_desk_t *desk = mca_coll_gpu_self->desk;
    int rc;

    if (OMPI_SUCCESS != (rc = mca_coll_gpu_identify(&desk->card))
        || OMPI_SUCCESS != (rc = allocate_staging(desk))
        || OMPI_SUCCESS
               != (rc = mca_coll_gpu_allocate(MCA_COLL_GPU_PROGRAM_WORDS * sizeof(uint64_t), false,
                                              &pool->program))
        || OMPI_SUCCESS != (rc = mca_coll_gpu_launcher_open(&pool->launcher))) {
        return rc;
    }
    /* Unpinned, the host algorithm is only slower. */
    mca_coll_gpu_peer_pin_area(mca_coll_gpu_self);
    return mca_coll_gpu_pool_scrub();
}

static void settle(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;

    pool->context = context;
    pool->spoilt = false;
    ++pool->generation;
    if (OMPI_SUCCESS != furnish()) {
        note_cause();
        vacate(true);
    }
    mca_coll_gpu_patience_reset(&patience, 0 != pool->context);
}

/* Only while nothing holds the pool. */
static void follow(mca_coll_gpu_context_t context, bool alive)
{
    mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;

    if (0 != pool->context && (!alive || pool->spoilt)) {
        vacate(alive);
        patience.calls = 0;
    }
    if (context == pool->context) {
        mca_coll_gpu_patience_reset(&patience, true);
    } else if (patience.calls-- <= 0) {
        if (0 != pool->context) {
            vacate(true);
        }
        settle(context);
    }
}

bool mca_coll_gpu_pool_hold(mca_coll_gpu_context_t context)
{
    const mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;
    bool fit = false;

    OPAL_THREAD_LOCK(&lock);
    if (0 != context) {
        /* It is not, once the program has reset the device. */
        fit = 0 != pool->context && mca_coll_gpu_is_alive(&pool->staging);
        if (0 == holders || 0 == pool->generation) {
            follow(context, fit);
            fit = true;
        }
        fit &= context == pool->context && !pool->spoilt;
    }
    ++holders;
    OPAL_THREAD_UNLOCK(&lock);
    return fit;
}

void mca_coll_gpu_pool_drop(void)
{
    OPAL_THREAD_LOCK(&lock);
    --holders;
    OPAL_THREAD_UNLOCK(&lock);
}

int mca_coll_gpu_pool_scrub(void)
{
    memset(mca_coll_gpu_self->desk->area.flags, 0, MCA_COLL_GPU_FLAG_BYTES);
    return mca_coll_gpu_zero(mca_coll_gpu_pool_stream(), mca_coll_gpu_pool.staging.base,
                             offsetof(mca_coll_gpu_staging_t, slots));
}

void mca_coll_gpu_pool_close(void)
{
    if (0 != mca_coll_gpu_pool.context) {
        vacate(mca_coll_gpu_is_alive(&mca_coll_gpu_pool.staging));
    }
}
