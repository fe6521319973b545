#include "internode/stages.h"

#include "base/resume.h"

/* Any stage */

mca_coll_gpu_stage_t *mca_coll_gpu_open_stage(mca_coll_gpu_span_t *span)
{
    mca_coll_gpu_stage_t *stage = &span->intranode->stage;

    stage->call = span->call;
    stage->is_whole = false;
    stage->post = span->post;
    stage->bounce = (mca_coll_gpu_bounce_t){0};
    stage->task.reduction = MCA_COLL_GPU_COPY;
    stage->task.swaps = false;
    stage->task.input_pitch = 0;
    if (OMPI_SUCCESS != span->rc) {
        stage->post.reason = MAX(stage->post.reason, MCA_COLL_GPU_FAULT);
    }
    return stage;
}

/* The outcome names the host algorithm if any stage has taken it. */
bool mca_coll_gpu_run_stage(mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_outcome_t *of_stage = &span->intranode->outcome;
    mca_coll_gpu_outcome_t *outcome = &span->call->outcome;

    if (OMPI_SUCCESS != outcome->rc) {
        return true;
    }
    if (!span->stage_ended && !mca_coll_gpu_intranode_run(span->intranode)) {
        return false;
    }
    span->stage_ended = false;
    outcome->rc = of_stage->rc;
    outcome->reason = MAX(outcome->reason, of_stage->reason);
    if (MCA_COLL_GPU_HOST != outcome->algorithm) {
        outcome->algorithm = of_stage->algorithm;
    }
    return true;
}

/* Packing */

static bool blocks_are_in_order(const mca_coll_gpu_buffer_t *buffer)
{
    const char *next = buffer->first;

    for (int i = 0; i < buffer->blocks; ++i) {
        const size_t bytes = mca_coll_gpu_block_bytes(buffer, i);

        if (0 != bytes && next != mca_coll_gpu_block_first(buffer, i)) {
            return false;
        }
        next = mca_coll_gpu_address(next, (ptrdiff_t) bytes);
    }
    return true;
}

bool mca_coll_gpu_needs_packing(const mca_coll_gpu_call_t *call, int side)
{
    const mca_coll_gpu_buffer_t *buffer = &call->buffers[side];

    return 0 != buffer->bytes
           && (!buffer->dense || buffer->bytes != (size_t) (buffer->end - buffer->first)
               || (0 != buffer->counts ? !blocks_are_in_order(buffer)
                                       : mca_coll_gpu_extent(buffer->type) < 0));
}

static mca_coll_gpu_cursor_t *output_cursor(const mca_coll_gpu_stages_t *stages, int index)
{
    return (mca_coll_gpu_cursor_t *) stages->outputs.base + index;
}

void mca_coll_gpu_stages_open(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                              bool by_segment)
{
    const mca_coll_gpu_buffer_t *output = &span->call->buffers[MCA_COLL_GPU_OUTPUT];
    const mca_coll_gpu_map_t *map = span->map;
    const int count = !by_segment ? 1 : map->in_blocks ? map->nodes : output->blocks;

    mca_coll_gpu_cursor_open(&stages->input, &span->call->buffers[MCA_COLL_GPU_INPUT]);
    stages->output_count = 0;
    if (!stages->packs[MCA_COLL_GPU_OUTPUT]
        || !mca_coll_gpu_grow(span, &stages->outputs, count * sizeof(mca_coll_gpu_cursor_t))) {
        return;
    }
    for (int i = 0; i < count; ++i) {
        const int blocks = !by_segment      ? output->blocks
                           : map->in_blocks ? mca_coll_gpu_size_of(map, i)
                                            : 1;

        mca_coll_gpu_cursor_open_range(output_cursor(stages, i), output,
                                       map->in_blocks ? map->starts[i] : i, blocks);
    }
    stages->output_count = count;
}

void mca_coll_gpu_stages_close(mca_coll_gpu_stages_t *stages)
{
    mca_coll_gpu_cursor_close(&stages->input);
    while (stages->output_count > 0) {
        mca_coll_gpu_cursor_close(output_cursor(stages, --stages->output_count));
    }
}

static mca_coll_gpu_cursor_t *cursor_for(mca_coll_gpu_stages_t *stages,
                                         const mca_coll_gpu_span_t *span, int side, size_t at)
{
    if (MCA_COLL_GPU_INPUT == side) {
        return &stages->input;
    }
    if (stages->output_count <= 1) {
        return (mca_coll_gpu_cursor_t *) stages->outputs.base;
    }
    const int owner = mca_coll_gpu_owner_of(&span->sources, at);

    return output_cursor(stages, span->map->in_blocks ? span->map->node_of[owner] : owner);
}

/* Describing */

static const mca_coll_gpu_parts_t *parts_for(const mca_coll_gpu_span_t *span, int side)
{
    return MCA_COLL_GPU_INPUT == side ? &span->sources : &span->destinations;
}

static int local_ranks(const mca_coll_gpu_span_t *span)
{
    return mca_coll_gpu_size_of(span->map, span->map->node);
}

static mca_coll_gpu_range_t part_of_local_rank(const mca_coll_gpu_span_t *span,
                                               const mca_coll_gpu_parts_t *parts, int local_rank)
{
    return mca_coll_gpu_parts_of(parts,
                                 mca_coll_gpu_ranks_on(span->map, span->map->node)[local_rank], 1);
}

bool mca_coll_gpu_node_has(const mca_coll_gpu_span_t *span, const mca_coll_gpu_parts_t *parts,
                           mca_coll_gpu_range_t range)
{
    for (int local_rank = 0; local_rank < local_ranks(span); ++local_rank) {
        if (0 != overlap_of(part_of_local_rank(span, parts, local_rank), range).bytes) {
            return true;
        }
    }
    return false;
}

/* A stage sees a chunk as its slices end to end, without any gaps between them. */
static size_t packed_bytes(const mca_coll_gpu_chunk_t *chunk)
{
    return 0 == chunk->slice_pitch
               ? chunk->range.bytes
               : (chunk->range.bytes - (chunk->rails - 1) * chunk->slice_pitch) * chunk->rails;
}

static mca_coll_gpu_range_t slice_in(const mca_coll_gpu_span_t *span,
                                     const mca_coll_gpu_chunk_t *chunk, int local_rank)
{
    return part_of((mca_coll_gpu_range_t){0, packed_bytes(chunk)}, local_rank, chunk->rails,
                   0 == chunk->slice_pitch ? mca_coll_gpu_unit_of(span) : 1);
}

/* What a rank reads or writes of the chunk, counting from the chunk's start. */
static mca_coll_gpu_range_t part_in(const mca_coll_gpu_stages_t *stages,
                                    const mca_coll_gpu_span_t *span,
                                    const mca_coll_gpu_chunk_t *chunk, int side, int local_rank)
{
    if (0 != chunk->slice_pitch) {
        return mca_coll_gpu_all_have_all(parts_for(span, side))
                   ? (mca_coll_gpu_range_t){0, packed_bytes(chunk)}
                   : slice_in(span, chunk, local_rank);
    }
    const mca_coll_gpu_range_t part =
        overlap_of(part_of_local_rank(span, parts_for(span, side), local_rank), chunk->range);
    const bool kept =
        MCA_COLL_GPU_OUTPUT == side && stages->source_keeps_part
        && span->sources.owner == mca_coll_gpu_ranks_on(span->map, span->map->node)[local_rank];

    return 0 == part.bytes || kept ? (mca_coll_gpu_range_t){0, 0}
                                   : (mca_coll_gpu_range_t){part.at - chunk->range.at, part.bytes};
}

static void set_buffer(mca_coll_gpu_buffer_t *buffer, const char *at, size_t bytes,
                       const mca_coll_gpu_memory_t *memory)
{
    mca_coll_gpu_buffer_of(buffer, at, bytes, MPI_BYTE);
    if (NULL != memory && 0 != bytes) {
        buffer->memory = *memory;
    }
}

/* Makes a range of a location one side of the stage. */
static void use_location(mca_coll_gpu_stages_t *stages, const mca_coll_gpu_span_t *span, int side,
                         const mca_coll_gpu_location_t *location, mca_coll_gpu_range_t range)
{
    const mca_coll_gpu_memory_t pinned = {.context = span->staging->device.context};
    mca_coll_gpu_bounce_t *bounce = &span->intranode->stage.bounce;

    if (NULL == location->device) {
        set_buffer(&stages->buffers[side],
                   mca_coll_gpu_address(location->host, (ptrdiff_t) range.at), range.bytes, NULL);
        return;
    }
    set_buffer(&stages->buffers[side], location->device + range.at, range.bytes,
               NULL != location->allocation ? location->allocation : &pinned);
    if (NULL != location->pinned) {
        bounce->host = location->host;
        bounce->pinned = location->pinned;
        bounce->ranges[side] = range;
    }
}

/* For a chunk with gaps. A buffer that has all parts has a block for each slice, and one that has
 * only this rank's part has only its slice. */
static void use_slices(mca_coll_gpu_stages_t *stages, const mca_coll_gpu_span_t *span,
                       const mca_coll_gpu_chunk_t *chunk, int side)
{
    const mca_coll_gpu_buffer_t *whole = &span->call->buffers[side];
    const size_t bytes = slice_in(span, chunk, 0).bytes;
    mca_coll_gpu_buffer_t *buffer = &stages->buffers[side];

    if (!mca_coll_gpu_all_have_all(parts_for(span, side))) {
        set_buffer(buffer, whole->first + chunk->range.at % chunk->slice_pitch, bytes,
                   &whole->memory);
        return;
    }
    for (int rail = 0; rail < chunk->rails; ++rail) {
        stages->slice_counts[rail] = (mca_coll_gpu_count_t) bytes;
        stages->slice_displacements[rail] = (MPI_Aint) (rail * chunk->slice_pitch);
    }
    *buffer = (mca_coll_gpu_buffer_t){
        .base = whole->first + chunk->range.at,
        .type = MPI_BYTE,
        .blocks = chunk->rails,
        .displacements = (mca_coll_gpu_displacements_t) MCA_COLL_GPU_DISPLACEMENTS_OF(
            stages->slice_displacements),
        .counts = MCA_COLL_GPU_COUNTS_OF(stages->slice_counts),
        .wide = true,
        .memory = whole->memory};
    mca_coll_gpu_buffer_measure(buffer);
}

/* Makes this rank's part of the chunk one side of the stage. */
static void use_own_part(mca_coll_gpu_stages_t *stages, const mca_coll_gpu_span_t *span,
                         const mca_coll_gpu_chunk_t *chunk, int side)
{
    const mca_coll_gpu_buffer_t *buffer = &span->call->buffers[side];
    const int own = span->map->local_rank;
    const mca_coll_gpu_range_t part = part_in(stages, span, chunk, side, own);
    const size_t at =
        chunk->range.at + part.at - part_of_local_rank(span, parts_for(span, side), own).at;

    if (stages->packs[side]) {
        use_location(stages, span, side, &chunk->packing, part);
    } else if (0 != chunk->slice_pitch) {
        use_slices(stages, span, chunk, side);
    } else {
        set_buffer(&stages->buffers[side], mca_coll_gpu_address(buffer->first, (ptrdiff_t) at),
                   part.bytes, &buffer->memory);
        stages->buffers[side].read_only = buffer->read_only;
    }
}

static void pack_own_part(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                          const mca_coll_gpu_chunk_t *chunk, int side)
{
    const mca_coll_gpu_location_t *packing = &chunk->packing;
    const mca_coll_gpu_range_t part = part_in(stages, span, chunk, side, span->map->local_rank);

    mca_coll_gpu_pack(span, side, cursor_for(stages, span, side, chunk->range.at),
                      (NULL != packing->allocation ? packing->device : packing->host) + part.at,
                      part.bytes, packing->allocation);
}

static void describe_first(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                           const mca_coll_gpu_chunk_t *chunk)
{
    mca_coll_gpu_stage_t *stage = mca_coll_gpu_open_stage(span);
    mca_coll_gpu_task_t *task = &stage->task;
    const int own = span->map->local_rank;
    size_t first = SIZE_MAX, end = 0;

    stage->buffers = stages->buffers;
    task->pattern = mca_coll_gpu_all_have_all(&span->sources) ? MCA_COLL_GPU_PATTERN_REDUCE_SCATTER
                                                              : MCA_COLL_GPU_PATTERN_REDISTRIBUTE;
    task->reduction = span->reduction;
    task->bytes = packed_bytes(chunk);
    task->input_pitch = mca_coll_gpu_reduces(task->pattern) ? chunk->slice_pitch : 0;
    for (int local_rank = 0; local_rank < local_ranks(span); ++local_rank) {
        const mca_coll_gpu_range_t share =
            part_in(stages, span, chunk, MCA_COLL_GPU_INPUT, local_rank);

        task->shares[local_rank] = share;
        first = 0 != share.bytes ? MIN(first, share.at) : first;
        end = MAX(end, share.at + share.bytes);
    }
    for (int local_rank = 0; local_rank < local_ranks(span); ++local_rank) {
        task->output_ranges[local_rank] = overlap_of(slice_in(span, chunk, local_rank),
                                                     (mca_coll_gpu_range_t){first, end - first});
    }
    use_own_part(stages, span, chunk, MCA_COLL_GPU_INPUT);
    use_location(stages, span, MCA_COLL_GPU_OUTPUT, &chunk->slice,
                 (mca_coll_gpu_range_t){task->output_ranges[own].at - slice_in(span, chunk, own).at,
                                        task->output_ranges[own].bytes});
}

static void describe_last(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                          const mca_coll_gpu_chunk_t *chunk)
{
    mca_coll_gpu_stage_t *stage = mca_coll_gpu_open_stage(span);
    mca_coll_gpu_task_t *task = &stage->task;

    stage->buffers = stages->buffers;
    task->pattern = mca_coll_gpu_all_have_all(&span->destinations)
                        ? MCA_COLL_GPU_PATTERN_ALLGATHER
                        : MCA_COLL_GPU_PATTERN_REDISTRIBUTE;
    task->bytes = packed_bytes(chunk);
    for (int local_rank = 0; local_rank < local_ranks(span); ++local_rank) {
        task->shares[local_rank] =
            stages->spreads_from_source
                ? part_in(stages, span, chunk, MCA_COLL_GPU_INPUT, local_rank)
                : slice_in(span, chunk, local_rank);
        task->output_ranges[local_rank] =
            part_in(stages, span, chunk, MCA_COLL_GPU_OUTPUT, local_rank);
        stage->share_offsets[local_rank] =
            (ptrdiff_t) (0 != chunk->slice_pitch ? local_rank * chunk->slice_pitch
                                                 : task->shares[local_rank].at);
    }
    if (stages->spreads_from_source) {
        use_own_part(stages, span, chunk, MCA_COLL_GPU_INPUT);
    } else {
        use_location(stages, span, MCA_COLL_GPU_INPUT, &chunk->slice,
                     (mca_coll_gpu_range_t){0, task->shares[span->map->local_rank].bytes});
    }
    use_own_part(stages, span, chunk, MCA_COLL_GPU_OUTPUT);
}

/* Running */

bool mca_coll_gpu_first_stage(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                              const mca_coll_gpu_chunk_t *chunk)
{
    RESUMABLE (stages->at) {
        if (!mca_coll_gpu_node_has(span, &span->sources, chunk->range)) {
            return DONE;
        }
        if (stages->packs[MCA_COLL_GPU_INPUT]) {
            AWAIT(mca_coll_gpu_ready_to_pack(span));
            pack_own_part(stages, span, chunk, MCA_COLL_GPU_INPUT);
            AWAIT(mca_coll_gpu_copies_done(span));
        }
        describe_first(stages, span, chunk);
        AWAIT(mca_coll_gpu_run_stage(span));
    }
    return DONE;
}

bool mca_coll_gpu_last_stage(mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span,
                             const mca_coll_gpu_chunk_t *chunk)
{
    RESUMABLE (stages->at) {
        if (!mca_coll_gpu_node_has(span, &span->destinations, chunk->range)) {
            return DONE;
        }
        describe_last(stages, span, chunk);
        AWAIT(mca_coll_gpu_run_stage(span));
        if (stages->packs[MCA_COLL_GPU_OUTPUT]) {
            AWAIT(mca_coll_gpu_ready_to_pack(span));
            pack_own_part(stages, span, chunk, MCA_COLL_GPU_OUTPUT);
            AWAIT(mca_coll_gpu_copies_done(span));
        }
    }
    return DONE;
}
