/*
 * How much of this process's memory its peers may keep mapped. A mapping costs no memory until the
 * program frees the allocation. From then on it keeps the memory from being allocated again, until
 * the peers next meet us. So an allocation is mapped only if the GPU has room for a second copy of
 * all that is mapped. Two things overrule that:
 *   - a few allocations with IPC handles, the allowance, are mapped in any case;
 *   - an ipc_cache_size that the user has set is the only limit.
 *
 * The caller serialises the calls, and has pushed the context of the pool that it names.
 */
#ifndef MCA_COLL_GPU_NODE_BUDGET_H
#define MCA_COLL_GPU_NODE_BUDGET_H

#include "call/outcome.h"
#include "device/device.h"

/* What an export has taken from the budget. */
typedef struct {
    size_t bytes;
    int pool;
    bool needs_room; /* it is beyond the allowance */
} mca_coll_gpu_charge_t;

/* Charges an allocation, or returns why that may not be done. */
mca_coll_gpu_reason_t mca_coll_gpu_budget_take(int pool, const mca_coll_gpu_memory_t *memory,
                                               mca_coll_gpu_charge_t *charge);
void mca_coll_gpu_budget_return(const mca_coll_gpu_charge_t *charge);

/* Whether taking it could succeed if other exports were retired. */
bool mca_coll_gpu_budget_could_hold(int pool, const mca_coll_gpu_memory_t *memory);

/* Whether exports that need room have lost it, since the GPU has filled up. Asking the runtime
 * takes microseconds, so that is done only now and then, unless the program is known to
 * `have_allocated`. */
bool mca_coll_gpu_budget_is_overdrawn(int pool, bool have_allocated);

#endif
