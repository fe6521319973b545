/*
 * The shared memory in which a process shows its pools and its exports to the other
 * processes of the node, whatever communicators they have in common.
 */
#ifndef MCA_COLL_GPU_NODE_PROCESS_H
#define MCA_COLL_GPU_NODE_PROCESS_H

#include "device/device.h"
#include "kernels/kernels.h"
#include "node/segment.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    MCA_COLL_GPU_EXPORTS = 8192,
    MCA_COLL_GPU_HOST_SLOT_BYTES = 4 << 20,
};

/* What the hosts share with the kernels of one workspace (node/workspace.h). To a kernel it is the
 * start of a mca_coll_gpu_signals_t. */
typedef struct {
    alignas(64) atomic_uint abort;    /* any rank may set it */
    alignas(64) atomic_uint ended;    /* the kernels' counter of that name */
    alignas(64) atomic_uint enqueued; /* what that will be once all launches so far have ended */
} mca_coll_gpu_stream_signals_t;

_Static_assert(offsetof(mca_coll_gpu_stream_signals_t, ended)
                   == offsetof(mca_coll_gpu_signals_t, status),
               "a kernel finds its first status word");

/* A link area in host memory. The host algorithm borrows its slots. */
typedef struct {
    char flags[MCA_COLL_GPU_FLAG_BYTES];
    char slots[MCA_COLL_GPU_HOST_SLOT_BYTES];
    mca_coll_gpu_stream_signals_t
        workspaces[MCA_COLL_GPU_MAX_WORKSPACES]; /* here, to be pinned with the rest */
} mca_coll_gpu_host_area_t;

/* It does not change while a call holds that pool. */
typedef struct {
    atomic_uint generation; /* 0 while the pool is on no GPU */
    mca_coll_gpu_gpu_info_t gpu_info;
    bool has_staging; /* that others can open */
    mca_coll_gpu_handle_t staging;
} mca_coll_gpu_pool_info_t;

/* What a peer needs to map an export. */
typedef union {
    mca_coll_gpu_handle_t ipc;
    size_t virtual_bytes; /* its pieces come as descriptors */
} mca_coll_gpu_export_handle_t;

typedef struct {
    mca_coll_gpu_host_area_t area;
    uint32_t job;
    int local_ranks; /* ranks of its job on this node, itself included */
    mca_coll_gpu_pool_info_t pools[MCA_COLL_GPU_MAX_POOLS];

    /* An export does not change while a post refers to it. */
    atomic_uint retirements;
    atomic_uint serials[MCA_COLL_GPU_EXPORTS]; /* 0 if the slot is free */
    mca_coll_gpu_export_handle_t handles[MCA_COLL_GPU_EXPORTS];
} mca_coll_gpu_process_t;

static inline bool mca_coll_gpu_has_drained(const mca_coll_gpu_stream_signals_t *signals)
{
    return signals->ended == signals->enqueued;
}

/* Whether all kernels that the process has put on the program's streams have ended. Those that
 * graphs hold do not count. */
static inline bool mca_coll_gpu_streams_have_drained(const mca_coll_gpu_process_t *process)
{
    for (int i = 0; i < MCA_COLL_GPU_MAX_WORKSPACES; ++i) {
        if (!mca_coll_gpu_has_drained(&process->area.workspaces[i])) {
            return false;
        }
    }
    return true;
}

/* A generation names one set-up of one of a process's pools. */
static inline int mca_coll_gpu_pool_index(uint32_t generation)
{
    return (int) (generation % MCA_COLL_GPU_MAX_POOLS);
}

#endif
