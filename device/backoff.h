/* Setting up on a GPU takes milliseconds, so it is not tried on every call. */
#ifndef MCA_COLL_GPU_DEVICE_BACKOFF_H
#define MCA_COLL_GPU_DEVICE_BACKOFF_H

#include "base/numbers.h"

typedef struct {
    int calls; /* to let pass first */
    int failures;
} mca_coll_gpu_backoff_t;

/* What is settled follows only a rank that stays on another GPU. What has failed tries again ever
 * less often. */
static inline void mca_coll_gpu_backoff_reset(mca_coll_gpu_backoff_t *backoff, bool settled)
{
    backoff->failures = settled ? 0 : MIN(backoff->failures + 1, 12);
    backoff->calls = settled ? 4 : 1 << backoff->failures;
}

#endif
