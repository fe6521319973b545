#include "node/exports.h"

#include "base/array.h"
#include "base/numbers.h"
#include "base/params.h"
#include "node/budget.h"
#include "node/peer.h"
#include "node/sightings.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(MCA_COLL_GPU_EXPORTS <= UINT16_MAX + 1, "a reference can name every slot");

enum {
    /* An export makes way for another only after this many calls without a use, and one more for
     * each export. A working set that is larger than the cache then keeps what it has, where plain
     * LRU would map again on every call. */
    IDLE_CALLS = 1024,
    REFUSED_CALLS = 1 << 16,
    MOST_WASTED = 8, /* exports in a row that served a single call */

    /* A call checks all pieces for frees if that takes less time than its kernel, and otherwise
     * only PIECES_A_CALL of them. */
    FEW_PIECES = 64,
    FEW_VIRTUAL_PIECES = 8,
    PIECES_A_CALL = 8,
};

typedef struct {
    mca_coll_gpu_memory_t memory;
    mca_coll_gpu_memory_t *pieces; /* NULL if it is in one piece */
    size_t piece_count;            /* 0 if the slot is free */
    mca_coll_gpu_sighting_t *sighting;
    mca_coll_gpu_charge_t charge;
    uint64_t last_call;
    int pins;
    bool transient;           /* it has no charge */
    bool on_stream, in_graph; /* a kernel there has used it */
} export_t;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static export_t exports[MCA_COLL_GPU_EXPORTS];
static int slot_end; /* no slot from here on is taken */
static size_t all_pieces, virtual_pieces;
static uint64_t calls;
static int wasted;
static bool evicted;
static atomic_bool any_has_needed_room;

static const mca_coll_gpu_memory_t *piece_of(const export_t *export, size_t index)
{
    return NULL != export->pieces ? &export->pieces[index] : &export->memory;
}

static bool may_retire(int slot)
{
    return 0 != exports[slot].piece_count && 0 == exports[slot].pins;
}

/* The same for an allocation that has not been freed, which kernels may still be going to use. */
static bool may_evict(int slot, bool streams_have_drained)
{
    return may_retire(slot) && !exports[slot].in_graph
           && (streams_have_drained || !exports[slot].on_stream);
}

static void retire(int slot)
{
    mca_coll_gpu_process_t *process = mca_coll_gpu_self->process;
    export_t *export = &exports[slot];

    if (!export->transient) {
        mca_coll_gpu_budget_return(&export->charge);
        wasted =
            export->last_call == export->sighting->first_call ? MIN(wasted + 1, MOST_WASTED) : 0;
    }
    export->sighting->slot = -1;
    all_pieces -= export->piece_count;
    virtual_pieces -= export->memory.is_virtual ? export->piece_count : 0;
    free(export->pieces);
    *export = (export_t){0};
    while (slot_end > 0 && 0 == exports[slot_end - 1].piece_count) {
        --slot_end;
    }
    process->serials[slot] = 0;
    ++process->retirements;
}

/* Checks that many pieces, going on from where it last stopped. */
static void retire_freed(size_t count)
{
    static int slot;
    static size_t piece;

    while (0 != count && 0 != slot_end) {
        if (slot >= slot_end || piece >= exports[slot].piece_count) {
            slot = slot + 1 < slot_end ? slot + 1 : 0;
            piece = 0;
            continue;
        }
        if (may_retire(slot) && !mca_coll_gpu_is_alive(piece_of(&exports[slot], piece))) {
            retire(slot);
        }
        ++piece;
        --count;
    }
}

/* The slot that has been unused for longest, or -1. With a pool, only those count that need room on
 * its GPU. */
static int least_recently_used(int pool)
{
    const bool drained = mca_coll_gpu_streams_have_drained(mca_coll_gpu_self->process);
    int oldest = -1;

    for (int slot = 0; slot < slot_end; ++slot) {
        const mca_coll_gpu_charge_t *charge = &exports[slot].charge;

        if (may_evict(slot, drained) && (pool < 0 || (pool == charge->pool && charge->needs_room))
            && (oldest < 0 || exports[slot].last_call < exports[oldest].last_call)) {
            oldest = slot;
        }
    }
    return oldest;
}

static bool evict_idle(void)
{
    static uint64_t none_before; /* so that a full cache is not searched in every call */
    const int oldest = calls >= none_before ? least_recently_used(-1) : -1;

    if (oldest < 0) {
        return false;
    }
    none_before = exports[oldest].last_call + IDLE_CALLS + slot_end;
    if (calls < none_before) {
        return false;
    }
    retire(oldest);
    return true;
}

static void evict_while_overdrawn(int pool, bool have_allocated)
{
    for (int slot; mca_coll_gpu_budget_is_overdrawn(pool, have_allocated)
                   && (slot = least_recently_used(pool)) >= 0;
         have_allocated = false) {
        retire(slot);
        evicted = true;
    }
}

static int free_slot(void)
{
    int slot = 0;

    while (slot < slot_end && 0 != exports[slot].piece_count) {
        ++slot;
    }
    return slot;
}

static mca_coll_gpu_reason_t charge(int pool, export_t *export)
{
    mca_coll_gpu_reason_t reason;

    do {
        reason = mca_coll_gpu_budget_take(pool, &export->memory, &export->charge);
    } while (MCA_COLL_GPU_NO_REASON != reason
             && mca_coll_gpu_budget_could_hold(pool, &export->memory) && evict_idle());
    if (MCA_COLL_GPU_NO_REASON == reason && export->charge.needs_room) {
        any_has_needed_room = true;
    }
    return reason;
}

static bool list_pieces(export_t *export)
{
    const mca_coll_gpu_memory_t *run = &export->memory;
    int capacity = 0;

    export->piece_count = 0;
    for (size_t at = 0; at < run->size; at += export->pieces[export->piece_count++].size) {
        if (!mca_coll_gpu_array_reach(&export->pieces, &capacity, sizeof(*run),
                                      (int) export->piece_count)) {
            return false;
        }
        mca_coll_gpu_locate(run->base + at, &export->pieces[export->piece_count]);
        if (0 == export->pieces[export->piece_count].size) {
            return false;
        }
    }
    return true;
}

static bool make_handle(export_t *export, mca_coll_gpu_export_handle_t *handle)
{
    if (export->memory.is_virtual) {
        handle->virtual_bytes = export->memory.size;
        return list_pieces(export);
    }
    return OMPI_SUCCESS == mca_coll_gpu_export(&export->memory, &handle->ipc);
}

static void refuse(mca_coll_gpu_sighting_t *sighting, mca_coll_gpu_reason_t reason)
{
    sighting->refusal = reason;
    sighting->refused_until = calls + REFUSED_CALLS;
}

static mca_coll_gpu_reason_t add(int pool, export_t export)
{
    static uint32_t serial;
    mca_coll_gpu_process_t *process = mca_coll_gpu_self->process;

    if (MCA_COLL_GPU_EXPORTS == slot_end && MCA_COLL_GPU_EXPORTS == free_slot() && !evict_idle()) {
        return MCA_COLL_GPU_MANY_ALLOCATIONS;
    }
    const mca_coll_gpu_reason_t reason =
        export.transient ? MCA_COLL_GPU_NO_REASON : charge(pool, &export);

    if (MCA_COLL_GPU_NO_REASON != reason) {
        return reason;
    }
    /* A peer cannot open this one while it has an old one of the same addresses mapped. */
    retire_freed(all_pieces);

    const int slot = free_slot();

    if (!make_handle(&export, &process->handles[slot])) {
        if (!export.transient) {
            mca_coll_gpu_budget_return(&export.charge);
        }
        free(export.pieces);
        refuse(export.sighting, MCA_COLL_GPU_NOT_EXPORTABLE);
        return MCA_COLL_GPU_NOT_EXPORTABLE;
    }
    exports[slot] = export;
    export.sighting->slot = slot;
    slot_end = MAX(slot_end, slot + 1);
    all_pieces += export.piece_count;
    virtual_pieces += export.memory.is_virtual ? export.piece_count : 0;
    serial += UINT32_MAX == serial ? 2 : 1;
    process->serials[slot] = serial;
    return MCA_COLL_GPU_NO_REASON;
}

static mca_coll_gpu_reason_t export_new(int pool, const mca_coll_gpu_memory_t *memory,
                                        mca_coll_gpu_sighting_t *sighting,
                                        mca_coll_gpu_export_policy_t policy)
{
    const bool for_leader = MCA_COLL_GPU_EXPORT_FOR_LEADER == policy;
    const bool transient =
        for_leader && 0 == mca_coll_gpu_params.ipc_cache_size && !memory->is_virtual;

    if (calls != sighting->first_call) {
        wasted = 0;
    } else if (!transient) {
        /* The new allocation may have taken the place, or the room, of others. */
        retire_freed(for_leader ? MIN(all_pieces, FEW_PIECES) : 0);
        evict_while_overdrawn(pool, true);
        if (MCA_COLL_GPU_EXPORT_ON_REUSE == policy || (for_leader && MOST_WASTED == wasted)) {
            return MCA_COLL_GPU_FIRST_USE;
        }
    }
    return add(pool,
               (export_t){*memory, .piece_count = 1, .sighting = sighting, .transient = transient});
}

static bool is_same(const mca_coll_gpu_memory_t *a, const mca_coll_gpu_memory_t *b)
{
    return a->id == b->id && a->base == b->base && a->size == b->size;
}

static mca_coll_gpu_reason_t export_buffer(int pool, const mca_coll_gpu_buffer_t *buffer,
                                           mca_coll_gpu_export_policy_t policy,
                                           mca_coll_gpu_export_ref_t *ref)
{
    const mca_coll_gpu_memory_t *memory = &buffer->memory;
    mca_coll_gpu_sighting_t *sighting =
        mca_coll_gpu_is_within(buffer) ? mca_coll_gpu_sight(memory, calls) : NULL;

    if (NULL == sighting
        || (sighting->slot >= 0 && !is_same(memory, &exports[sighting->slot].memory))) {
        return MCA_COLL_GPU_NOT_EXPORTABLE;
    }
    if (calls < sighting->refused_until) {
        return sighting->refusal;
    }
    const mca_coll_gpu_reason_t reason =
        sighting->slot < 0 ? export_new(pool, memory, sighting, policy) : MCA_COLL_GPU_NO_REASON;

    if (MCA_COLL_GPU_NO_REASON == reason) {
        export_t *export = &exports[sighting->slot];

        ++export->pins;
        export->last_call = calls;
        *ref = (mca_coll_gpu_export_ref_t){mca_coll_gpu_self->process->serials[sighting->slot],
                                           sighting->slot, export->transient, memory->is_virtual,
                                           buffer->first - memory->base};
    }
    return reason;
}

mca_coll_gpu_reason_t
mca_coll_gpu_export_buffers(int pool, const mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES],
                            mca_coll_gpu_export_policy_t policy,
                            mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES])
{
    mca_coll_gpu_reason_t worst = MCA_COLL_GPU_NO_REASON;

    opal_mutex_lock(&lock);
    ++calls;
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        if (0 != buffers[side].bytes) {
            const mca_coll_gpu_reason_t reason =
                export_buffer(pool, &buffers[side], policy, &refs[side]);

            worst = MAX(worst, reason);
        }
    }
    opal_mutex_unlock(&lock);
    if (MCA_COLL_GPU_NO_REASON != worst) {
        mca_coll_gpu_unpin_exports(refs);
    }
    return worst;
}

void mca_coll_gpu_unpin_exports(mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES])
{
    opal_mutex_lock(&lock);
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        export_t *export = &exports[refs[side].slot];

        if (0 != refs[side].serial && 0 == --export->pins
            && (export->transient || calls < export->sighting->refused_until)
            && may_evict(refs[side].slot, false)) {
            retire(refs[side].slot);
        }
    }
    opal_mutex_unlock(&lock);
    memset(refs, 0, MCA_COLL_GPU_SIDES * sizeof(*refs));
}

void mca_coll_gpu_keep_exports_for_stream(const mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES],
                                          bool captured)
{
    opal_mutex_lock(&lock);
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        if (0 != refs[side].serial) {
            exports[refs[side].slot].on_stream = true;
            exports[refs[side].slot].in_graph |= captured;
        }
    }
    opal_mutex_unlock(&lock);
}

const mca_coll_gpu_memory_t *mca_coll_gpu_export_piece(const mca_coll_gpu_export_ref_t *ref,
                                                       size_t index)
{
    return index < exports[ref->slot].piece_count ? piece_of(&exports[ref->slot], index) : NULL;
}

void mca_coll_gpu_refuse_export(const mca_coll_gpu_export_ref_t *ref, mca_coll_gpu_reason_t reason)
{
    opal_mutex_lock(&lock);
    refuse(exports[ref->slot].sighting, reason);
    opal_mutex_unlock(&lock);
}

bool mca_coll_gpu_exports_make_room(int pool)
{
    if (!any_has_needed_room) {
        return false;
    }
    opal_mutex_lock(&lock);
    evict_while_overdrawn(pool, false);
    const bool any = evicted;

    evicted = false;
    opal_mutex_unlock(&lock);
    return any;
}

void mca_coll_gpu_exports_retire_freed(bool all)
{
    opal_mutex_lock(&lock);
    retire_freed(all || (all_pieces <= FEW_PIECES && virtual_pieces <= FEW_VIRTUAL_PIECES)
                     ? all_pieces
                     : PIECES_A_CALL);
    opal_mutex_unlock(&lock);
}

void mca_coll_gpu_exports_retire_all(void)
{
    opal_mutex_lock(&lock);
    for (int slot = 0; slot < slot_end; ++slot) {
        if (may_retire(slot)) {
            retire(slot);
        }
    }
    opal_mutex_unlock(&lock);
}
