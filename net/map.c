#include "net/map.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

uint64_t mca_coll_gpu_host_id(const char *name)
{
    return hash_of_bytes(name, strlen(name));
}

/* Ids of similar names are similar, so they are scattered by a multiplication first. */
static size_t first_slot(uint64_t host, size_t slots)
{
    return (host * UINT64_C(0x9e3779b97f4a7c15) >> 32) % slots;
}

bool mca_coll_gpu_map_number_nodes(mca_coll_gpu_map_t *map, const uint64_t *hosts, int size)
{
    /* A hash table of each node's lowest rank, plus 1. At least a fifth of it stays empty. */
    const size_t slots = (size_t) size + size / 4 + 1;
    int *table = calloc(slots, sizeof(*table));

    *map = (mca_coll_gpu_map_t){.node_of = malloc(size * sizeof(*map->node_of))};
    if (NULL == table || NULL == map->node_of) {
        free(table);
        return false;
    }
    for (int rank = 0; rank < size; ++rank) {
        size_t slot = first_slot(hosts[rank], slots);

        while (0 != table[slot] && hosts[table[slot] - 1] != hosts[rank]) {
            slot = (slot + 1) % slots;
        }
        if (0 == table[slot]) {
            table[slot] = rank + 1;
            map->node_of[rank] = (uint16_t) map->nodes++;
        } else {
            map->node_of[rank] = map->node_of[table[slot] - 1];
        }
    }
    free(table);
    return true;
}

/* A counting sort. `starts` holds each node's size, then its end, and at last its start. */
bool mca_coll_gpu_map_list_ranks(mca_coll_gpu_map_t *map, int size, int rank)
{
    if (NULL == (map->ranks = calloc((size_t) size + map->nodes + 1, sizeof(*map->ranks)))) {
        return false;
    }
    map->starts = map->ranks + size;
    for (int i = 0; i < size; ++i) {
        ++map->starts[map->node_of[i]];
    }
    map->fewest = size;
    for (int node = 0, end = 0; node < map->nodes; ++node) {
        map->fewest = MIN(map->fewest, map->starts[node]);
        map->most = MAX(map->most, map->starts[node]);
        map->starts[node] = end += map->starts[node];
    }
    map->starts[map->nodes] = size;
    map->in_blocks = true;
    for (int i = size - 1; i >= 0; --i) {
        const int place = --map->starts[map->node_of[i]];

        map->ranks[place] = i;
        map->in_blocks &= place == i;
    }
    map->node = map->node_of[rank];
    while (rank != mca_coll_gpu_ranks_on(map, map->node)[map->local_rank]) {
        ++map->local_rank;
    }
    return true;
}

void mca_coll_gpu_map_free(mca_coll_gpu_map_t *map)
{
    free(map->ranks);
    free(map->node_of);
    *map = (mca_coll_gpu_map_t){0};
}
