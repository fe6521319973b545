/* The ways in which data moves among the ranks. Algorithms are written for these, and each
 * collective is one of them. */
#ifndef MCA_COLL_GPU_CALL_PATTERN_H
#define MCA_COLL_GPU_CALL_PATTERN_H

#include <stdbool.h>

typedef enum {
    MCA_COLL_GPU_PATTERN_ALLREDUCE,      /* every rank gets the reduction of all inputs */
    MCA_COLL_GPU_PATTERN_ALLGATHER,      /* every rank gets a copy of each input */
    MCA_COLL_GPU_PATTERN_REDUCE_SCATTER, /* each rank gets its own range of the reduction */
    MCA_COLL_GPU_PATTERN_REDISTRIBUTE,   /* each rank gets its own range of the joined inputs */
} mca_coll_gpu_pattern_t;

static inline bool mca_coll_gpu_reduces(mca_coll_gpu_pattern_t pattern)
{
    return MCA_COLL_GPU_PATTERN_ALLREDUCE == pattern
           || MCA_COLL_GPU_PATTERN_REDUCE_SCATTER == pattern;
}

/* Whether each rank gets only a part of the result. */
static inline bool mca_coll_gpu_in_parts(mca_coll_gpu_pattern_t pattern)
{
    return MCA_COLL_GPU_PATTERN_REDUCE_SCATTER == pattern
           || MCA_COLL_GPU_PATTERN_REDISTRIBUTE == pattern;
}

#endif
