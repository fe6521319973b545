#include "node/pool.h"

#include "base/messages.h"
#include "device/backoff.h"
#include "device/context_state.h"
#include "device/resident.h"
#include "node/exports.h"

#include <stdio.h>
#include <string.h>

mca_coll_gpu_pool_t mca_coll_gpu_pool;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static int holders;
static mca_coll_gpu_backoff_t backoff;

static void save_cause(void)
{
    snprintf(mca_coll_gpu_pool.cause, sizeof(mca_coll_gpu_pool.cause), "%s", mca_coll_gpu_cause());
}

static void tear_down(bool alive)
{
    mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(alive ? pool->context : 0);

    mca_coll_gpu_exports_retire(true);
    mca_coll_gpu_peers_disconnect(alive);
    mca_coll_gpu_launcher_close(&pool->launcher, alive);
    if (alive) {
        mca_coll_gpu_free(&pool->staging);
        mca_coll_gpu_free(&pool->program);
    }
    mca_coll_gpu_pop_context(guard);
    pool->staging = pool->program = (mca_coll_gpu_memory_t){0};
    pool->context = 0;
}

/* Staging memory that others cannot use still serves a GPU's own ranks, and links then go through
 * the host. */
static int allocate_staging(mca_coll_gpu_process_t *process)
{
    mca_coll_gpu_memory_t *staging = &mca_coll_gpu_pool.staging;

    process->has_staging =
        OMPI_SUCCESS == mca_coll_gpu_allocate(sizeof(mca_coll_gpu_staging_t), true, staging)
        && OMPI_SUCCESS == mca_coll_gpu_export(staging, &process->staging);
    if (!process->has_staging) {
        save_cause();
    }
    return NULL != staging->base
               ? OMPI_SUCCESS
               : mca_coll_gpu_allocate(sizeof(mca_coll_gpu_staging_t), false, staging);
}

static int allocate_resources(void)
{
    mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;
    mca_coll_gpu_process_t *process = mca_coll_gpu_self->process;
    int rc;

    if (OMPI_SUCCESS != (rc = mca_coll_gpu_identify(&process->gpu_info))
        || OMPI_SUCCESS != (rc = allocate_staging(process))
        || OMPI_SUCCESS
               != (rc = mca_coll_gpu_allocate(MCA_COLL_GPU_PROGRAM_WORDS * sizeof(uint64_t), false,
                                              &pool->program))
        || OMPI_SUCCESS != (rc = mca_coll_gpu_launcher_open(&pool->launcher))) {
        return rc;
    }
    /* Unpinned, the host algorithm is only slower. */
    mca_coll_gpu_peer_pin_area(mca_coll_gpu_self);
    return mca_coll_gpu_pool_clear_flags();
}

static void set_up(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;

    pool->context = context;
    pool->flags_dirty = false;
    ++pool->generation;
    mca_coll_gpu_state_of(
        context); /* so that MPI_Finalize looks at this GPU before it frees anything */
    if (OMPI_SUCCESS != allocate_resources()) {
        save_cause();
        tear_down(true);
    }
    mca_coll_gpu_backoff_reset(&backoff, 0 != pool->context);
}

/* Only while nothing holds the pool. */
static void move_if_due(mca_coll_gpu_context_t context, bool alive)
{
    mca_coll_gpu_pool_t *pool = &mca_coll_gpu_pool;

    if (0 != pool->context && (!alive || pool->flags_dirty)) {
        tear_down(alive);
        backoff.calls = 0;
    }
    if (context == pool->context) {
        mca_coll_gpu_backoff_reset(&backoff, true);
    } else if (backoff.calls-- <= 0) {
        if (0 != pool->context) {
            tear_down(true);
        }
        pool->put_off = !mca_coll_gpu_kernels_ready();
        if (!pool->put_off) {
            set_up(context);
        }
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
            move_if_due(context, fit);
            fit = true;
        }
        fit &= context == pool->context && !pool->flags_dirty;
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

int mca_coll_gpu_pool_clear_flags(void)
{
    memset(mca_coll_gpu_self->process->area.flags, 0, MCA_COLL_GPU_FLAG_BYTES);
    return mca_coll_gpu_zero(mca_coll_gpu_pool_stream(), mca_coll_gpu_pool.staging.base,
                             offsetof(mca_coll_gpu_staging_t, slots));
}

void mca_coll_gpu_pool_release_peer(mca_coll_gpu_peer_t *peer)
{
    if (!mca_coll_gpu_peer_release(peer)) {
        return;
    }
    OPAL_THREAD_LOCK(&lock);
    const bool alive =
        0 != mca_coll_gpu_pool.context && mca_coll_gpu_is_alive(&mca_coll_gpu_pool.staging);
    const mca_coll_gpu_context_guard_t guard =
        mca_coll_gpu_push_context(alive ? mca_coll_gpu_pool.context : 0);

    mca_coll_gpu_peer_free(peer, alive);
    mca_coll_gpu_pop_context(guard);
    OPAL_THREAD_UNLOCK(&lock);
}

void mca_coll_gpu_pool_close(void)
{
    if (0 != mca_coll_gpu_pool.context) {
        tear_down(mca_coll_gpu_is_alive(&mca_coll_gpu_pool.staging));
    }
}
