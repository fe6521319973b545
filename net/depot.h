/*
 * Room for the chunks of one call that are on their way between nodes, and a launcher of its own.
 *
 * A call keeps its depot while it waits for other nodes, so calls cannot queue for one. The first
 * depot has device memory and is pinned. A call that finds it taken gets one of plain host memory,
 * which keeps the process's device and pinned memory bounded.
 */
#ifndef MCA_COLL_GPU_DEPOT_H
#define MCA_COLL_GPU_DEPOT_H

#include "device/errand.h"
#include "device/launcher.h"

enum {
    MCA_COLL_GPU_FLIGHTS = 4, /* chunks under way at once, each with a bay */
    MCA_COLL_GPU_PACKING_BAY = MCA_COLL_GPU_FLIGHTS,
    MCA_COLL_GPU_BAY = 4 << 20,
    MCA_COLL_GPU_DEPOT_BYTES = (MCA_COLL_GPU_PACKING_BAY + 1) * MCA_COLL_GPU_BAY,
};

typedef struct mca_coll_gpu_depot_t {
    struct mca_coll_gpu_depot_t *next;
    bool taken;
    char *host;

    /* These are there if `device` has a context. */
    mca_coll_gpu_memory_t device;
    char *host_on_device;
    mca_coll_gpu_launcher_t launcher;
    const void *mover; /* whose kernel is running */
} mca_coll_gpu_depot_t;

/* In the caller's context, which may be 0. The depot is on that GPU if it can be. Returns NULL if
 * there is no host memory either. */
mca_coll_gpu_depot_t *mca_coll_gpu_depot_take(mca_coll_gpu_context_t context);
void mca_coll_gpu_depot_return(mca_coll_gpu_depot_t *depot);

/* Resumable. Errands take turns. A failure sets *rc. */
bool mca_coll_gpu_depot_run(mca_coll_gpu_depot_t *depot, const mca_coll_gpu_errand_t *errand,
                            int *rc);

void mca_coll_gpu_depots_close(void);

#endif
