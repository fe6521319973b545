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
    MCA_COLL_GPU_PATTERN_SCAN,     /* each rank gets the reduction of the inputs of a prefix of the
                                      ranks */
    MCA_COLL_GPU_PATTERN_ALLTOALL, /* any rank sends any other its own blocks, or none */
} mca_coll_gpu_pattern_t;

static inline bool mca_coll_gpu_reduces(mca_coll_gpu_pattern_t pattern)
{
    return MCA_COLL_GPU_PATTERN_ALLREDUCE == pattern
           || MCA_COLL_GPU_PATTERN_REDUCE_SCATTER == pattern
           || MCA_COLL_GPU_PATTERN_SCAN == pattern;
}

/* Whether each rank gets a range of its own of a result. */
static inline bool mca_coll_gpu_in_parts(mca_coll_gpu_pattern_t pattern)
{
    return MCA_COLL_GPU_PATTERN_REDUCE_SCATTER == pattern
           || MCA_COLL_GPU_PATTERN_REDISTRIBUTE == pattern || MCA_COLL_GPU_PATTERN_SCAN == pattern;
}

#endif
