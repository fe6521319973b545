/* What the links between an algorithm's members allow. Pure functions of the links and parameters.
 */
#ifndef MCA_COLL_GPU_TOPOLOGY_H
#define MCA_COLL_GPU_TOPOLOGY_H

#include "device/links.h"
#include "node/rings.h"

/* Symmetric. Members that share a GPU have a link of the kind SAME. */
typedef mca_coll_gpu_link_t mca_coll_gpu_links_t[MCA_COLL_GPU_MAX_RANKS][MCA_COLL_GPU_MAX_RANKS];

/* Rates are in bytes a microsecond, and infinite where no link is crossed. */
typedef struct {
    int members;
    int gpus;
    uint64_t first_members; /* of each GPU */
    int sharers;            /* the most members on one GPU */
    bool all_linked;        /* every pair has peer access */
    bool linked_alike;      /* all pairs of GPUs have the same kind and number of links */
    bool coherent;          /* a GPU's caches see what any other writes to its ordinary memory */
    double pair_rate;       /* from a member to each other one, while all send to all */
    double ring_rate;       /* round all the rings together */
    int rings;
    uint8_t ring[MCA_COLL_GPU_MAX_RINGS][MCA_COLL_GPU_MAX_RANKS]; /* members in order */
} mca_coll_gpu_topology_t;

void mca_coll_gpu_topology_init(mca_coll_gpu_topology_t *topology, int members,
                                mca_coll_gpu_links_t links);

#endif
