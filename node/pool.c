#include "node/pool.h"

#include "base/messages.h"
#include "device/context_state.h"
#include "device/resident.h"
#include "node/exports.h"
#include "node/sightings.h"

#include <stdio.h>
#include <string.h>

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static mca_coll_gpu_pool_t pools[MCA_COLL_GPU_MAX_POOLS];
static uint64_t open_pools;
static atomic_int holders; /* it grows only under the lock */

static void save_cause(mca_coll_gpu_pool_t *pool)
{
    snprintf(pool->cause, sizeof(pool->cause), "%s", mca_coll_gpu_cause());
}

/* A pool is not alive once the program has reset its device. */
static uint64_t alive_pools(void)
{
    uint64_t alive = 0;

    MCA_COLL_GPU_FOREACH_BIT (index, open_pools) {
        alive |= mca_coll_gpu_is_alive(&pools[index].staging) ? bit(index) : 0;
    }
    return alive;
}

static void free_resources(mca_coll_gpu_pool_t *pool, bool alive)
{
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(alive ? pool->context : 0);

    mca_coll_gpu_launcher_close(&pool->launcher, alive);
    if (alive) {
        mca_coll_gpu_free(&pool->staging);
        mca_coll_gpu_free(&pool->program);
    }
    mca_coll_gpu_pop_context(guard);
    pool->staging = pool->program = (mca_coll_gpu_memory_t){0};
    pool->context = 0;
    pool->flags_dirty = false;
}

static void clear_host_flags(void)
{
    memset(mca_coll_gpu_self->process->area.flags, 0, MCA_COLL_GPU_FLAG_BYTES);
}

/* Pools end together, because any of them may have pinned the link areas that all of them use. */
static void tear_down_all(uint64_t alive)
{
    mca_coll_gpu_exports_retire_all();
    mca_coll_gpu_peers_disconnect(alive);
    MCA_COLL_GPU_FOREACH_BIT (index, open_pools) {
        mca_coll_gpu_pool_info(&pools[index])->generation = 0;
        free_resources(&pools[index], has(alive, index));
        pools[index].backoff.calls = 0;
    }
    clear_host_flags();
    open_pools = 0;
}

static int clear_device_flags(const mca_coll_gpu_pool_t *pool)
{
    return mca_coll_gpu_zero(mca_coll_gpu_pool_stream(pool), pool->staging.base,
                             offsetof(mca_coll_gpu_staging_t, slots));
}

/* Staging memory that others cannot use still serves a GPU's own ranks, and links then go through
 * the host. */
static int allocate_staging(mca_coll_gpu_pool_t *pool)
{
    mca_coll_gpu_pool_info_t *info = mca_coll_gpu_pool_info(pool);

    info->has_staging =
        OMPI_SUCCESS == mca_coll_gpu_allocate(sizeof(mca_coll_gpu_staging_t), true, &pool->staging)
        && OMPI_SUCCESS == mca_coll_gpu_export(&pool->staging, &info->staging);
    if (!info->has_staging) {
        save_cause(pool);
    }
    return NULL != pool->staging.base
               ? OMPI_SUCCESS
               : mca_coll_gpu_allocate(sizeof(mca_coll_gpu_staging_t), false, &pool->staging);
}

static bool allocate_resources(mca_coll_gpu_pool_t *pool)
{
    return OMPI_SUCCESS == mca_coll_gpu_identify(&mca_coll_gpu_pool_info(pool)->gpu_info)
           && OMPI_SUCCESS == allocate_staging(pool)
           && OMPI_SUCCESS
                  == mca_coll_gpu_allocate(MCA_COLL_GPU_PROGRAM_WORDS * sizeof(uint64_t), false,
                                           &pool->program)
           && OMPI_SUCCESS == mca_coll_gpu_launcher_open(&pool->launcher)
           && OMPI_SUCCESS == clear_device_flags(pool);
}

static void set_up(mca_coll_gpu_pool_t *pool, mca_coll_gpu_context_t context)
{
    static uint32_t set_ups;

    /* With a state for this context, MPI_Finalize looks at its GPU before it frees anything. */
    mca_coll_gpu_state_of(context);
    pool->context = context;
    if (allocate_resources(pool)) {
        open_pools |= bit(pool->index);
        mca_coll_gpu_pool_info(pool)->generation = ++set_ups * MCA_COLL_GPU_MAX_POOLS + pool->index;

        /* Unpinned, the host algorithm is only slower. */
        mca_coll_gpu_view_pin_area(mca_coll_gpu_view_open(mca_coll_gpu_self, pool->index, context));
    } else {
        save_cause(pool);
        free_resources(pool, true);
    }
    mca_coll_gpu_backoff_reset(&pool->backoff, 0 != pool->context);
}

/* Returns whether the pool is fit for use. Pools are torn down only while no call holds them. */
static bool prepare(mca_coll_gpu_pool_t *pool, mca_coll_gpu_context_t context)
{
    uint64_t alive = alive_pools();

    if (alive != open_pools || pool->flags_dirty) {
        if (0 != holders) {
            return false;
        }
        tear_down_all(alive);
        alive = 0;
    }
    if (context == pool->context) {
        mca_coll_gpu_backoff_reset(&pool->backoff, true);
    } else if ((0 == pool->context || 0 == holders) && pool->backoff.calls-- <= 0) {
        if (0 != pool->context) {
            tear_down_all(alive);
        }
        pool->put_off = !mca_coll_gpu_kernels_ready();
        if (!pool->put_off) {
            set_up(pool, context);
        }
    }
    return context == pool->context;
}

static mca_coll_gpu_pool_t *pool_for(mca_coll_gpu_context_t context)
{
    MCA_COLL_GPU_FOREACH_BIT (index, open_pools) {
        if (context == pools[index].context) {
            return &pools[index];
        }
    }
    const int index = mca_coll_gpu_current_gpu_index();

    pools[index].index = index;
    return &pools[index];
}

bool mca_coll_gpu_pool_hold(mca_coll_gpu_context_t context, mca_coll_gpu_pool_t **pool)
{
    opal_mutex_lock(&lock);
    if (0 != context) {
        *pool = pool_for(context);
    }
    const bool fit = 0 != context && prepare(*pool, context);

    ++holders;
    opal_mutex_unlock(&lock);
    return fit;
}

mca_coll_gpu_context_t mca_coll_gpu_pool_context(const mca_coll_gpu_pool_t *pool)
{
    opal_mutex_lock(&lock);
    const uint64_t alive = alive_pools();
    const mca_coll_gpu_context_t context = 0 == alive ? 0
                                           : NULL != pool && has(alive, pool->index)
                                               ? pool->context
                                               : pools[lowest(alive)].context;

    opal_mutex_unlock(&lock);
    return context;
}

void mca_coll_gpu_pool_drop(void)
{
    --holders;
}

int mca_coll_gpu_pool_clear_flags(const mca_coll_gpu_pool_t *pool)
{
    clear_host_flags();
    return clear_device_flags(pool);
}

void mca_coll_gpu_pool_release_peer(mca_coll_gpu_peer_t *peer)
{
    if (mca_coll_gpu_peer_release(peer)) {
        opal_mutex_lock(&lock);
        mca_coll_gpu_peer_free(peer, alive_pools());
        opal_mutex_unlock(&lock);
    }
}

void mca_coll_gpu_pool_close_overdue(void)
{
    opal_mutex_lock(&lock);
    if (alive_pools() == open_pools) {
        mca_coll_gpu_peers_close_overdue();
        MCA_COLL_GPU_FOREACH_BIT (index, open_pools) {
            mca_coll_gpu_close_put_off(pools[index].context);
        }
    }
    opal_mutex_unlock(&lock);
}

void mca_coll_gpu_pool_close(void)
{
    if (0 != open_pools) {
        tear_down_all(alive_pools());
    }
    mca_coll_gpu_sightings_close();
}
