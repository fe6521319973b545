#include "algorithms/lanes.h"

#include "base/params.h"

enum {
    LEAST_FOR_A_LANE = 4096,
    BYTES_OF_A_STEP = 32 * 1024, /* that a block moves in the time of passing a chunk to a peer */
};

static size_t most_lanes(const mca_coll_gpu_track_t *track)
{
    return divide_up(track->longest, MIN(LEAST_FOR_A_LANE, mca_coll_gpu_params.chunk_size));
}

/* The track whose lanes carry most and that can use another, or NULL. */
static mca_coll_gpu_track_t *busiest(mca_coll_gpu_track_t *tracks, int count)
{
    const size_t least = MIN(LEAST_FOR_A_LANE, mca_coll_gpu_params.chunk_size);
    mca_coll_gpu_track_t *found = NULL;

    for (mca_coll_gpu_track_t *track = tracks; track < tracks + count; ++track) {
        if (track->longest > track->lanes * least
            && (NULL == found || track->longest * found->lanes > found->longest * track->lanes)) {
            found = track;
        }
    }
    return found;
}

uint32_t mca_coll_gpu_share_lanes(mca_coll_gpu_track_t *tracks, int count, int blocks)
{
    const size_t spare = MAX(blocks - count, 0);
    size_t total = 1;
    uint32_t lanes = 0;

    for (int i = 0; i < count; ++i) {
        total += tracks[i].longest;
    }
    for (int i = 0; i < count; ++i) {
        tracks[i].lanes =
            MAX(1, MIN(1 + spare * tracks[i].longest / total, most_lanes(&tracks[i])));
        lanes += tracks[i].lanes;
    }
    for (mca_coll_gpu_track_t *track;
         lanes < (uint32_t) blocks && NULL != (track = busiest(tracks, count)); ++lanes) {
        ++track->lanes;
    }
    return lanes;
}

size_t mca_coll_gpu_chunk_of(const mca_coll_gpu_track_t *track, size_t room)
{
    const size_t fits =
        room / MCA_COLL_GPU_SLOT_ALIGN * MCA_COLL_GPU_SLOT_ALIGN - MCA_COLL_GPU_PACK;
    const size_t most = MIN(mca_coll_gpu_params.chunk_size, fits);
    const size_t unit =
        most >= 4 * MCA_COLL_GPU_SLOT_ALIGN ? MCA_COLL_GPU_SLOT_ALIGN : MCA_COLL_GPU_PACK;
    const size_t bytes = MAX(divide_up(track->longest, track->lanes), 1);
    size_t rounds = divide_up(bytes, most / unit * unit);

    /* Each round costs the latency of a step, and filling the pipeline costs `hops` chunks. */
    while (rounds * (rounds + 1) * BYTES_OF_A_STEP < bytes * track->hops) {
        ++rounds;
    }
    return round_up(divide_up(bytes, rounds), unit);
}
