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
    const size_t wanted =
        mca_coll_gpu_params.net_chunk_size >= 4096 ? MCA_COLL_GPU_SLOT_ALIGN : MCA_COLL_GPU_PACK;

    return 0 == wanted % size ? wanted : size;
}

static mca_coll_gpu_range_t chunk_of(const mca_coll_gpu_across_t *across, size_t chunk)
{
    return part_of((mca_coll_gpu_range_t){0, across->call->bytes}, chunk, across->chunks,
                   unit_of(across));
}

/* Within the chunk. */
static mca_coll_gpu_range_t slice_of(const mca_coll_gpu_across_t *across, size_t bytes, int place)
{
    return part_of((mca_coll_gpu_range_t){0, bytes}, place, across->rails, unit_of(across));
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
    for (int place = 0; place < mca_coll_gpu_size_of(map, map->node); ++place) {
        across->wanted[place] =
            in_parts(across)
                ? mca_coll_gpu_wanted_by(across->call, mca_coll_gpu_ranks_on(map, map->node)[place])
                : (mca_coll_gpu_range_t){0, across->call->bytes};
    }
}

static void collect(mca_coll_gpu_across_t *across, size_t index, mca_coll_gpu_flight_t *flight)
{
    const mca_coll_gpu_buffer_t *input = &across->call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_map_t *map = across->map;
    const mca_coll_gpu_range_t chunk = chunk_of(across, index);
    const mca_coll_gpu_range_t slice = slice_of(across, chunk.bytes, map->place);
    const mca_coll_gpu_range_t data = {0, slice.bytes};
    mca_coll_gpu_task_t *task = &across->local->stage.task;

    flight->schedule = goes_whole(across) ? MCA_COLL_GPU_DOUBLING : MCA_COLL_GPU_HALVING;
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
    const mca_coll_gpu_buffer_t *output = &across->call->buffers[MCA_COLL_GPU_OUTPUT];
    const mca_coll_gpu_map_t *map = across->map;
    const mca_coll_gpu_range_t chunk = chunk_of(across, index);
    const mca_coll_gpu_range_t wanted = across->wanted[map->place],
                               ours = overlap_of(wanted, chunk);
    mca_coll_gpu_stage_t *stage = &across->local->stage;

    stage->task.pattern = in_parts(across) ? MCA_COLL_GPU_GATHER_PARTS : MCA_COLL_GPU_GATHER;
    stage->task.bytes = chunk.bytes;
    for (int place = 0; place < mca_coll_gpu_size_of(map, map->node); ++place) {
        stage->task.shares[place] = slice_of(across, chunk.bytes, place);
        stage->task.wanted[place] = overlap_of(across->wanted[place], chunk);
        stage->task.wanted[place].at -= chunk.at;
        stage->places[place] = (ptrdiff_t) stage->task.shares[place].at;
    }
    mca_coll_gpu_view_flight(across, MCA_COLL_GPU_INPUT, flight,
                             (mca_coll_gpu_range_t){0, stage->task.shares[map->place].bytes});
    mca_coll_gpu_view(across, MCA_COLL_GPU_OUTPUT,
                      mca_coll_gpu_address(output->first, (ptrdiff_t) (ours.at - wanted.at)),
                      ours.bytes, &output->memory);
}

const mca_coll_gpu_course_t mca_coll_gpu_reduce_across = {begin, collect, spread, NULL, NULL};
