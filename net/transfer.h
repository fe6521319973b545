/*
 * One chunk's exchange along a rail, which is the ranks that have the same local rank on their
 * nodes.
 *
 * A rank that fails keeps to the schedule, but sends empty messages. Whoever gets one does the
 * same, so that no node waits for ever, and none takes a part of the data for the whole.
 */
#ifndef MCA_COLL_GPU_NET_TRANSFER_H
#define MCA_COLL_GPU_NET_TRANSFER_H

#include "base/messages.h"
#include "net/staging.h"
#include "net/exchange.h"
#include "net/map.h"
#include "net/schedule.h"

typedef struct {
    /* Set once. */
    const mca_coll_gpu_map_t *map;
    size_t *starts; /* of each node's block in the data, and then the end */
    int slot;

    /* Set for each chunk. A reduction's data takes at most the first half of the slot. */
    mca_coll_gpu_exchange_t exchange;
    mca_coll_gpu_net_staging_t *staging;
    mca_coll_gpu_schedule_t schedule;
    char *data; /* in the slot, so the PML only ever sees memory of a kind that it knows */
    bool on_device;
    bool may_block;                     /* in a send */
    mca_coll_gpu_reduction_t reduction; /* for the GPU */
    ompi_op_t *op;                      /* for the host */
    ompi_datatype_t *type;
    bool failed; /* the data is no result */
    bool under_way;

    char cause[MCA_COLL_GPU_CAUSE_BYTES]; /* why it has failed, unless it had from the start */
    int at, rc, index;
    mca_coll_gpu_step_t step;
    mca_coll_gpu_local_copy_t copy;
} mca_coll_gpu_transfer_t;

/* Resumable. */
bool mca_coll_gpu_transfer_progress(mca_coll_gpu_transfer_t *transfer);

#endif
