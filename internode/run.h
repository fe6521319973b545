/*
 * Runs a call whose ranks are on several nodes. It begins with a consensus of all ranks, with which
 * a short call's data travels too. A long call goes on from there.
 */
#ifndef MCA_COLL_GPU_INTERNODE_RUN_H
#define MCA_COLL_GPU_INTERNODE_RUN_H

#include "internode/cooling.h"
#include "internode/long_call.h"
#include "internode/short_blocks.h"
#include "internode/short_vector.h"

/* A channel has one of these, and runs one call at a time. */
typedef struct {
    mca_coll_gpu_span_t span;
    mca_coll_gpu_cooling_t cooling;

    /* The state of each step. */
    mca_coll_gpu_consensus_t consensus;
    mca_coll_gpu_stages_t stages;
    mca_coll_gpu_short_vector_t vector;
    mca_coll_gpu_short_blocks_t blocks;
    mca_coll_gpu_long_call_t long_call;

    mca_coll_gpu_showing_t showing;
    mca_coll_gpu_payload_t *payload; /* or NULL */
    mca_coll_gpu_chunk_t chunk;
    int at, short_at;
} mca_coll_gpu_internode_t;

/* For a node that is open. Returns NULL if there is no memory. */
mca_coll_gpu_internode_t *mca_coll_gpu_internode_new(mca_coll_gpu_intranode_t *intranode);
void mca_coll_gpu_internode_free(mca_coll_gpu_internode_t *internode);

/* Resumable, in the call's context. The outcome is like that of mca_coll_gpu_intranode_run. */
bool mca_coll_gpu_internode_run(mca_coll_gpu_internode_t *internode, mca_coll_gpu_call_t *call,
                                int tag);

#endif
