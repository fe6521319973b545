/*
 * A short all-to-all, gather or scatter across nodes. Each block becomes a record that names its
 * sender and its receiver. A node's first rank collects them, routes them through the hypercube as
 * the payload of the consensus, and hands out those that arrive. So a node sends a logarithmic
 * number of messages, and no rank needs to know another's counts.
 */
#ifndef MCA_COLL_GPU_INTERNODE_SHORT_BLOCKS_H
#define MCA_COLL_GPU_INTERNODE_SHORT_BLOCKS_H

#include "internode/consensus.h"

typedef struct {
    mca_coll_gpu_payload_t payload;
    mca_coll_gpu_span_t *span;
    size_t node_limit; /* on the records that leave a node, and on those that reach it */

    /* Of each local rank's records, on each side. */
    mca_coll_gpu_range_t shares[MCA_COLL_GPU_SIDES][MCA_COLL_GPU_MAX_RANKS];
    size_t node_bytes[MCA_COLL_GPU_SIDES];

    mca_coll_gpu_scratch_t records, spare;
    size_t held; /* bytes of records */
    mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES];
    int at;
} mca_coll_gpu_short_blocks_t;

/* Sets up the payload, and adds this rank's blocks to its showing. It may note a failure. */
void mca_coll_gpu_short_blocks_begin(mca_coll_gpu_short_blocks_t *blocks, mca_coll_gpu_span_t *span,
                                     mca_coll_gpu_showing_t *showing);

/* Once the node has met: whether its blocks are few enough. The call is short if all nodes' are. */
bool mca_coll_gpu_short_blocks_fit(mca_coll_gpu_short_blocks_t *blocks);

/* Both are resumable. One comes before the nodes meet, and the other after. */
bool mca_coll_gpu_collect_records(mca_coll_gpu_short_blocks_t *blocks);
bool mca_coll_gpu_deliver_records(mca_coll_gpu_short_blocks_t *blocks);

#endif
