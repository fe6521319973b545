/* Finds rings along the best links of a graph of GPUs. */
#ifndef MCA_COLL_GPU_RINGS_H
#define MCA_COLL_GPU_RINGS_H

#include "base/limits.h"

#include <stdint.h>

enum {
    MCA_COLL_GPU_MAX_RINGS = 8 /* the search stops there */
};

typedef struct {
    int gpus;
    float rate[MCA_COLL_GPU_MAX_RANKS][MCA_COLL_GPU_MAX_RANKS]; /* of a pair while no other sends */
    uint64_t own_links[MCA_COLL_GPU_MAX_RANKS]; /* to these; the others share the GPU's one port */
    float link_rate;                            /* of one such link */
} mca_coll_gpu_graph_t;

/* Writes rings that can all run at once and at the same rate, and returns how many, at least one.
 * *rate is the sum of their rates. */
int mca_coll_gpu_find_rings(const mca_coll_gpu_graph_t *graph,
                            uint8_t rings[MCA_COLL_GPU_MAX_RINGS][MCA_COLL_GPU_MAX_RANKS],
                            double *rate);

#endif
