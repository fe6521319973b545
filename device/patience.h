/* Setting up on a GPU takes milliseconds, so it is not tried on every call. */
#ifndef MCA_COLL_GPU_PATIENCE_H
#define MCA_COLL_GPU_PATIENCE_H

#include "base/numbers.h"

typedef struct {
    int calls; /* to let pass first */
    int failures;
} mca_coll_gpu_patience_t;

/* What is settled follows only a rank that stays on another GPU. What has failed tries again ever
 * less often. */
static inline void mca_coll_gpu_patience_reset(mca_coll_gpu_patience_t *patience, bool settled)
{
    patience->failures = settled ? 0 : MIN(patience->failures + 1, 12);
    patience->calls = settled ? 4 : 1 << patience->failures;
}

#endif
