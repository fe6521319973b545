/*
 * A short all-to-all, gather or scatter across nodes. Each block becomes a record that names its
 * sender and its receiver. A node's first rank collects them, routes them through the hypercube as
 * the payload of the consensus, and hands out those that arrive. So a node sends a logarithmic
 * number of messages, and no rank needs to know another's counts.
 *
 * But a node whose own blocks are few cannot know that another's are too many, and that the call is
 * long. It would send its blocks twice: with the consensus, and again in the long call. If that
 * happened in its last such call, it defers them. Should the call be short after all, they travel
 * with a second consensus.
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

    /* Both are the same on all ranks of the node. A collective's word has a bit for each power of
     * two of the bytes that the node sends. It is set if the last such call was long. */
    uint64_t were_long[MCA_COLL_GPU_MAX_COLLECTIVES];
    uint64_t size_bit; /* this call's, or 0 if the node's blocks are too few or too many to defer */

    mca_coll_gpu_scratch_t records, spare;
    size_t held; /* bytes of records */
    mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES];
    int at;
} mca_coll_gpu_short_blocks_t;

/* Sets up the payload, and adds this rank's blocks to its showing. It may note a failure. */
void mca_coll_gpu_short_blocks_begin(mca_coll_gpu_short_blocks_t *blocks, mca_coll_gpu_span_t *span,
                                     mca_coll_gpu_showing_t *showing);

/* Once the node has met: its flag for the consensus. That is ANY_LONG if its blocks are too many,
 * ANY_DEFERS if it expects another node's to be, and otherwise none. */
unsigned mca_coll_gpu_short_blocks_flag(mca_coll_gpu_short_blocks_t *blocks);

/* With the flags of a sound consensus. It returns whether the call is short but has deferred
 * blocks, and so needs a second consensus. In that one, no node defers. */
bool mca_coll_gpu_short_blocks_settle(mca_coll_gpu_short_blocks_t *blocks, unsigned flags);

/* Both are resumable. One comes before the nodes meet, and the other after. */
bool mca_coll_gpu_collect_records(mca_coll_gpu_short_blocks_t *blocks);
bool mca_coll_gpu_deliver_records(mca_coll_gpu_short_blocks_t *blocks);

#endif
