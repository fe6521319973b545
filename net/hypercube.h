/*
 * Recursive doubling among any number of nodes, as pure functions. The largest power of two of them
 * are the corners of a hypercube. Each of the others rests: it folds into its neighbour in the
 * first hop, and hears from it again in the last. So a corner stands for one node, or for two
 * consecutive ones.
 */
#ifndef MCA_COLL_GPU_NET_HYPERCUBE_H
#define MCA_COLL_GPU_NET_HYPERCUBE_H

#include "base/numbers.h"

typedef struct {
    int levels;
    int resting; /* nodes */
} mca_coll_gpu_hypercube_t;

static inline mca_coll_gpu_hypercube_t mca_coll_gpu_hypercube(int nodes)
{
    const int levels = floor_log2(nodes);

    return (mca_coll_gpu_hypercube_t){levels, nodes - (1 << levels)};
}

static inline int mca_coll_gpu_corner_of(mca_coll_gpu_hypercube_t cube, int node)
{
    return node < 2 * cube.resting ? node / 2 : node - cube.resting;
}

/* The node that acts for a corner. The next corner's node follows its last. */
static inline int mca_coll_gpu_node_at(mca_coll_gpu_hypercube_t cube, int corner)
{
    return corner + MIN(corner, cube.resting);
}

typedef enum {
    MCA_COLL_GPU_FOLD_IN,
    MCA_COLL_GPU_ACROSS, /* one level, from the lowest bit of the corner up */
    MCA_COLL_GPU_BACK,   /* the levels again, backwards. Only recursive halving takes these. */
    MCA_COLL_GPU_FOLD_OUT,
} mca_coll_gpu_hop_kind_t;

typedef struct {
    mca_coll_gpu_hop_kind_t kind;
    int level;
    int partner;
    bool sends, receives;
} mca_coll_gpu_hop_t;

static inline int mca_coll_gpu_hops(mca_coll_gpu_hypercube_t cube)
{
    return 2 * cube.levels + 2;
}

/* In many of them a node neither sends nor receives. */
static inline mca_coll_gpu_hop_t mca_coll_gpu_hop(mca_coll_gpu_hypercube_t cube, int node,
                                                  int index)
{
    const bool paired = node < 2 * cube.resting, rests = paired && 1 == node % 2;

    if (0 == index) {
        return (mca_coll_gpu_hop_t){MCA_COLL_GPU_FOLD_IN, 0, node ^ 1, rests, paired && !rests};
    }
    if (index > 2 * cube.levels) {
        return (mca_coll_gpu_hop_t){MCA_COLL_GPU_FOLD_OUT, 0, node ^ 1, paired && !rests, rests};
    }
    const bool back = index > cube.levels;
    const int level = back ? 2 * cube.levels - index : index - 1;

    return (mca_coll_gpu_hop_t){
        back ? MCA_COLL_GPU_BACK : MCA_COLL_GPU_ACROSS, level,
        mca_coll_gpu_node_at(cube, mca_coll_gpu_corner_of(cube, node) ^ 1 << level), !rests,
        !rests};
}

#endif
