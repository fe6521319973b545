/* How tracks are shared among blocks and cut into chunks. All members get the same answers. */
#ifndef MCA_COLL_GPU_LANES_H
#define MCA_COLL_GPU_LANES_H

#include "base/numbers.h"
#include "kernels/kernels.h"

typedef struct {
    size_t longest; /* of any member's moves */
    int hops;       /* that a chunk takes before the pipeline is full */
    uint32_t phases, phases_at, lanes;
} mca_coll_gpu_track_t;

/* Gives each track lanes in proportion to its bytes, and at least one. Returns their sum. */
uint32_t mca_coll_gpu_share_lanes(mca_coll_gpu_track_t *tracks, int count, int blocks);

/* The bytes that a lane moves in a round, where a slot has `room`. */
size_t mca_coll_gpu_chunk_of(const mca_coll_gpu_track_t *track, size_t room);

/* From one slot to the next, leaving room for a skew. */
static inline uint32_t mca_coll_gpu_pitch_of(size_t chunk)
{
    return round_up(chunk + MCA_COLL_GPU_PACK, MCA_COLL_GPU_SLOT_ALIGN);
}

#endif
