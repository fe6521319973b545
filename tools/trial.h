/* Checks of results that coll_gpu_check and coll_gpu_tune share. All ranks get the same answers. */
#ifndef COLL_GPU_TRIAL_H
#define COLL_GPU_TRIAL_H

#include "tools/bench/coll_gpu_bench.h"

enum {
    STRESS_BYTES = 256 << 10 /* the least that point_open must have had */
};

/* Whether that many calls, on the same buffers with new data each time, are all right. */
bool trial(const collective_t *collective, form_t form, size_t bytes, int calls);

/* Reuses buffers that fit a cache, with the algorithms that peers reach into, for so many seconds.
 * A stale line then shows as the last call's data. */
bool trial_stress(double seconds);

#endif
