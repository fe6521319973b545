/* Drives the active requests from Open MPI's progress loop, on one thread at a time. */
#ifndef MCA_COLL_GPU_DISPATCH_PROGRESS_H
#define MCA_COLL_GPU_DISPATCH_PROGRESS_H

#include <stdbool.h>

/* The part of a request that this module knows. */
typedef struct mca_coll_gpu_active_t {
    struct mca_coll_gpu_active_t *next;
    bool (*step)(struct mca_coll_gpu_active_t *active);   /* resumable */
    void (*finish)(struct mca_coll_gpu_active_t *active); /* once it is no longer active */
} mca_coll_gpu_active_t;

/* Takes a request as far as it can go now, and later to its end. */
void mca_coll_gpu_activate(mca_coll_gpu_active_t *request);

bool mca_coll_gpu_any_request_active(void);

void mca_coll_gpu_progress_close(void);

#endif
