/*
 * Hands a hot communicator's host calls back to the component below, which may be faster at them
 * than we are, or offload them to the network.
 *
 * Across nodes, learning that no rank has device memory costs as much as a short call does. So the
 * ranks go by the past, separately for each collective and power of two of bytes. After several
 * blocking calls in a row with host buffers alone, such calls go below unasked for a while, as on a
 * cold communicator. A device buffer in one of them goes through a host copy, and ends that at the
 * next consensus.
 */
#ifndef MCA_COLL_GPU_INTERNODE_COOLING_H
#define MCA_COLL_GPU_INTERNODE_COOLING_H

#include "call/call.h"

enum {
    MCA_COLL_GPU_SIZE_CLASSES = 21 /* the last is for all from 1 MiB, which always ask */
};

/* All but `seen_device` is the same on all ranks. */
typedef struct {
    uint16_t to_skip;   /* calls that still go below unasked */
    uint8_t host_calls; /* in a row, among those that have asked */
    bool seen_device;   /* on this rank, in a call that has not */
} mca_coll_gpu_history_t;

typedef struct {
    mca_coll_gpu_history_t of[MCA_COLL_GPU_MAX_COLLECTIVES][MCA_COLL_GPU_SIZE_CLASSES];
} mca_coll_gpu_cooling_t;

static inline mca_coll_gpu_history_t *mca_coll_gpu_history_of(mca_coll_gpu_cooling_t *cooling,
                                                              const mca_coll_gpu_args_t *args)
{
    return &cooling->of[args->collective->index]
                       [MIN(floor_log2(args->bytes | 1), MCA_COLL_GPU_SIZE_CLASSES - 1)];
}

/* Whether a blocking call goes below unasked. If so, it has been counted. */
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

/* For a blocking call that has had its consensus. */
void mca_coll_gpu_record_consensus(mca_coll_gpu_cooling_t *cooling, const mca_coll_gpu_args_t *args,
                                   bool any_on_device);

#endif
