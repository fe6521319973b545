/*
 * The end of a reduce-scatter in place. A rank's part belongs at the start of its buffer, where the
 * kernels are still reading the input for other ranks' parts. So it is moved there once all kernels
 * have ended.
 */
#ifndef MCA_COLL_GPU_INTRANODE_IN_PLACE_H
#define MCA_COLL_GPU_INTRANODE_IN_PLACE_H

#include "intranode/stage.h"
#include "node/node.h"

typedef struct {
    uint64_t failed_ranks; /* the result */
    int at, rc;
} mca_coll_gpu_shift_t;

/* Resumable, on all ranks of the node, under a claim of the pool. */
bool mca_coll_gpu_shift(mca_coll_gpu_shift_t *shift, mca_coll_gpu_node_t *node,
                        const mca_coll_gpu_stage_t *stage, mca_coll_gpu_stream_t stream);

#endif
