/*
 * A reduction across nodes. A chunk is a range of the vector, and each rail has a slice of it.
 * Every node gets the whole result, and each of its ranks takes the part that it wants.
 */
#include "call/across.h"

static bool in_parts(const mca_coll_gpu_across_t *across)
{
    return MCA_COLL_GPU_ALLREDUCE != across->call->args.collective;
}

/* Whole elements, and whole cache lines where both can be had. */
static size_t unit_of(const mca_coll_gpu_across_t *across)
{
    const size_t size = across->call->args.type->super.size;
    const size_t output_ranges =
        mca_coll_gpu_params.net_chunk_size >= 4096 ? MCA_COLL_GPU_SLOT_ALIGN : MCA_COLL_GPU_PACK;

    return 0 == output_ranges % size ? output_ranges : size;
}

static mca_coll_gpu_range_t chunk_of(const mca_coll_gpu_across_t *across, size_t chunk)
{
    return part_of((mca_coll_gpu_range_t){0, across->call->bytes}, chunk, across->chunks,
                   unit_of(across));
}

/* Within the chunk. */
static mca_coll_gpu_range_t slice_of(const mca_coll_gpu_across_t *across, size_t bytes,
                                     int local_rank)
{
    return part_of((mca_coll_gpu_range_t){0, bytes}, local_rank, across->rails, unit_of(across));
}

/* Between two nodes, halving would send as much in twice the steps. */
static bool goes_whole(const mca_coll_gpu_across_t *across)
{
    return across->is_short
           && (across->call->bytes <= mca_coll_gpu_params.net_whole_max || 2 == across->map->nodes);
}

static void begin(mca_coll_gpu_across_t *across)
{
    const mca_coll_gpu_map_t *map = across->map;
    const size_t unit = unit_of(across);
    const size_t slice = MAX(mca_coll_gpu_params.net_chunk_size / unit, 1) * unit;

    across->chunks = across->is_short ? 1 : divide_up(across->call->bytes, slice * across->rails);
    for (int local_rank = 0; local_rank < mca_coll_gpu_size_of(map, map->node); ++local_rank) {
        across->output_ranges[local_rank] =
            in_parts(across) ? mca_coll_gpu_wanted_by(
                across->call, mca_coll_gpu_ranks_on(map, map->node)[local_rank])
                             : (mca_coll_gpu_range_t){0, across->call->bytes};
    }
}

static void collect(mca_coll_gpu_across_t *across, size_t index, mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_buffer_t *input = &across->call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_map_t *map = across->map;
    const mca_coll_gpu_range_t chunk = chunk_of(across, index);
    const mca_coll_gpu_range_t slice = slice_of(across, chunk.bytes, map->local_rank);
    const mca_coll_gpu_range_t data = {0, slice.bytes};
    mca_coll_gpu_task_t *task = &across->local->stage.task;

    transfer->schedule =
        goes_whole(across) ? MCA_COLL_GPU_RECURSIVE_DOUBLING : MCA_COLL_GPU_RECURSIVE_HALVING;
    transfer->data = mca_coll_gpu_bay(across, transfer->slot, transfer->on_device);
    for (int node = 0; node <= map->nodes; ++node) {
        transfer->starts[node] = part_of(data, node, map->nodes, unit_of(across)).at;
    }

    task->pattern = MCA_COLL_GPU_PATTERN_REDUCE_SCATTER;
    task->bytes = chunk.bytes;
    for (int local_rank = 0; local_rank < mca_coll_gpu_size_of(map, map->node); ++local_rank) {
        task->output_ranges[local_rank] = slice_of(across, chunk.bytes, local_rank);
    }
    mca_coll_gpu_view(across, MCA_COLL_GPU_INPUT, input->first + chunk.at, chunk.bytes,
                      &input->memory);
    mca_coll_gpu_view_flight(across, MCA_COLL_GPU_OUTPUT, transfer, data);
}

static void spread(mca_coll_gpu_across_t *across, size_t index, mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_buffer_t *output = &across->call->buffers[MCA_COLL_GPU_OUTPUT];
    const mca_coll_gpu_map_t *map = across->map;
    const mca_coll_gpu_range_t chunk = chunk_of(across, index);
    const mca_coll_gpu_range_t output_ranges = across->output_ranges[map->local_rank],
                               ours = overlap_of(output_ranges, chunk);
    mca_coll_gpu_stage_t *stage = &across->local->stage;

    stage->task.pattern =
        in_parts(across) ? MCA_COLL_GPU_PATTERN_REDISTRIBUTE : MCA_COLL_GPU_PATTERN_ALLGATHER;
    stage->task.bytes = chunk.bytes;
    for (int local_rank = 0; local_rank < mca_coll_gpu_size_of(map, map->node); ++local_rank) {
        stage->task.shares[local_rank] = slice_of(across, chunk.bytes, local_rank);
        stage->task.output_ranges[local_rank] =
            overlap_of(across->output_ranges[local_rank], chunk);
        stage->task.output_ranges[local_rank].at -= chunk.at;
        stage->share_offsets[local_rank] = (ptrdiff_t) stage->task.shares[local_rank].at;
    }
    mca_coll_gpu_view_flight(across, MCA_COLL_GPU_INPUT, transfer,
                             (mca_coll_gpu_range_t){0, stage->task.shares[map->local_rank].bytes});
    mca_coll_gpu_view(across, MCA_COLL_GPU_OUTPUT,
                      mca_coll_gpu_address(output->first, (ptrdiff_t) (ours.at - output_ranges.at)),
                      ours.bytes, &output->memory);
}

const mca_coll_gpu_course_t mca_coll_gpu_reduce_across = {begin, collect, spread, NULL, NULL};
