/*
 * A long call across nodes, other than an all-to-all. Each chunk takes its first stage, the
 * exchange of its slices along the rails, and its last stage. Several chunks are under way at once,
 * so those overlap.
 *
 * Rails, chunks and tags depend only on the map of nodes, the parameters and the call's shape. Each
 * rank decides alone whether it keeps its slices on the GPU or the host, so only the ranks of one
 * node have to agree about memory.
 */
#ifndef MCA_COLL_GPU_INTERNODE_PIPELINE_H
#define MCA_COLL_GPU_INTERNODE_PIPELINE_H

#include "internode/stages.h"
#include "internode/transfer.h"

typedef struct {
    mca_coll_gpu_schedule_t schedule;
    size_t slots; /* in its room, behind which comes a chunk for packing */
    mca_coll_gpu_slot_t slot[MCA_COLL_GPU_MAX_WINDOW];
    uint64_t under_way[MCA_COLL_GPU_MAX_WINDOW]; /* the set of each slot's strands that are */
    mca_coll_gpu_scratch_t transfers;
    mca_coll_gpu_chunk_t chunk; /* of the stage under way */
    size_t started, finished;
    int at;
} mca_coll_gpu_pipeline_t;

/* Chooses the schedule, and returns the bytes of room that it needs. `flags` are the consensus's.
 */
size_t mca_coll_gpu_pipeline_plan(mca_coll_gpu_pipeline_t *pipeline, mca_coll_gpu_span_t *span,
                                  unsigned flags);

/* Resumable. */
bool mca_coll_gpu_pipeline_run(mca_coll_gpu_pipeline_t *pipeline, mca_coll_gpu_stages_t *stages,
                               mca_coll_gpu_span_t *span, const mca_coll_gpu_room_t *room);

#endif
