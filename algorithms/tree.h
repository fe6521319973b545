/* Sending a share to all members along a tree, of which the staged gathers are made. */
#ifndef MCA_COLL_GPU_ALGORITHMS_TREE_H
#define MCA_COLL_GPU_ALGORITHMS_TREE_H

#include "algorithms/algorithms.h"

/* A tree as this member sees it. It is rooted at the owner's member. */
typedef struct {
    int parent;
    uint64_t children;
    int depth; /* of the whole tree */
} mca_coll_gpu_tree_t;

/* Adds a track for a part of the owner's share. `part` is a range of all shares, packed. */
void mca_coll_gpu_tree_bcast(mca_coll_gpu_program_t *program, int owner, mca_coll_gpu_range_t part,
                             mca_coll_gpu_tree_t tree);

/* The owner sends its whole share to every member itself. */
void mca_coll_gpu_flat_bcast(mca_coll_gpu_program_t *program, int owner);

/* Every owner does. */
void mca_coll_gpu_flat_bcast_all(mca_coll_gpu_program_t *program);
mca_coll_gpu_traffic_t mca_coll_gpu_flat_bcast_all_traffic(const mca_coll_gpu_facts_t *facts);

/* Whether a share would keep its owner's links busy for over twice as long as the rest. */
static inline bool mca_coll_gpu_is_heavy(size_t share, size_t total, int members)
{
    return share * (members - 1) > 2 * total && share >= 64 * 1024;
}

#endif
