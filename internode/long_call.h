/* What follows the consensus if a call is too long for a payload: it gets room, and runs in it. */
#ifndef MCA_COLL_GPU_INTERNODE_LONG_CALL_H
#define MCA_COLL_GPU_INTERNODE_LONG_CALL_H

#include "internode/consensus.h"
#include "internode/pairwise.h"
#include "internode/pipeline.h"

typedef struct {
    mca_coll_gpu_pipeline_t pipeline;
    mca_coll_gpu_pairwise_t pairwise;
    mca_coll_gpu_room_t room;
    uint64_t ticket;
    mca_coll_gpu_exchange_t exchange;
    int distance, at, offsets_at;
} mca_coll_gpu_long_call_t;

/* Resumable, on all ranks. It starts as zero. */
bool mca_coll_gpu_long_call_run(mca_coll_gpu_long_call_t *run, mca_coll_gpu_consensus_t *consensus,
                                mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span);

void mca_coll_gpu_long_call_free(mca_coll_gpu_long_call_t *run);

#endif
