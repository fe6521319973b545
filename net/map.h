/* Which ranks of a communicator share a node. It is fixed at set-up, and the same on all ranks. */
#ifndef MCA_COLL_GPU_MAP_H
#define MCA_COLL_GPU_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MCA_COLL_GPU_MAX_NODES = UINT16_MAX + 1
};

/* Nodes are numbered by their lowest ranks, and a node's ranks rise. */
typedef struct {
    int nodes;
    int node, local_rank; /* ours, and our index among its ranks */
    int fewest, most;     /* ranks on a node */
    int *ranks;           /* node by node */
    int *starts;          /* of each node in `ranks`, and then the end */
    uint16_t *node_of;    /* each rank */
    bool in_blocks;       /* each node's ranks are consecutive */
} mca_coll_gpu_map_t;

/* A hash of 64 bits. Two of MCA_COLL_GPU_MAX_NODES names share one in 1 of 8 billion jobs. */
uint64_t mca_coll_gpu_host_id(const char *name);

/*
 * A map is made in two steps, so that the caller can free `hosts` before the second one allocates.
 * Each returns false if there is no memory.
 *
 * The first takes each rank's host id, and fills in `nodes` and `node_of`. It needs 7 bytes a rank,
 * and keeps 2. The second fills in the rest, in 4 bytes a rank and 4 a node. It must not be taken
 * if there are more than MCA_COLL_GPU_MAX_NODES.
 */
bool mca_coll_gpu_map_number_nodes(mca_coll_gpu_map_t *map, const uint64_t *hosts, int size);
bool mca_coll_gpu_map_list_ranks(mca_coll_gpu_map_t *map, int size, int rank);

/* Both steps at once. */
static inline bool mca_coll_gpu_map_init(mca_coll_gpu_map_t *map, const uint64_t *hosts, int size,
                                         int rank)
{
    return mca_coll_gpu_map_number_nodes(map, hosts, size) && map->nodes <= MCA_COLL_GPU_MAX_NODES
           && mca_coll_gpu_map_list_ranks(map, size, rank);
}

void mca_coll_gpu_map_free(mca_coll_gpu_map_t *map);

static inline const int *mca_coll_gpu_ranks_on(const mca_coll_gpu_map_t *map, int node)
{
    return map->ranks + map->starts[node];
}

static inline int mca_coll_gpu_size_of(const mca_coll_gpu_map_t *map, int node)
{
    return map->starts[node + 1] - map->starts[node];
}

#endif
