/*
 * A reduction across nodes. A chunk is a range of the vector, and each rail has a slice of it.
 * Every node gets the whole result, and each of its ranks takes its own part.
 */
#include "internode/chunks.h"

static bool in_parts(const mca_coll_gpu_internode_t *internode)
{
    return mca_coll_gpu_in_parts(internode->call->args.collective->pattern);
}

/* Whole elements, and whole cache lines where both can be had. */
static size_t unit_of(const mca_coll_gpu_internode_t *internode)
{
    const size_t size = internode->call->args.receive.type->super.size;
    const size_t preferred =
        mca_coll_gpu_params.net_chunk_size >= 4096 ? MCA_COLL_GPU_SLOT_ALIGN : MCA_COLL_GPU_PACK;

    return 0 == preferred % size ? preferred : size;
}

static mca_coll_gpu_range_t chunk_of(const mca_coll_gpu_internode_t *internode, size_t chunk)
{
    return part_of((mca_coll_gpu_range_t){0, internode->call->args.bytes}, chunk, internode->chunks,
                   unit_of(internode));
}

/* Within the chunk. */
static mca_coll_gpu_range_t slice_of(const mca_coll_gpu_internode_t *internode, size_t bytes,
                                     int local_rank)
{
    return part_of((mca_coll_gpu_range_t){0, bytes}, local_rank, internode->rails,
                   unit_of(internode));
}

/* Between two nodes, halving would send as much in twice the steps. */
static bool goes_whole(const mca_coll_gpu_internode_t *internode)
{
    return internode->is_short
           && (internode->call->args.bytes <= mca_coll_gpu_params.net_whole_max
               || 2 == internode->map->nodes);
}

static void begin(mca_coll_gpu_internode_t *internode)
{
    const mca_coll_gpu_map_t *map = internode->map;
    const size_t unit = unit_of(internode);
    const size_t slice = MAX(mca_coll_gpu_params.net_chunk_size / unit, 1) * unit;

    internode->chunks =
        internode->is_short ? 1 : divide_up(internode->call->args.bytes, slice * internode->rails);
    for (int local_rank = 0; local_rank < mca_coll_gpu_size_of(map, map->node); ++local_rank) {
        internode->output_ranges[local_rank] =
            in_parts(internode) ? mca_coll_gpu_part_for(
                internode->call, mca_coll_gpu_ranks_on(map, map->node)[local_rank])
                                : (mca_coll_gpu_range_t){0, internode->call->args.bytes};
    }
}

static void before_exchange(mca_coll_gpu_internode_t *internode, size_t index,
                            mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_buffer_t *input = &internode->call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_map_t *map = internode->map;
    const mca_coll_gpu_range_t chunk = chunk_of(internode, index);
    const mca_coll_gpu_range_t slice = slice_of(internode, chunk.bytes, map->local_rank);
    const mca_coll_gpu_range_t data = {0, slice.bytes};
    mca_coll_gpu_task_t *task = &internode->intranode->stage.task;

    transfer->schedule =
        goes_whole(internode) ? MCA_COLL_GPU_RECURSIVE_DOUBLING : MCA_COLL_GPU_RECURSIVE_HALVING;
    transfer->data = mca_coll_gpu_net_slot(internode, transfer->slot, transfer->on_device);
    for (int node = 0; node <= map->nodes; ++node) {
        transfer->starts[node] = part_of(data, node, map->nodes, unit_of(internode)).at;
    }

    task->pattern = MCA_COLL_GPU_PATTERN_REDUCE_SCATTER;
    task->bytes = chunk.bytes;
    for (int local_rank = 0; local_rank < mca_coll_gpu_size_of(map, map->node); ++local_rank) {
        task->output_ranges[local_rank] = slice_of(internode, chunk.bytes, local_rank);
    }
    mca_coll_gpu_set_stage_buffer(internode, MCA_COLL_GPU_INPUT, input->first + chunk.at,
                                  chunk.bytes, &input->memory);
    mca_coll_gpu_set_stage_buffer_in_transfer(internode, MCA_COLL_GPU_OUTPUT, transfer, data);
}

static void after_exchange(mca_coll_gpu_internode_t *internode, size_t index,
                           mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_buffer_t *output = &internode->call->buffers[MCA_COLL_GPU_OUTPUT];
    const mca_coll_gpu_map_t *map = internode->map;
    const mca_coll_gpu_range_t chunk = chunk_of(internode, index);
    const mca_coll_gpu_range_t part = internode->output_ranges[map->local_rank],
                               ours = overlap_of(part, chunk);
    mca_coll_gpu_stage_t *stage = &internode->intranode->stage;

    stage->task.pattern =
        in_parts(internode) ? MCA_COLL_GPU_PATTERN_REDISTRIBUTE : MCA_COLL_GPU_PATTERN_ALLGATHER;
    stage->task.bytes = chunk.bytes;
    for (int local_rank = 0; local_rank < mca_coll_gpu_size_of(map, map->node); ++local_rank) {
        stage->task.shares[local_rank] = slice_of(internode, chunk.bytes, local_rank);
        stage->task.output_ranges[local_rank] =
            overlap_of(internode->output_ranges[local_rank], chunk);
        stage->task.output_ranges[local_rank].at -= chunk.at;
        stage->share_offsets[local_rank] = (ptrdiff_t) stage->task.shares[local_rank].at;
    }
    mca_coll_gpu_set_stage_buffer_in_transfer(
        internode, MCA_COLL_GPU_INPUT, transfer,
        (mca_coll_gpu_range_t){0, stage->task.shares[map->local_rank].bytes});
    mca_coll_gpu_set_stage_buffer(
        internode, MCA_COLL_GPU_OUTPUT,
        mca_coll_gpu_address(output->first, (ptrdiff_t) (ours.at - part.at)), ours.bytes,
        &output->memory);
}

const mca_coll_gpu_chunk_stages_t mca_coll_gpu_reduction_stages = {begin, before_exchange,
                                                                   after_exchange, NULL, NULL};
