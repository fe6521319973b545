/*
 * The table of kernel algorithms. A variant is one way to run an algorithm for one pattern. To add
 * one, write its program and its traffic in a file here, and list it in table.c.
 */
#ifndef MCA_COLL_GPU_ALGORITHMS_H
#define MCA_COLL_GPU_ALGORITHMS_H

#include "algorithms/program.h"
#include "base/params.h"

/* What the selector knows. It is the same on every rank. */
typedef struct {
    const mca_coll_gpu_topology_t *topology;
    /* If ranks of one GPU launch apart only because their buffers are not mapped: what the topology
     * would be otherwise. Else NULL. */
    const mca_coll_gpu_topology_t *by_gpu;
    mca_coll_gpu_pattern_t pattern;
    int ranks;
    size_t bytes;
    size_t longest;      /* of the ranks' inputs; in an all-to-all, or of their outputs */
    int most_blocks;     /* of an all-to-all, that one member sends and receives */
    bool strided;        /* some data has gaps */
    bool half_precision; /* partial sums would lose precision in the element's type */
    bool waits;          /* kernels may wait for each other */
    bool mapped;         /* every member has mapped every buffer */
    mca_coll_gpu_algorithm_t forced;
    mca_coll_gpu_algorithm_t tuned; /* what a rule says, or AUTO */
} mca_coll_gpu_facts_t;

static inline bool mca_coll_gpu_same_facts(const mca_coll_gpu_facts_t *a,
                                           const mca_coll_gpu_facts_t *b)
{
    return a->bytes == b->bytes && a->topology == b->topology && a->by_gpu == b->by_gpu
           && a->pattern == b->pattern && a->ranks == b->ranks && a->longest == b->longest
           && a->half_precision == b->half_precision && a->most_blocks == b->most_blocks
           && a->strided == b->strided && a->waits == b->waits && a->mapped == b->mapped
           && a->forced == b->forced && a->tuned == b->tuned;
}

/* What a variant costs its busiest member. */
typedef struct {
    double steps;     /* times that data passes from one GPU to the next, in sequence */
    double each_peer; /* bytes to each other member, all at once */
    double on_rings;  /* bytes to its successors */
    double in_memory; /* bytes read and written */
} mca_coll_gpu_traffic_t;

typedef struct {
    mca_coll_gpu_algorithm_t algorithm;
    mca_coll_gpu_pattern_t pattern;
    const char *name;
    bool zero_copy;                                    /* members work in each other's buffers */
    bool reorders;                                     /* it does not add in rank order */
    bool (*serves)(const mca_coll_gpu_facts_t *facts); /* NULL if it always does */
    mca_coll_gpu_traffic_t (*traffic)(const mca_coll_gpu_facts_t *facts);
    void (*write)(mca_coll_gpu_program_t *program);
} mca_coll_gpu_variant_t;

enum {
    MCA_COLL_GPU_VARIANTS = 24
};

_Static_assert(MCA_COLL_GPU_VARIANTS <= 64, "a team keeps its tested variants in a set");

/* Of variants that cost the same, the first is chosen. */
extern const mca_coll_gpu_variant_t *const mca_coll_gpu_variants[MCA_COLL_GPU_VARIANTS];

extern const mca_coll_gpu_variant_t mca_coll_gpu_inword_allreduce, mca_coll_gpu_inword_allgather;
extern const mca_coll_gpu_variant_t mca_coll_gpu_oneshot_allreduce, mca_coll_gpu_oneshot_allgather;
extern const mca_coll_gpu_variant_t mca_coll_gpu_direct_allreduce, mca_coll_gpu_direct_allgather;
extern const mca_coll_gpu_variant_t mca_coll_gpu_staged_allreduce, mca_coll_gpu_staged_allgather;
extern const mca_coll_gpu_variant_t mca_coll_gpu_ring_allreduce, mca_coll_gpu_ring_allgather;
extern const mca_coll_gpu_variant_t mca_coll_gpu_bcast_allgather;
extern const mca_coll_gpu_variant_t mca_coll_gpu_direct_reduce_scatter,
    mca_coll_gpu_direct_redistribute;
extern const mca_coll_gpu_variant_t mca_coll_gpu_staged_reduce_scatter,
    mca_coll_gpu_staged_redistribute;
extern const mca_coll_gpu_variant_t mca_coll_gpu_inword_reduce_scatter,
    mca_coll_gpu_oneshot_reduce_scatter, mca_coll_gpu_ring_reduce_scatter;

extern const mca_coll_gpu_variant_t mca_coll_gpu_direct_scan, mca_coll_gpu_staged_scan,
    mca_coll_gpu_oneshot_scan;
extern const mca_coll_gpu_variant_t mca_coll_gpu_direct_alltoall, mca_coll_gpu_staged_alltoall,
    mca_coll_gpu_oneshot_alltoall;

static inline double mca_coll_gpu_ranks_each(const mca_coll_gpu_facts_t *facts)
{
    return (double) facts->ranks / facts->topology->members;
}

#endif
