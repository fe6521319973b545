#include "intranode/in_place.h"

#include "base/resume.h"
#include "node/team.h"

/* Within the part. */
static mca_coll_gpu_range_t piece_of(const mca_coll_gpu_task_t *task, mca_coll_gpu_range_t part,
                                     size_t round)
{
    const size_t bytes = mca_coll_gpu_scratch_bytes(task);
    return overlap_of((mca_coll_gpu_range_t){0, part.bytes},
                      (mca_coll_gpu_range_t){round * bytes, bytes});
}

/* A part lies there as it does in an aligned input, so that kernels can move whole packs. */
static char *scratch_of(const mca_coll_gpu_task_t *task, const mca_coll_gpu_node_t *node, int rank,
                        mca_coll_gpu_range_t part)
{
    return mca_coll_gpu_address(mca_coll_gpu_staging_for(task, node, rank),
                                (ptrdiff_t) (offsetof(mca_coll_gpu_staging_t, slots)
                                             + mca_coll_gpu_scratch_at(task)
                                             + part.at % MCA_COLL_GPU_PACK));
}

size_t mca_coll_gpu_rounds(const mca_coll_gpu_task_t *task, int ranks, uint64_t in_place)
{
    size_t longest = 1;

    for (int rank = 0; 0 != in_place && rank < ranks; ++rank) {
        longest = MAX(longest, task->output_ranges[rank].bytes);
    }
    return divide_up(longest, mca_coll_gpu_scratch_bytes(task));
}

void mca_coll_gpu_narrow_to_round(mca_coll_gpu_task_t *task, const mca_coll_gpu_node_t *node,
                                  uint64_t in_place, size_t round)
{
    for (int rank = 0; rank < node->board.size; ++rank) {
        const mca_coll_gpu_range_t part = task->output_ranges[rank],
                                   piece = piece_of(task, part, round);

        task->whole_output_ranges[rank] = part;
        task->output_ranges[rank] = (mca_coll_gpu_range_t){part.at + piece.at, piece.bytes};
        task->output[rank] = has(in_place, rank)
                                 ? scratch_of(task, node, rank, part)
                                 : mca_coll_gpu_address(task->output[rank], (ptrdiff_t) piece.at);
    }
    task->uses_scratch = true;
}

int mca_coll_gpu_enqueue_copy_back(const mca_coll_gpu_node_t *node,
                                   const mca_coll_gpu_stage_t *stage, mca_coll_gpu_stream_t stream)
{
    const mca_coll_gpu_range_t part = stage->task.output_ranges[node->board.rank];
    const mca_coll_gpu_range_t piece = piece_of(&stage->task, part, stage->round);

    if (!mca_coll_gpu_has_flag(&stage->post, MCA_COLL_GPU_NEEDS_SCRATCH) || 0 == piece.bytes) {
        return OMPI_SUCCESS;
    }
    return mca_coll_gpu_copy(stream, stage->buffers[MCA_COLL_GPU_OUTPUT].first + piece.at,
                             scratch_of(&stage->task, node, node->board.rank, part), piece.bytes);
}

bool mca_coll_gpu_copy_back(mca_coll_gpu_copy_back_t *state, mca_coll_gpu_node_t *node,
                            const mca_coll_gpu_stage_t *stage)
{
    RESUMABLE (state->at) {
        state->rc =
            mca_coll_gpu_enqueue_copy_back(node, stage, mca_coll_gpu_pool_stream(node->pool));
        AWAIT(!mca_coll_gpu_has_flag(&stage->post, MCA_COLL_GPU_NEEDS_SCRATCH)
              || mca_coll_gpu_is_idle(mca_coll_gpu_pool_stream(node->pool), &state->rc));
        mca_coll_gpu_node_save_cause(node, state->rc);
        AWAIT(mca_coll_gpu_vote_on(&node->board, state->rc));
        state->failed_ranks = node->board.tally;
    }
    return DONE;
}
