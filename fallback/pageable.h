/*
 * Pageable memory for the host copies that are not in the pinned block.
 *
 * The C library returns long allocations to the system when they are freed, and faulting their
 * pages in again takes longer than the copy from the GPU. So the process keeps its latest long one
 * for each side of a call, up to 64 MiB.
 */
#ifndef MCA_COLL_GPU_FALLBACK_PAGEABLE_H
#define MCA_COLL_GPU_FALLBACK_PAGEABLE_H

#include "call/call.h"

typedef struct {
    size_t bytes;
    int side;
    bool has_gaps;   /* some of its pages may never be touched */
    bool persistent; /* a persistent request holds it, so it gets no more than it needs */
    char *memory;
} mca_coll_gpu_pageable_t;

/* Sets `memory` from the other fields, and returns it. It is NULL if there is none to be had. */
char *mca_coll_gpu_pageable_allocate(mca_coll_gpu_pageable_t *pageable);

/* It does nothing if `memory` is NULL, as it is afterwards. */
void mca_coll_gpu_pageable_free(mca_coll_gpu_pageable_t *pageable);

void mca_coll_gpu_pageable_close(void);

#endif
