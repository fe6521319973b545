/*
 * The allocations that this process lets its peers map. Peers cannot see a free, so the owner alone
 * decides what is cached: they keep a mapping until the owner retires the export.
 */
#ifndef MCA_COLL_GPU_EXPORTS_H
#define MCA_COLL_GPU_EXPORTS_H

#include "device/buffer.h"
#include "node/board.h"

typedef enum {
    MCA_COLL_GPU_EXPORT_ON_REUSE, /* worth mapping from its second call on, if the cache has room */
    MCA_COLL_GPU_EXPORT_IF_ROOM,  /* the same from its first call */
    MCA_COLL_GPU_EXPORT_ALWAYS,   /* if it can be exported at all */
} mca_coll_gpu_export_policy_t;

/* Exports a call's buffers, all or none. The exports are pinned, so that they are not retired. */
bool mca_coll_gpu_export_buffers(const mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES],
                                 mca_coll_gpu_export_policy_t policy,
                                 mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES]);

/* Unpins the exports and clears the references. A transient export is retired. */
void mca_coll_gpu_unpin_exports(mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES]);

/* Retires the exports of allocations that have been freed, or with `all` every export. */
void mca_coll_gpu_exports_retire(bool all);

#endif
