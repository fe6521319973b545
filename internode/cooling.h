/*
 * Hands a hot communicator's host calls back to the component below, which may be faster at them
 * than we are, or offload them to the network.
 *
 * Across nodes, learning that no rank has device memory costs as much as a short call does. So the
 * ranks go by the past, separately for each collective, form and power of two of bytes. After
 * several calls in a row with host buffers alone, such calls go below unasked for a while, as on a
 * cold communicator. A device buffer in one of them goes through a host copy, and ends that at the
 * next consensus.
 */
#ifndef MCA_COLL_GPU_INTERNODE_COOLING_H
#define MCA_COLL_GPU_INTERNODE_COOLING_H

#include "call/call.h"

enum {
    MCA_COLL_GPU_SIZE_CLASSES = 21 /* the last is for all from 1 MiB */
};

typedef struct {
    /* These two are the same on all ranks, at the same place in the order of the calls. */
    uint16_t to_skip;   /* calls that still go below unasked */
    uint8_t host_calls; /* in a row, among those that have asked */

    bool seen_device; /* on this rank, in a call that has not */

    /* Of requests: the most that `host_calls` can be once those that have been made have run. */
    uint8_t most_host_calls;
} mca_coll_gpu_history_t;

/* A persistent request has a channel of its own, which is hot only for device buffers. */
typedef struct {
    mca_coll_gpu_history_t of[MCA_COLL_GPU_PERSISTENT][MCA_COLL_GPU_MAX_COLLECTIVES]
                             [MCA_COLL_GPU_SIZE_CLASSES];
} mca_coll_gpu_cooling_t;

static inline mca_coll_gpu_history_t *mca_coll_gpu_history_of(mca_coll_gpu_cooling_t *cooling,
                                                              const mca_coll_gpu_args_t *args)
{
    return &cooling->of[MCA_COLL_GPU_BLOCKING != args->form][args->collective->index]
                       [MIN(floor_log2(args->bytes | 1), MCA_COLL_GPU_SIZE_CLASSES - 1)];
}

/* Whether a call goes below unasked. If so, it has been counted. For a request, all earlier ones
 * must have had their turns. */
static inline bool mca_coll_gpu_has_cooled(mca_coll_gpu_cooling_t *cooling,
                                           const mca_coll_gpu_args_t *args, bool uses_device)
{
    mca_coll_gpu_history_t *history = mca_coll_gpu_history_of(cooling, args);

    if (0 == history->to_skip || 0 == args->bytes) {
        return false;
    }
    --history->to_skip;
    history->seen_device |= uses_device;
    return true;
}

/* For a request that is being made, and is not known to go below: whether it is sure not to,
 * whatever the earlier requests turn out to be. `idle` says that there are none. */
bool mca_coll_gpu_stays_hot(mca_coll_gpu_cooling_t *cooling, const mca_coll_gpu_call_t *call,
                            bool idle);

/* For a call that has had its consensus. */
void mca_coll_gpu_record_consensus(mca_coll_gpu_cooling_t *cooling, const mca_coll_gpu_args_t *args,
                                   bool cools);

#endif
