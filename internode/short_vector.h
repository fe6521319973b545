/*
 * A short reduction or allgather across nodes. It is one chunk on one rail, that of each node's
 * first rank, and travels in host memory as the payload of the consensus. In each hop a node sends
 * only what its partner's side of the hypercube needs:
 *
 *   allreduce        all of it; or, above net_whole_max, half of what it has left
 *   reduce-scatter   the parts that the partner is nearer to. With one root that is a binomial
 * tree. allgather        the parts that it has so far. The same goes for a broadcast.
 */
#ifndef MCA_COLL_GPU_INTERNODE_SHORT_VECTOR_H
#define MCA_COLL_GPU_INTERNODE_SHORT_VECTOR_H

#include "internode/consensus.h"
#include "internode/stages.h"

typedef struct {
    mca_coll_gpu_payload_t payload;
    mca_coll_gpu_span_t *span;
    mca_coll_gpu_scratch_t scratch;
    char *data; /* all of the call's, in its order */
} mca_coll_gpu_short_vector_t;

/* Sets up the payload, and names the schedule in the outcome. It may note a failure. */
void mca_coll_gpu_short_vector_begin(mca_coll_gpu_short_vector_t *vector, mca_coll_gpu_span_t *span,
                                     bool packs);

/* The chunk, for the stage that reads or writes that side of the call. */
mca_coll_gpu_chunk_t mca_coll_gpu_short_chunk(const mca_coll_gpu_short_vector_t *vector, int side);

#endif
