/*
 * Each collective's calls, bytes and time, as performance variables of MPI_T. Reading the clock
 * would slow a short call, so they count only while the report is on or a tool has a handle on one.
 */
#ifndef MCA_COLL_GPU_DISPATCH_TOTALS_H
#define MCA_COLL_GPU_DISPATCH_TOTALS_H

#include "call/collective.h"

#include <stdatomic.h>

typedef struct {
    atomic_ullong calls, bytes, nanoseconds;
} mca_coll_gpu_total_t;

extern atomic_int mca_coll_gpu_total_handles;

static inline bool mca_coll_gpu_is_counting(void)
{
    return 0
           != (atomic_load_explicit(&mca_coll_gpu_total_handles, memory_order_relaxed)
               | (int) mca_coll_gpu_params.report);
}

static inline void mca_coll_gpu_add_to_total(mca_coll_gpu_total_t *total, size_t bytes,
                                             double microseconds)
{
    atomic_fetch_add_explicit(&total->calls, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&total->bytes, bytes, memory_order_relaxed);
    atomic_fetch_add_explicit(&total->nanoseconds, (unsigned long long) (microseconds * 1e3 + 0.5),
                              memory_order_relaxed);
}

/* Of all its forms together. */
mca_coll_gpu_total_t *mca_coll_gpu_total_of(const mca_coll_gpu_collective_t *collective);

/* After the collectives have been registered. */
void mca_coll_gpu_totals_register(const mca_base_component_t *component);

#endif
