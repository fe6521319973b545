/*
 * The allocations that this process lets its peers map. Peers cannot see a free, so the owner alone
 * decides what is cached: they keep a mapping until the owner retires the export.
 */
#ifndef MCA_COLL_GPU_EXPORTS_H
#define MCA_COLL_GPU_EXPORTS_H

#include "call/outcome.h"
#include "device/buffer.h"
#include "node/board.h"

typedef enum {
    MCA_COLL_GPU_EXPORT_ON_REUSE, /* worth mapping from its second call on */
    MCA_COLL_GPU_EXPORT_AT_ONCE,  /* known to recur */

    /* Staging is slow, so it is mapped at once unless such allocations have kept failing to recur.
     * With ipc_cache_size=0 it is mapped for this call alone. */
    MCA_COLL_GPU_EXPORT_FOR_LEADER,
} mca_coll_gpu_export_policy_t;

/* Exports a call's buffers, which lie on the GPU of that pool: all of them, or none and returns
 * why. The exports are pinned, so that they are not retired. */
mca_coll_gpu_reason_t
mca_coll_gpu_export_buffers(int pool, const mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES],
                            mca_coll_gpu_export_policy_t policy,
                            mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES]);

/* Unpins the exports and clears the references. A transient export is retired. */
void mca_coll_gpu_unpin_exports(mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES]);

/* Keeps pinned exports mapped for a kernel on the program's stream: until that has ended, or if a
 * graph has `captured` it, until the program frees them. */
void mca_coll_gpu_keep_exports_for_stream(const mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES],
                                          bool captured);

/* A piece of a pinned export of virtual memory, or NULL after the last. */
const mca_coll_gpu_memory_t *mca_coll_gpu_export_piece(const mca_coll_gpu_export_ref_t *ref,
                                                       size_t index);

/* Retires a pinned export once it is unpinned, and does not export its memory again for long. */
void mca_coll_gpu_refuse_export(const mca_coll_gpu_export_ref_t *ref, mca_coll_gpu_reason_t reason);

/* Retires exports of a pool's GPU while it lacks room for them (node/budget.h). Returns whether any
 * has been retired for that reason since it was last called. */
bool mca_coll_gpu_exports_make_room(int pool);

/* Retires the exports of allocations that have been freed. Of many, it checks only a few unless it
 * is to check `all`. */
void mca_coll_gpu_exports_retire_freed(bool all);

void mca_coll_gpu_exports_retire_all(void);

#endif
