/*
 * Which ranks have which bytes of a call's data, before or after the call. The data is one
 * sequence of packed bytes: the vector of a reduction, or the ranks' blocks in rank order.
 */
#ifndef MCA_COLL_GPU_NET_PARTS_H
#define MCA_COLL_GPU_NET_PARTS_H

#include "base/numbers.h"
#include "net/map.h"

typedef enum {
    MCA_COLL_GPU_ALL_HAVE_ALL,
    MCA_COLL_GPU_ONE_HAS_ALL,
    MCA_COLL_GPU_EQUAL_PARTS,
    MCA_COLL_GPU_UNEVEN_PARTS,
} mca_coll_gpu_division_t;

typedef struct {
    mca_coll_gpu_division_t division;
    size_t bytes;
    int ranks;
    int owner;             /* the one that has all */
    const size_t *offsets; /* of each uneven part, and then the end */
} mca_coll_gpu_parts_t;

static inline bool mca_coll_gpu_all_have_all(const mca_coll_gpu_parts_t *parts)
{
    return MCA_COLL_GPU_ALL_HAVE_ALL == parts->division;
}

/* The parts of `count` consecutive ranks together. */
static inline mca_coll_gpu_range_t mca_coll_gpu_parts_of(const mca_coll_gpu_parts_t *parts,
                                                         int first, int count)
{
    switch (parts->division) {
    case MCA_COLL_GPU_ALL_HAVE_ALL:
        return (mca_coll_gpu_range_t){0, parts->bytes};
    case MCA_COLL_GPU_ONE_HAS_ALL:
        return (mca_coll_gpu_range_t){
            0, first <= parts->owner && parts->owner < first + count ? parts->bytes : 0};
    case MCA_COLL_GPU_EQUAL_PARTS:
        return (mca_coll_gpu_range_t){parts->bytes / parts->ranks * first,
                                      parts->bytes / parts->ranks * count};
    default:
        return (mca_coll_gpu_range_t){parts->offsets[first],
                                      parts->offsets[first + count] - parts->offsets[first]};
    }
}

/* The rank that has that byte, where only one does. */
static inline int mca_coll_gpu_owner_of(const mca_coll_gpu_parts_t *parts, size_t byte)
{
    int first = 0, end = parts->ranks;

    if (MCA_COLL_GPU_ONE_HAS_ALL == parts->division) {
        return parts->owner;
    }
    while (end - first > 1) {
        const int middle = (first + end) / 2;

        *(mca_coll_gpu_parts_of(parts, middle, 0).at <= byte ? &first : &end) = middle;
    }
    return first;
}

/* A node's parts lie in segments: in one if its ranks are consecutive, else in one for each rank.
 */
static inline int mca_coll_gpu_most_segments(const mca_coll_gpu_map_t *map)
{
    return map->in_blocks ? 1 : map->most;
}

/* Empty if the node has fewer. */
static inline mca_coll_gpu_range_t mca_coll_gpu_segment_of(const mca_coll_gpu_parts_t *parts,
                                                           const mca_coll_gpu_map_t *map, int node,
                                                           int segment)
{
    const int ranks = mca_coll_gpu_size_of(map, node);

    return segment < ranks ? mca_coll_gpu_parts_of(parts, mca_coll_gpu_ranks_on(map, node)[segment],
                                                   map->in_blocks ? ranks : 1)
                           : (mca_coll_gpu_range_t){0, 0};
}

#endif
