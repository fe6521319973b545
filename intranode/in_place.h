/*
 * A reduce-scatter or a scan in place. A rank's part belongs at the start of its buffer, where
 * kernels are still reading the input of other ranks' results, and the rest of the buffer must stay
 * as it is. So the kernels write the part to the rank's scratch memory, and the rank then
 * copies it.
 *
 * Long parts take several rounds, each with the next piece of every part. A round's copy overwrites
 * only input that this round or an earlier one has read, since no byte lies further into its part
 * than it does into the buffer.
 */
#ifndef MCA_COLL_GPU_INTRANODE_IN_PLACE_H
#define MCA_COLL_GPU_INTRANODE_IN_PLACE_H

#include "intranode/stage.h"
#include "node/node.h"

/* How many rounds a task takes, where the set `in_place` of its ranks needs scratch memory. */
size_t mca_coll_gpu_rounds(const mca_coll_gpu_task_t *task, int ranks, uint64_t in_place);

/* Narrows a task whose addresses are known to one round. */
void mca_coll_gpu_narrow_to_round(mca_coll_gpu_task_t *task, const mca_coll_gpu_node_t *node,
                                  uint64_t in_place, size_t round);

/* Puts this rank's copy for the stage's round on a stream, if it has one. */
int mca_coll_gpu_enqueue_copy_back(const mca_coll_gpu_node_t *node,
                                   const mca_coll_gpu_stage_t *stage, mca_coll_gpu_stream_t stream);

typedef struct {
    uint64_t failed_ranks; /* the result */
    int at, rc;
} mca_coll_gpu_copy_back_t;

/* Resumable, on all ranks of the node, once the kernels of the stage's round have ended. */
bool mca_coll_gpu_copy_back(mca_coll_gpu_copy_back_t *state, mca_coll_gpu_node_t *node,
                            const mca_coll_gpu_stage_t *stage);

#endif
