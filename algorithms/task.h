/* One collective among the ranks of a node, as the algorithms see it. */
#ifndef MCA_COLL_GPU_TASK_H
#define MCA_COLL_GPU_TASK_H

#include "base/numbers.h"
#include "call/pattern.h"
#include "kernels/kernels.h"

/* Addresses are this process's, and known only for the ranks that its kernel touches. */
typedef struct {
    mca_coll_gpu_pattern_t pattern;
    mca_coll_gpu_reduction_t reduction;
    size_t bytes; /* of the vector, or of all shares */
    char *input[MCA_COLL_GPU_MAX_RANKS];
    char *output[MCA_COLL_GPU_MAX_RANKS];

    /* For a gather. */
    mca_coll_gpu_range_t shares[MCA_COLL_GPU_MAX_RANKS];    /* within all of them, packed */
    const ptrdiff_t *share_offsets[MCA_COLL_GPU_MAX_RANKS]; /* of each share, within an output */

    mca_coll_gpu_range_t output_ranges[MCA_COLL_GPU_MAX_RANKS]; /* for parts; no two overlap */
    bool uses_scratch; /* some outputs lie in the staging memory, which leaves less for slots */
} mca_coll_gpu_task_t;

/* The part of the result that a rank's input contributes to. */
static inline mca_coll_gpu_range_t mca_coll_gpu_input_range(const mca_coll_gpu_task_t *task,
                                                            int rank)
{
    return mca_coll_gpu_reduces(task->pattern) ? (mca_coll_gpu_range_t){0, task->bytes}
                                               : task->shares[rank];
}

/* The part of the result that a rank gets. */
static inline mca_coll_gpu_range_t mca_coll_gpu_output_range(const mca_coll_gpu_task_t *task,
                                                             int rank)
{
    return mca_coll_gpu_in_parts(task->pattern) ? task->output_ranges[rank]
                                                : (mca_coll_gpu_range_t){0, task->bytes};
}

static inline char *mca_coll_gpu_share_address(const mca_coll_gpu_task_t *task, int rank, int owner)
{
    return task->output[rank] + task->share_offsets[rank][owner];
}

#endif
