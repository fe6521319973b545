#include "net/map.h"

#include "base/numbers.h"

#include <stdlib.h>

typedef struct {
    uint64_t key;
    int rank;
} entry_t;

static int by_key_and_rank(const void *left, const void *right)
{
    const entry_t *a = left, *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* Orders the entries node by node, each keyed by its node's lowest rank. */
static void group(entry_t *entries, const uint64_t *hosts, int size)
{
    for (int rank = 0; rank < size; ++rank) {
        entries[rank] = (entry_t){hosts[rank], rank};
    }
    qsort(entries, size, sizeof(*entries), by_key_and_rank);
    for (int i = 0, first = 0; i < size; ++i) {
        first = hosts[entries[i].rank] == hosts[entries[first].rank] ? first : i;
        entries[i].key = entries[first].rank;
    }
    qsort(entries, size, sizeof(*entries), by_key_and_rank);
}

bool mca_coll_gpu_map_init(mca_coll_gpu_map_t *map, const uint64_t *hosts, int size, int rank)
{
    entry_t *entries = malloc(size * sizeof(*entries));

    *map = (mca_coll_gpu_map_t){.fewest = size,
                                .ranks = calloc(2 * size + 1, sizeof(int)),
                                .node_of = calloc(size, sizeof(uint16_t)),
                                .in_blocks = true};
    if (NULL == entries || NULL == map->ranks || NULL == map->node_of) {
        free(entries);
        return false;
    }
    group(entries, hosts, size);
    map->starts = map->ranks + size;
    for (int i = 0; i < size; ++i) {
        map->ranks[i] = entries[i].rank;
        if (entries[i].key == (uint64_t) entries[i].rank) {
            map->starts[map->nodes++] = i;
        }
        map->node_of[entries[i].rank] = map->nodes - 1;
        map->in_blocks &= i == entries[i].rank;
        if (rank == entries[i].rank) {
            map->node = map->nodes - 1;
            map->local_rank = i - map->starts[map->node];
        }
    }
    map->starts[map->nodes] = size;
    for (int node = 0; node < map->nodes; ++node) {
        map->fewest = MIN(map->fewest, mca_coll_gpu_size_of(map, node));
        map->most = MAX(map->most, mca_coll_gpu_size_of(map, node));
    }
    free(entries);
    return true;
}

void mca_coll_gpu_map_free(mca_coll_gpu_map_t *map)
{
    free(map->ranks);
    free(map->node_of);
    *map = (mca_coll_gpu_map_t){0};
}
