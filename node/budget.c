#include "node/budget.h"

#include "base/numbers.h"
#include "base/params.h"
#include "node/peer.h"

enum {
    ALLOWANCE_COUNT = 64 /* its bytes are the default of ipc_cache_size */
};

/* Each of the processes on one GPU may need its room at the same time, apart from this much. */
static const size_t UNSHARED_BYTES = (size_t) 1 << 30;

/* In microseconds: how long a reading of the free memory holds. */
static const double READING_LASTS = 20e3;

static struct {
    size_t bytes;
    int count;
} allowance;

static struct {
    size_t bytes;     /* of all its exports */
    int needing_room; /* exports */
    size_t room;      /* the most that `bytes` may be, by the last reading */
    double read_at;
} gpus[MCA_COLL_GPU_MAX_POOLS];

static bool has_fresh_reading(int pool)
{
    return microseconds() - gpus[pool].read_at < READING_LASTS;
}

static void read_room(int pool)
{
    const size_t available = mca_coll_gpu_free_bytes();
    const int sharers =
        mca_coll_gpu_peers_on(&mca_coll_gpu_self->process->pools[pool].gpu_info.name);

    gpus[pool].room = MIN(available, available / MAX(sharers, 1) + UNSHARED_BYTES);
    gpus[pool].read_at = microseconds();
}

static bool fits_allowance(const mca_coll_gpu_memory_t *memory)
{
    return allowance.bytes + memory->size <= mca_coll_gpu_params.ipc_cache_size
           && (mca_coll_gpu_params.ipc_cache_size_is_set
               || (!memory->is_virtual && allowance.count < ALLOWANCE_COUNT));
}

/* An earlier reading can refuse, but not grant: the allocation may be newer than it. */
static bool has_room(int pool, size_t bytes)
{
    if (gpus[pool].bytes + bytes <= gpus[pool].room || !has_fresh_reading(pool)) {
        read_room(pool);
    }
    return gpus[pool].bytes + bytes <= gpus[pool].room;
}

mca_coll_gpu_reason_t mca_coll_gpu_budget_take(int pool, const mca_coll_gpu_memory_t *memory,
                                               mca_coll_gpu_charge_t *charge)
{
    *charge = (mca_coll_gpu_charge_t){memory->size, pool, .needs_room = !fits_allowance(memory)};
    if (!charge->needs_room) {
        allowance.bytes += memory->size;
        ++allowance.count;
    } else if (mca_coll_gpu_params.ipc_cache_size_is_set) {
        return MCA_COLL_GPU_CACHE_FULL;
    } else if (has_room(pool, memory->size)) {
        ++gpus[pool].needing_room;
    } else {
        return MCA_COLL_GPU_NO_ROOM;
    }
    gpus[pool].bytes += memory->size;
    return MCA_COLL_GPU_NO_REASON;
}

void mca_coll_gpu_budget_return(const mca_coll_gpu_charge_t *charge)
{
    gpus[charge->pool].bytes -= charge->bytes;
    if (charge->needs_room) {
        --gpus[charge->pool].needing_room;
    } else {
        allowance.bytes -= charge->bytes;
        --allowance.count;
    }
}

bool mca_coll_gpu_budget_could_hold(int pool, const mca_coll_gpu_memory_t *memory)
{
    if (mca_coll_gpu_params.ipc_cache_size_is_set) {
        return memory->size <= mca_coll_gpu_params.ipc_cache_size;
    }
    return memory->size <= gpus[pool].room
           || (!memory->is_virtual && memory->size <= mca_coll_gpu_params.ipc_cache_size);
}

bool mca_coll_gpu_budget_is_overdrawn(int pool, bool have_allocated)
{
    if (0 == gpus[pool].needing_room) {
        return false;
    }
    if (have_allocated || !has_fresh_reading(pool)) {
        read_room(pool);
    }
    return gpus[pool].bytes > gpus[pool].room;
}
