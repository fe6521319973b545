/* Setting up on a GPU takes milliseconds, so it is not tried on every call. */
#ifndef MCA_COLL_GPU_DEVICE_BACKOFF_H
#define MCA_COLL_GPU_DEVICE_BACKOFF_H

#include "base/numbers.h"

typedef struct {
    int calls; /* to let pass first */
    int failures;
} mca_coll_gpu_backoff_t;

/* After a success, we move to another GPU only if the rank has used that one for a few calls in a
 * row. After a failure, we try again ever less often. */
static inline void mca_coll_gpu_backoff_reset(mca_coll_gpu_backoff_t *backoff, bool succeeded)
{
    backoff->failures = succeeded ? 0 : MIN(backoff->failures + 1, 12);
    backoff->calls = succeeded ? 4 : 1 << backoff->failures;
}

#endif
