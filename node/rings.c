#include "node/rings.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>

/* Bounds a search, which is exponential at worst. */
enum {
    STEPS = 4096
};

/*
 * Looks for a cycle that can carry `unit` on what other cycles have left. A cycle that runs both
 * ways takes a GPU's whole port for a single edge.
 */
typedef struct {
    const mca_coll_gpu_graph_t *graph;
    float left[MCA_COLL_GPU_MAX_RANKS][MCA_COLL_GPU_MAX_RANKS];
    uint64_t busy_ports;
    float unit;
    bool both_ways;
    int steps;
    uint8_t path[MCA_COLL_GPU_MAX_RANKS];
} search_t;

static uint64_t ports_for(const search_t *search, int a, int b)
{
    return search->both_ways && !has(search->graph->own_links[a], b) ? bit(a) | bit(b) : 0;
}

static bool can_take(const search_t *search, int a, int b, uint64_t busy_ports)
{
    return search->left[a][b] >= search->unit && 0 == (busy_ports & ports_for(search, a, b));
}

/* Tries the widest edges first. */
static bool extend(search_t *search, int length, uint64_t unvisited, uint64_t busy_ports)
{
    const int last = search->path[length - 1];

    if (0 == unvisited) {
        return can_take(search, last, 0, busy_ports);
    }
    for (uint64_t untried = unvisited; search->steps-- > 0;) {
        int best = -1;

        MCA_COLL_GPU_FOREACH_BIT (next, untried) {
            if (can_take(search, last, next, busy_ports)
                && (best < 0 || search->left[last][next] > search->left[last][best])) {
                best = next;
            }
        }
        if (best < 0) {
            break;
        }
        untried &= ~bit(best);
        search->path[length] = best;
        if (extend(search, length + 1, unvisited & ~bit(best),
                   busy_ports | ports_for(search, last, best))) {
            return true;
        }
    }
    return false;
}

static bool find_cycle(search_t *search)
{
    search->steps = STEPS;
    return extend(search, 1, first_bits(search->graph->gpus) & ~bit(0), search->busy_ports);
}

/* The fastest edge below a rate. */
static float next_rate(const mca_coll_gpu_graph_t *graph, float below)
{
    float best = 0;

    for (int a = 0; a < graph->gpus; ++a) {
        for (int b = 0; b < a; ++b) {
            if (graph->rate[a][b] < below) {
                best = MAX(best, graph->rate[a][b]);
            }
        }
    }
    return best;
}

/* Adds the cycle that was found, and its reverse. */
static void take_cycle(search_t *search, uint8_t rings[2][MCA_COLL_GPU_MAX_RANKS])
{
    const int gpus = search->graph->gpus;

    for (int i = 0; i < gpus; ++i) {
        const int a = search->path[i], b = search->path[(i + 1) % gpus];

        search->left[a][b] = search->left[b][a] = search->left[a][b] - search->unit;
        search->busy_ports |= ports_for(search, a, b);
        rings[0][i] = rings[1][gpus - 1 - i] = a;
    }
}

int mca_coll_gpu_find_rings(const mca_coll_gpu_graph_t *graph,
                            uint8_t rings[MCA_COLL_GPU_MAX_RINGS][MCA_COLL_GPU_MAX_RANKS],
                            double *rate)
{
    search_t search = {.graph = graph, .unit = INFINITY};
    uint8_t best[MCA_COLL_GPU_MAX_RINGS][MCA_COLL_GPU_MAX_RANKS];
    int count = 1;

    /* The best single ring. At the lowest rate every edge will do. */
    memcpy(search.left, graph->rate, sizeof(search.left));
    while (graph->gpus > 1 && (search.unit = next_rate(graph, search.unit), !find_cycle(&search))) {
    }
    memcpy(rings[0], search.path, sizeof(search.path));
    *rate = search.unit;

    /* More rings, each as wide as that one or as a single link, if together they are faster. */
    const float units[] = {search.unit, MIN(search.unit, graph->link_rate)};
    for (int i = 0; graph->gpus > 2 && i < MCA_COLL_GPU_COUNT(units); ++i) {
        int found = 0;

        search = (search_t){.graph = graph, .unit = units[i], .both_ways = true};
        memcpy(search.left, graph->rate, sizeof(search.left));
        for (; found < MCA_COLL_GPU_MAX_RINGS && find_cycle(&search); found += 2) {
            take_cycle(&search, &best[found]);
        }
        if (found * (double) units[i] > *rate) {
            memcpy(rings, best, found * sizeof(best[0]));
            count = found;
            *rate = found * (double) units[i];
        }
    }
    return count;
}
