/* One collective among the ranks of a node, as the algorithms see it. */
#ifndef MCA_COLL_GPU_TASK_H
#define MCA_COLL_GPU_TASK_H

#include "base/numbers.h"
#include "call/block_table.h"
#include "call/pattern.h"
#include "kernels/kernels.h"
#include "node/team.h"
#include "node/workspace.h"

/* What the block tables of an all-to-all add up to. The arrays have an element for each side. */
typedef struct {
    size_t most_bytes[MCA_COLL_GPU_SIDES]; /* of one rank */
    int most_blocks[MCA_COLL_GPU_SIDES];
    size_t longest_block, longest_pair;
    bool balanced; /* the ranks' counts match */
} mca_coll_gpu_totals_t;

/* Addresses are this process's, and known only for the ranks that its kernel touches. */
typedef struct {
    mca_coll_gpu_pattern_t pattern;
    mca_coll_gpu_reduction_t reduction;
    size_t bytes; /* of the vector, or of all shares or blocks */
    char *input[MCA_COLL_GPU_MAX_RANKS];
    char *output[MCA_COLL_GPU_MAX_RANKS];

    /* For kernels on the program's stream; otherwise NULL, and they use the pool. */
    const mca_coll_gpu_workspace_t *workspace;
    int most_blocks; /* of such a kernel */

    /* For a gather. */
    mca_coll_gpu_range_t shares[MCA_COLL_GPU_MAX_RANKS];    /* within all of them, packed */
    const ptrdiff_t *share_offsets[MCA_COLL_GPU_MAX_RANKS]; /* of each share, within an output */

    mca_coll_gpu_range_t output_ranges[MCA_COLL_GPU_MAX_RANKS]; /* for parts */
    size_t input_pitch; /* if not 0: the parts of a reduction begin this far apart in each input */
    bool uses_scratch;  /* some outputs lie in the staging memory, which leaves less for slots */
    bool is_inclusive;  /* of a scan */

    /* The strided kernels must serve it, because some data has gaps or blocks swap places. */
    bool strided;
    const mca_coll_gpu_block_table_t
        *tables[MCA_COLL_GPU_MAX_RANKS]; /* then, and in an all-to-all; some may be NULL */

    /* For an all-to-all. */
    mca_coll_gpu_totals_t totals;
    bool swaps; /* it is in place */

    /* If it uses scratch memory, its output ranges are one round's pieces of these. */
    mca_coll_gpu_range_t whole_output_ranges[MCA_COLL_GPU_MAX_RANKS];
} mca_coll_gpu_task_t;

/* The staging memory of a rank that the task's kernels use. */
static inline char *mca_coll_gpu_staging_for(const mca_coll_gpu_task_t *task,
                                             const mca_coll_gpu_node_t *node, int rank)
{
    return NULL != task->workspace ? task->workspace->staging[rank]
                                   : mca_coll_gpu_staging_of(node, rank);
}

static inline size_t mca_coll_gpu_slot_bytes(const mca_coll_gpu_task_t *task)
{
    return NULL != task->workspace ? MCA_COLL_GPU_WORKSPACE_SLOT_BYTES : MCA_COLL_GPU_SLOT_BYTES;
}

/* A task that uses scratch memory has this much of it, at the end of the slots. */
static inline size_t mca_coll_gpu_scratch_bytes(const mca_coll_gpu_task_t *task)
{
    return mca_coll_gpu_slot_bytes(task) / 2;
}

static inline size_t mca_coll_gpu_scratch_at(const mca_coll_gpu_task_t *task)
{
    return mca_coll_gpu_slot_bytes(task) - mca_coll_gpu_scratch_bytes(task)
           - MCA_COLL_GPU_SLOT_ALIGN;
}

/* The part of the result that a rank's input contributes to. */
static inline mca_coll_gpu_range_t mca_coll_gpu_input_range(const mca_coll_gpu_task_t *task,
                                                            int rank)
{
    return mca_coll_gpu_reduces(task->pattern) ? (mca_coll_gpu_range_t){0, task->bytes}
                                               : task->shares[rank];
}

/* What the inputs of a reduction have in gaps before a rank's part. */
static inline size_t mca_coll_gpu_gaps_before(const mca_coll_gpu_task_t *task, int rank)
{
    return 0 == task->input_pitch ? 0 : rank * task->input_pitch - task->output_ranges[rank].at;
}

/* The ranks whose inputs a rank's part of a reduction is made from. */
static inline uint64_t mca_coll_gpu_sources_of(const mca_coll_gpu_task_t *task, int ranks, int rank)
{
    return first_bits(MCA_COLL_GPU_PATTERN_SCAN == task->pattern ? rank + task->is_inclusive
                                                                 : ranks);
}

/* The part of the result that a rank gets. */
static inline mca_coll_gpu_range_t mca_coll_gpu_output_range(const mca_coll_gpu_task_t *task,
                                                             int rank)
{
    return mca_coll_gpu_in_parts(task->pattern) ? task->output_ranges[rank]
                                                : (mca_coll_gpu_range_t){0, task->bytes};
}

/* The same over all rounds of a call in place. */
static inline mca_coll_gpu_range_t mca_coll_gpu_whole_output_range(const mca_coll_gpu_task_t *task,
                                                                   int rank)
{
    return task->uses_scratch ? task->whole_output_ranges[rank]
                              : mca_coll_gpu_output_range(task, rank);
}

static inline char *mca_coll_gpu_share_address(const mca_coll_gpu_task_t *task, int rank, int owner)
{
    return task->output[rank] + task->share_offsets[rank][owner];
}

/* Sets the bytes and the totals of an all-to-all from its tables. */
static inline void mca_coll_gpu_add_up_tables(mca_coll_gpu_task_t *task, int ranks)
{
    mca_coll_gpu_totals_t totals = {0};
    uint64_t balance = 0;

    task->bytes = 0;
    for (int rank = 0; rank < ranks; ++rank) {
        const mca_coll_gpu_block_table_t *table = task->tables[rank];

        for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
            totals.most_bytes[side] = MAX(totals.most_bytes[side], table->bytes[side]);
            totals.most_blocks[side] = MAX(totals.most_blocks[side], table->block_count[side]);
        }
        totals.longest_block = MAX(totals.longest_block, table->longest_block);
        totals.longest_pair = MAX(totals.longest_pair, table->longest_pair);
        task->bytes += table->bytes[MCA_COLL_GPU_INPUT];
        balance += table->balance;
    }
    totals.balanced = 0 == balance;
    task->totals = totals;
}

#endif
