/*
 * Host copies of a call's device buffers, for a component that cannot touch them. A copy has the
 * layout of its buffer, and lies in the pinned block if that is free and has room.
 */
#ifndef MCA_COLL_GPU_FALLBACK_HOST_COPY_H
#define MCA_COLL_GPU_FALLBACK_HOST_COPY_H

#include "fallback/pageable.h"

typedef struct {
    mca_coll_gpu_args_t args; /* the call's, with host addresses */
    mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES];
    mca_coll_gpu_pageable_t owned[MCA_COLL_GPU_SIDES]; /* for copies outside the pinned block */
    char *block;                                       /* the pinned block, if this call has it */
    size_t block_used;

    /* The copy under way. */
    mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES];
    mca_coll_gpu_cursor_t reader, writer;
    char *piece;
    size_t done;
    int at, side_at, rc;
} mca_coll_gpu_host_copy_t;

/*
 * Allocating, and copying in, which is resumable. These two end the job if they fail. The other
 * ranks are below already, and cannot be told: if this one returned they would hang, and if it
 * joined them they would get a wrong result.
 */
void mca_coll_gpu_host_copy_allocate(mca_coll_gpu_host_copy_t *copy,
                                     const mca_coll_gpu_call_t *call);
bool mca_coll_gpu_host_copy_in(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call);

/* Resumable: copies the result to the call's output. A failure sets its outcome. */
bool mca_coll_gpu_host_copy_out(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call);

void mca_coll_gpu_host_copy_free(mca_coll_gpu_host_copy_t *copy);

#endif
