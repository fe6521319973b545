/*
 * The staging memory of a communicator that is bound to a stream. Its kernels run after their calls
 * have returned, so they cannot use the pool, which other calls need meanwhile.
 *
 * A workspace outlives its communicator until its last kernel has ended. If a graph has captured
 * one of them, it lasts until MPI_Finalize.
 */
#ifndef MCA_COLL_GPU_NODE_WORKSPACE_H
#define MCA_COLL_GPU_NODE_WORKSPACE_H

#include "node/node.h"

enum {
    MCA_COLL_GPU_WORKSPACE_SLOT_BYTES = 11 << 19 /* which makes all of it just under 8 MiB */
};

typedef struct {
    /* Each rank's memory as we see it. It is laid out as a pool's staging memory, up to the end of
     * its fewer slots. */
    char *staging[MCA_COLL_GPU_MAX_RANKS];
    mca_coll_gpu_stream_signals_t *signals, *signals_on_device;

    /* Of each rank, then NULL. They are valid until the workspace is released. */
    atomic_uint *aborts[MCA_COLL_GPU_MAX_RANKS];

    mca_coll_gpu_counters_t counters;
    uint64_t *program; /* for those too long for a kernel's arguments */

    mca_coll_gpu_memory_t memory;
    mca_coll_gpu_stream_t pool_stream;
    int index, rank;
    bool launches_early;
    bool last_was_long;   /* its latest call, behind which no kernel is launched early */
    atomic_bool captured; /* a graph may replay a kernel that uses it */
    bool released;        /* by its communicator */
    bool found_unneeded;  /* at the last look. The helper thread frees it only at the next. */
    bool holds_pool;      /* which keeps the mappings and the pinned memory that its kernels use */
} mca_coll_gpu_workspace_t;

/* It starts as zero. */
typedef struct {
    mca_coll_gpu_workspace_t *workspace; /* the result; NULL if any rank has failed */

    bool tried;
    int at, rc;
} mca_coll_gpu_workspace_setup_t;

/* Resumable, on all ranks of a node whose GPUs are all linked, under a claim of the pool. */
bool mca_coll_gpu_workspace_open(mca_coll_gpu_workspace_setup_t *setup, mca_coll_gpu_node_t *node);

/* It waits for no kernel, and leaves the set-up zero. */
void mca_coll_gpu_workspace_release(mca_coll_gpu_workspace_setup_t *setup);

/* Ends the waits of all ranks' kernels, now and for good. */
void mca_coll_gpu_workspace_abort(const mca_coll_gpu_workspace_t *workspace);

/* Aborts those whose GPU has failed or been reset, since our kernels there will never run. */
void mca_coll_gpu_workspaces_watch(void);

static inline bool mca_coll_gpu_workspace_is_aborted(const mca_coll_gpu_workspace_setup_t *setup)
{
    return NULL != setup->workspace && 0 != setup->workspace->signals->abort;
}

/* Of this process, not counting those that have been released. */
int mca_coll_gpu_workspaces_in_use(void);

/* Frees those that are no longer needed, and lets go of the pool where a device has been reset. */
void mca_coll_gpu_workspaces_collect(void);

/* Once the GPUs are idle. */
void mca_coll_gpu_workspaces_close(void);

#endif
