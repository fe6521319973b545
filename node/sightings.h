/*
 * The allocations that calls have used lately, whether or not they are exported. Mapping one pays
 * only if it recurs. The caller serialises the calls.
 */
#ifndef MCA_COLL_GPU_NODE_SIGHTINGS_H
#define MCA_COLL_GPU_NODE_SIGHTINGS_H

#include "call/outcome.h"
#include "device/device.h"

typedef struct {
    uint64_t key;
    uint64_t first_call;
    int slot; /* of its export, or -1. It is not forgotten while it has one. */

    /* Why mapping it has failed, and the call from which it may be tried again. */
    mca_coll_gpu_reason_t refusal;
    uint64_t refused_until;
} mca_coll_gpu_sighting_t;

/* Finds an allocation, or adds it as first seen in that call. NULL if there is no memory. */
mca_coll_gpu_sighting_t *mca_coll_gpu_sight(const mca_coll_gpu_memory_t *memory, uint64_t call);

void mca_coll_gpu_sightings_close(void);

#endif
