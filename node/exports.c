#include "node/exports.h"

#include "base/numbers.h"
#include "base/params.h"
#include "node/peer.h"

#include <string.h>

enum {
    CANDIDATES = 64,
    /* An export is evicted only after this many calls without a use. A working set that is larger
     * than the cache then keeps what it has, where plain LRU would map again on every call. */
    IDLE_CALLS = 1024,
};

typedef struct {
    mca_coll_gpu_memory_t memory;
    uint64_t last_call;
    int pins;
    bool transient;
} export_t;

/* An allocation that has been seen, but is not exported. */
typedef struct {
    uint64_t id, first_call;
    bool refused;
} candidate_t;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static export_t exports[MCA_COLL_GPU_EXPORTS];
static uint64_t taken; /* slots */
static size_t cached_bytes;
static candidate_t candidates[CANDIDATES];
static uint64_t calls;

static void retire(int slot)
{
    mca_coll_gpu_process_t *process = mca_coll_gpu_self->process;

    cached_bytes -= exports[slot].transient ? 0 : exports[slot].memory.size;
    taken &= ~bit(slot);
    process->exports[slot].serial = 0;
    ++process->retirements;
}

static void retire_unpinned(bool all)
{
    MCA_COLL_GPU_FOREACH_BIT (slot, taken) {
        if (0 == exports[slot].pins && (all || !mca_coll_gpu_is_alive(&exports[slot].memory))) {
            retire(slot);
        }
    }
}

static candidate_t *find_candidate(uint64_t id)
{
    static unsigned next;

    for (int i = 0; i < CANDIDATES; ++i) {
        if (id == candidates[i].id && 0 != candidates[i].first_call) {
            return &candidates[i];
        }
    }
    candidate_t *candidate = &candidates[next++ % CANDIDATES];
    *candidate = (candidate_t){.id = id, .first_call = calls};
    return candidate;
}

static bool evict(uint64_t idle_calls)
{
    int oldest = -1;

    MCA_COLL_GPU_FOREACH_BIT (slot, taken) {
        if (0 == exports[slot].pins && calls - exports[slot].last_call >= idle_calls
            && (oldest < 0 || exports[slot].last_call < exports[oldest].last_call)) {
            oldest = slot;
        }
    }
    if (oldest >= 0) {
        retire(oldest);
    }
    return oldest >= 0;
}

static bool make_room(size_t bytes, uint64_t idle_calls)
{
    if (bytes > mca_coll_gpu_params.ipc_cache_size) {
        return false;
    }
    while (UINT64_MAX == taken || cached_bytes + bytes > mca_coll_gpu_params.ipc_cache_size) {
        if (!evict(idle_calls)) {
            return false;
        }
    }
    return true;
}

/* Returns the slot, or -1. */
static int export_new(const mca_coll_gpu_memory_t *memory, mca_coll_gpu_export_policy_t policy)
{
    static uint32_t serial;
    mca_coll_gpu_process_t *process = mca_coll_gpu_self->process;
    candidate_t *candidate = find_candidate(memory->id);
    const bool needed = MCA_COLL_GPU_EXPORT_ALWAYS == policy;

    if (candidate->refused
        || (MCA_COLL_GPU_EXPORT_ON_REUSE == policy && calls == candidate->first_call)) {
        return -1;
    }
    const bool cached = make_room(memory->size, needed ? 0 : IDLE_CALLS);
    if (!cached && !(needed && make_room(0, 0))) {
        return -1;
    }
    const int slot = lowest(~taken);

    retire_unpinned(false);
    if (OMPI_SUCCESS != mca_coll_gpu_export(memory, &process->exports[slot].handle)) {
        candidate->refused = true;
        return -1;
    }
    exports[slot] = (export_t){.memory = *memory, .transient = !cached};
    cached_bytes += cached ? memory->size : 0;
    taken |= bit(slot);
    serial += UINT32_MAX == serial ? 2 : 1;
    process->exports[slot].serial = serial;
    return slot;
}

static bool export_buffer(const mca_coll_gpu_buffer_t *buffer, mca_coll_gpu_export_policy_t policy,
                          mca_coll_gpu_export_ref_t *ref)
{
    const mca_coll_gpu_memory_t *memory = &buffer->memory;
    int slot = -1;

    if (!mca_coll_gpu_is_within(buffer)) {
        return false;
    }
    MCA_COLL_GPU_FOREACH_BIT (candidate, taken) {
        if (memory->id == exports[candidate].memory.id) {
            slot = candidate;
            break;
        }
    }
    if (slot < 0 && (slot = export_new(memory, policy)) < 0) {
        return false;
    }
    ++exports[slot].pins;
    exports[slot].last_call = calls;
    *ref = (mca_coll_gpu_export_ref_t){mca_coll_gpu_self->process->exports[slot].serial, slot,
                                       exports[slot].transient, buffer->first - memory->base};
    return true;
}

bool mca_coll_gpu_export_buffers(const mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES],
                                 mca_coll_gpu_export_policy_t policy,
                                 mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES])
{
    bool all = true;

    OPAL_THREAD_LOCK(&lock);
    ++calls;
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        all &= 0 == buffers[side].bytes || export_buffer(&buffers[side], policy, &refs[side]);
    }
    OPAL_THREAD_UNLOCK(&lock);
    if (!all) {
        mca_coll_gpu_unpin_exports(refs);
    }
    return all;
}

void mca_coll_gpu_unpin_exports(mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES])
{
    OPAL_THREAD_LOCK(&lock);
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        const int slot = refs[side].slot;

        if (0 != refs[side].serial && 0 == --exports[slot].pins && exports[slot].transient) {
            retire(slot);
        }
    }
    OPAL_THREAD_UNLOCK(&lock);
    memset(refs, 0, MCA_COLL_GPU_SIDES * sizeof(*refs));
}

void mca_coll_gpu_exports_retire(bool all)
{
    OPAL_THREAD_LOCK(&lock);
    retire_unpinned(all);
    OPAL_THREAD_UNLOCK(&lock);
}
