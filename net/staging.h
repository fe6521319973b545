/*
 * Network staging: room for the chunks of one call that are on their way between nodes, and a
 * launcher of its own.
 *
 * A call keeps its area while it waits for other nodes, so calls that queued for one could
 * deadlock. Each GPU has one area that has device memory and is pinned. A call that finds it taken
 * gets one of plain host memory, which keeps the process's device and pinned memory bounded.
 */
#ifndef MCA_COLL_GPU_NET_STAGING_H
#define MCA_COLL_GPU_NET_STAGING_H

#include "device/backoff.h"
#include "device/local_copy.h"
#include "device/launcher.h"

enum {
    MCA_COLL_GPU_NET_TRANSFERS = 4, /* chunks under way at once, each in a slot */
    MCA_COLL_GPU_NET_PACKING_SLOT = MCA_COLL_GPU_NET_TRANSFERS,
    MCA_COLL_GPU_NET_SLOT_BYTES = 4 << 20,
    MCA_COLL_GPU_NET_STAGING_BYTES =
        (MCA_COLL_GPU_NET_PACKING_SLOT + 1) * MCA_COLL_GPU_NET_SLOT_BYTES,
};

typedef struct mca_coll_gpu_net_staging_t {
    struct mca_coll_gpu_net_staging_t *next;
    bool taken;
    mca_coll_gpu_backoff_t backoff; /* of setting it up in another context */
    char *host;

    /* These are there if `device` has a context. */
    mca_coll_gpu_memory_t device;
    mca_coll_gpu_gpu_info_t gpu_info;
    char *host_on_device;
    mca_coll_gpu_launcher_t launcher;
    const mca_coll_gpu_local_copy_t *running_copy; /* or NULL */
    mca_coll_gpu_running_t kernel;
} mca_coll_gpu_net_staging_t;

/* In the caller's context, which may be 0. The area is on that GPU if it can be. Returns NULL if
 * there is no host memory either. */
mca_coll_gpu_net_staging_t *mca_coll_gpu_net_staging_acquire(mca_coll_gpu_context_t context);
void mca_coll_gpu_net_staging_release(mca_coll_gpu_net_staging_t *staging);

/* Resumable. Copies run one at a time. A failure sets *rc. */
bool mca_coll_gpu_net_staging_copy(mca_coll_gpu_net_staging_t *staging,
                                   const mca_coll_gpu_local_copy_t *copy, int *rc);

void mca_coll_gpu_net_staging_close(void);

#endif
