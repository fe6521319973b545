/*
 * A reduction across nodes. A chunk is a range of the vector, and each rail has a slice of it.
 */
#include "call/across.h"

static const mca_coll_gpu_buffer_t *output_of(const mca_coll_gpu_across_t *across)
{
    return &across->call->buffers[MCA_COLL_GPU_OUTPUT];
}

/* Whole elements, and whole cache lines where both can be had. */
static size_t unit_of(const mca_coll_gpu_across_t *across)
{
    const size_t size = output_of(across)->type->super.size;
    const size_t wanted =
        mca_coll_gpu_params.net_chunk_size >= 4096 ? MCA_COLL_GPU_SLOT_ALIGN : MCA_COLL_GPU_PACK;

    return 0 == wanted % size ? wanted : size;
}

static mca_coll_gpu_range_t chunk_of(const mca_coll_gpu_across_t *across, size_t chunk)
{
    return part_of((mca_coll_gpu_range_t){0, output_of(across)->bytes}, chunk, across->chunks,
                   unit_of(across));
}

/* Within the chunk. */
static mca_coll_gpu_range_t slice_of(const mca_coll_gpu_across_t *across, size_t bytes, int place)
{
    return part_of((mca_coll_gpu_range_t){0, bytes}, place, across->rails, unit_of(across));
}

static void begin(mca_coll_gpu_across_t *across)
{
    const size_t unit = unit_of(across);
    const size_t slice = MAX(mca_coll_gpu_params.net_chunk_size / unit, 1) * unit;

    across->chunks =
        across->is_short ? 1 : divide_up(output_of(across)->bytes, slice * across->rails);
}

static void collect(mca_coll_gpu_across_t *across, size_t index, mca_coll_gpu_flight_t *flight)
{
    const mca_coll_gpu_buffer_t *input = &across->call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_map_t *map = across->map;
    const mca_coll_gpu_range_t chunk = chunk_of(across, index);
    const mca_coll_gpu_range_t slice = slice_of(across, chunk.bytes, map->place);
    const mca_coll_gpu_range_t data = {0, slice.bytes};
    mca_coll_gpu_task_t *task = &across->local->stage.task;

    flight->schedule = across->is_short ? MCA_COLL_GPU_DOUBLING : MCA_COLL_GPU_HALVING;
    flight->data = mca_coll_gpu_bay(across, flight->bay, flight->on_device);
    for (int node = 0; node <= map->nodes; ++node) {
        flight->starts[node] = part_of(data, node, map->nodes, unit_of(across)).at;
    }

    task->pattern = MCA_COLL_GPU_REDUCE_PARTS;
    task->bytes = chunk.bytes;
    for (int place = 0; place < mca_coll_gpu_size_of(map, map->node); ++place) {
        task->wanted[place] = slice_of(across, chunk.bytes, place);
    }
    mca_coll_gpu_view(across, MCA_COLL_GPU_INPUT, input->first + chunk.at, chunk.bytes,
                      &input->memory);
    mca_coll_gpu_view_flight(across, MCA_COLL_GPU_OUTPUT, flight, data);
}

static void spread(mca_coll_gpu_across_t *across, size_t index, mca_coll_gpu_flight_t *flight)
{
    const mca_coll_gpu_buffer_t *output = output_of(across);
    const mca_coll_gpu_map_t *map = across->map;
    const mca_coll_gpu_range_t chunk = chunk_of(across, index);
    mca_coll_gpu_stage_t *stage = &across->local->stage;

    stage->task.pattern = MCA_COLL_GPU_GATHER;
    stage->task.bytes = chunk.bytes;
    for (int place = 0; place < mca_coll_gpu_size_of(map, map->node); ++place) {
        stage->task.shares[place] = slice_of(across, chunk.bytes, place);
        stage->places[place] = (ptrdiff_t) stage->task.shares[place].at;
    }
    mca_coll_gpu_view_flight(across, MCA_COLL_GPU_INPUT, flight,
                             (mca_coll_gpu_range_t){0, stage->task.shares[map->place].bytes});
    mca_coll_gpu_view(across, MCA_COLL_GPU_OUTPUT, output->first + chunk.at, chunk.bytes,
                      &output->memory);
}

const mca_coll_gpu_course_t mca_coll_gpu_reduce_across = {begin, collect, spread, NULL, NULL};
