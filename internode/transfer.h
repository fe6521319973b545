/*
 * One strand's exchange along a rail, which is the ranks that have the same local rank on their
 * nodes. A rank that has failed keeps to the schedule, but sends empty messages.
 */
#ifndef MCA_COLL_GPU_INTERNODE_TRANSFER_H
#define MCA_COLL_GPU_INTERNODE_TRANSFER_H

#include "internode/span.h"

/* What the strands of a chunk have in common. */
typedef struct {
    mca_coll_gpu_span_t *span;
    const mca_coll_gpu_schedule_t *schedule;
    mca_coll_gpu_room_t room; /* from the chunk's slot on */
    bool filled;              /* by a first stage */
    bool wanted;              /* by a last stage */
} mca_coll_gpu_slot_t;

/* Zero all but the strand. */
typedef struct {
    mca_coll_gpu_strand_t strand;
    mca_coll_gpu_step_t step;
    mca_coll_gpu_exchange_t receives, sends;
    mca_coll_gpu_net_job_t job;
    bool received_results;
    int at;
} mca_coll_gpu_transfer_t;

/* Resumable. */
bool mca_coll_gpu_transfer(mca_coll_gpu_transfer_t *transfer, const mca_coll_gpu_slot_t *slot);

/* The rank that it is waiting for, if any. */
int mca_coll_gpu_awaited_rank(const mca_coll_gpu_transfer_t *transfer,
                              const mca_coll_gpu_slot_t *slot);

#endif
