#include "intranode/in_place.h"

#include "base/resume.h"
#include "node/pool.h"

/* Through the staging slots, since the two places may overlap. */
static int shift_down(mca_coll_gpu_stream_t stream, const mca_coll_gpu_stage_t *stage, int rank)
{
    const mca_coll_gpu_range_t part = stage->task.output_ranges[rank];
    char *first = stage->buffers[MCA_COLL_GPU_OUTPUT].first;
    char *slots = mca_coll_gpu_pool.staging.base + offsetof(mca_coll_gpu_staging_t, slots);
    int rc = OMPI_SUCCESS;

    if (part.at >= part.bytes) {
        return mca_coll_gpu_copy(stream, first, first + part.at, part.bytes);
    }
    for (size_t at = 0; at < part.bytes && OMPI_SUCCESS == rc; at += MCA_COLL_GPU_SLOT_BYTES) {
        const size_t bytes = MIN(part.bytes - at, MCA_COLL_GPU_SLOT_BYTES);

        if (OMPI_SUCCESS == (rc = mca_coll_gpu_copy(stream, slots, first + part.at + at, bytes))) {
            rc = mca_coll_gpu_copy(stream, first + at, slots, bytes);
        }
    }
    return rc;
}

bool mca_coll_gpu_shift(mca_coll_gpu_shift_t *shift, mca_coll_gpu_node_t *node,
                        const mca_coll_gpu_stage_t *stage, mca_coll_gpu_stream_t stream)
{
    RESUMABLE (shift->at) {
        shift->rc = OMPI_SUCCESS;
        if (stage->post.shifts) {
            shift->rc = shift_down(stream, stage, node->board.rank);
            AWAIT(mca_coll_gpu_is_idle(stream, &shift->rc));
            mca_coll_gpu_node_save_cause(node, shift->rc);
        }
        AWAIT(mca_coll_gpu_vote_on(&node->board, shift->rc));
        shift->failed_ranks = node->board.tally;
    }
    return DONE;
}
