/*
 * What a node does with a chunk before and after its exchange between nodes.
 *   - The first stage reduces the chunk, or collects what the node has of it, and leaves a slice
 *     with the rank of each rail.
 *   - The last stage gives the slices to the ranks that are to get them.
 * A node skips a stage that has nothing for it. All its ranks take the stages in the same order.
 */
#ifndef MCA_COLL_GPU_INTERNODE_STAGES_H
#define MCA_COLL_GPU_INTERNODE_STAGES_H

#include "internode/span.h"

/* Memory that the CPU can address, if `host` is not NULL; and kernels, if `device` is not. */
typedef struct {
    char *host, *device;
    const mca_coll_gpu_memory_t *allocation; /* of `device`, unless that is pinned host memory */
    char *pinned; /* if `device` is the address of this stand-in for `host`; else NULL */
} mca_coll_gpu_location_t;

typedef struct {
    mca_coll_gpu_range_t range; /* of the call's data */
    int rails;
    size_t slice_pitch;              /* as in net/schedule.h */
    mca_coll_gpu_location_t slice;   /* where this rank's begins, if it has a rail */
    mca_coll_gpu_location_t packing; /* room for all of it, if this rank packs or unpacks */
} mca_coll_gpu_chunk_t;

typedef struct {
    /* This rank's buffers do not lie as the call's data does. */
    bool packs[MCA_COLL_GPU_SIDES];
    mca_coll_gpu_cursor_t input;

    /* One for all of the output, or in a ring one for each segment. */
    mca_coll_gpu_scratch_t outputs;
    int output_count;

    bool spreads_from_source; /* the one rank that has all is here, and its input will do */
    bool source_keeps_part;   /* that rank is a destination in place */

    mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES];

    /* The blocks of one of those, if it is a chunk with gaps between its slices. */
    mca_coll_gpu_count_t slice_counts[MCA_COLL_GPU_MAX_RANKS];
    MPI_Aint slice_displacements[MCA_COLL_GPU_MAX_RANKS];
    int at;
} mca_coll_gpu_stages_t;

/* Whether a rank's side of the call has to pass through the packer. */
bool mca_coll_gpu_needs_packing(const mca_coll_gpu_call_t *call, int side);

/* Opens the cursors for packing. It may note a failure. */
void mca_coll_gpu_stages_open(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                              bool by_segment);
void mca_coll_gpu_stages_close(mca_coll_gpu_stages_t *stages);

/* Whether any rank of this node has a part of that range. */
bool mca_coll_gpu_node_has(const mca_coll_gpu_span_t *span, const mca_coll_gpu_parts_t *parts,
                           mca_coll_gpu_range_t range);

/* Both are resumable. After a failure that the whole node knows of, they do nothing. */
bool mca_coll_gpu_first_stage(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                              const mca_coll_gpu_chunk_t *chunk);
bool mca_coll_gpu_last_stage(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                             const mca_coll_gpu_chunk_t *chunk);

/* For other stages. Opening returns one that has its call and its post. Running is resumable. */
mca_coll_gpu_stage_t *mca_coll_gpu_open_stage(mca_coll_gpu_span_t *span);
bool mca_coll_gpu_run_stage(mca_coll_gpu_span_t *span);

#endif
