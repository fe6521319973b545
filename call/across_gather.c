/*
 * A gather across nodes. A node's shares, in rank order, are one sequence of bytes. A chunk has a
 * piece of every node's sequence, so that all nodes send at once, and each rail has a slice of
 * every piece. A bay holds the chunk rail by rail; from there each rank puts it in its places.
 */
#include "call/across.h"
#include "call/earlier.h"
#include "device/transfer.h"

static const mca_coll_gpu_buffer_t *buffer_of(const mca_coll_gpu_across_t *across, int side)
{
    return &across->call->buffers[side];
}

/* Within the node's sequence. */
static mca_coll_gpu_range_t piece_of(const mca_coll_gpu_across_t *across, size_t chunk, int node)
{
    return part_of((mca_coll_gpu_range_t){0, across->node_shares[node].bytes}, chunk,
                   across->chunks, MCA_COLL_GPU_PACK);
}

/* Within the piece. */
static mca_coll_gpu_range_t slice_of(const mca_coll_gpu_across_t *across, size_t chunk, int node,
                                     int place)
{
    return part_of((mca_coll_gpu_range_t){0, piece_of(across, chunk, node).bytes}, place,
                   across->rails, MCA_COLL_GPU_PACK);
}

/* Where each local rank's rail lies in the bay. Returns the bytes of the chunk. */
static size_t lay_out(const mca_coll_gpu_across_t *across, size_t chunk,
                      mca_coll_gpu_range_t *rails)
{
    size_t at = 0;

    for (int place = 0; place < mca_coll_gpu_size_of(across->map, across->map->node); ++place) {
        rails[place] = (mca_coll_gpu_range_t){at, 0};
        for (int node = 0; place < across->rails && node < across->map->nodes; ++node) {
            rails[place].bytes += slice_of(across, chunk, node, place).bytes;
        }
        at += rails[place].bytes;
    }
    return at;
}

static void begin(mca_coll_gpu_across_t *across)
{
    const mca_coll_gpu_buffer_t *input = buffer_of(across, MCA_COLL_GPU_INPUT);
    const mca_coll_gpu_buffer_t *output = buffer_of(across, MCA_COLL_GPU_OUTPUT);
    const mca_coll_gpu_map_t *map = across->map;
    const size_t most = MCA_COLL_GPU_BAY - (size_t) map->nodes * MCA_COLL_GPU_PACK;
    const char *next = output->first;

    /* A short call's bay is in the order of the map, and often the output is too. */
    across->delivers = !across->is_short || !output->dense || output->read_only;
    for (int node = 0; node < map->nodes; ++node) {
        mca_coll_gpu_node_share_t *share = &across->node_shares[node];
        const int *ranks = mca_coll_gpu_ranks_on(map, node);

        share->bytes = 0;
        for (int i = 0; i < mca_coll_gpu_size_of(map, node); ++i) {
            const size_t bytes = mca_coll_gpu_block_bytes(output, ranks[i]);

            across->delivers |= 0 != bytes && next != mca_coll_gpu_block_first(output, ranks[i]);
            next = mca_coll_gpu_address(next, (ptrdiff_t) bytes);
            share->bytes += bytes;
        }
        mca_coll_gpu_cursor_open_blocks(&share->cursor, output, ranks,
                                        mca_coll_gpu_size_of(map, node));
    }
    mca_coll_gpu_cursor_open(&across->input, input);
    across->copying = across->delivers || !input->dense;
    if (across->copying) {
        mca_coll_gpu_streams_for(across->call, across->call->buffers, across->streams);
    }
    across->chunks = across->is_short
                         ? 1
                         : divide_up(output->bytes,
                                     MIN(across->rails * mca_coll_gpu_params.net_chunk_size, most));
}

static mca_coll_gpu_transfer_t transfer_of(const mca_coll_gpu_across_t *across,
                                           mca_coll_gpu_direction_t direction)
{
    const int side = MCA_COLL_GPU_PACK_OUT == direction ? MCA_COLL_GPU_INPUT : MCA_COLL_GPU_OUTPUT;

    return (mca_coll_gpu_transfer_t){.stream = across->streams[side],
                                     .direction = direction,
                                     .window = across->on_device ? &across->depot->device : NULL};
}

static void finish(mca_coll_gpu_across_t *across, mca_coll_gpu_transfer_t *transfer)
{
    const int rc = mca_coll_gpu_transfer_end(transfer);

    across->rc = OMPI_SUCCESS != across->rc ? across->rc : rc;
    across->copying = true;
}

/* Makes a range of this rank's share the stage's input. */
static void view_input(mca_coll_gpu_across_t *across, mca_coll_gpu_range_t range)
{
    const mca_coll_gpu_buffer_t *input = buffer_of(across, MCA_COLL_GPU_INPUT);

    if (input->dense || 0 == range.bytes) {
        mca_coll_gpu_view(across, MCA_COLL_GPU_INPUT,
                          mca_coll_gpu_address(input->first, (ptrdiff_t) range.at), range.bytes,
                          &input->memory);
        return;
    }
    mca_coll_gpu_transfer_t transfer = transfer_of(across, MCA_COLL_GPU_PACK_OUT);
    char *bay = mca_coll_gpu_bay(across, MCA_COLL_GPU_PACKING_BAY, across->on_device);

    mca_coll_gpu_transfer_add(&transfer, &across->input, bay, range.bytes);
    finish(across, &transfer);
    mca_coll_gpu_view(across, MCA_COLL_GPU_INPUT, bay, range.bytes, transfer.window);
}

static void collect(mca_coll_gpu_across_t *across, size_t chunk, mca_coll_gpu_flight_t *flight)
{
    const mca_coll_gpu_map_t *map = across->map;
    const mca_coll_gpu_range_t piece = piece_of(across, chunk, map->node);
    mca_coll_gpu_task_t *task = &across->local->stage.task;
    mca_coll_gpu_range_t rails[MCA_COLL_GPU_MAX_RANKS], share = {0, 0};

    lay_out(across, chunk, rails);
    flight->schedule = MCA_COLL_GPU_SPREADING;
    flight->data = mca_coll_gpu_bay(across, flight->bay, flight->on_device) + rails[map->place].at;
    flight->starts[0] = 0;
    for (int node = 0; node < map->nodes; ++node) {
        flight->starts[node + 1] =
            flight->starts[node] + slice_of(across, chunk, node, map->place).bytes;
    }

    task->pattern = MCA_COLL_GPU_GATHER_PARTS;
    task->bytes = piece.bytes;
    for (int place = 0; place < mca_coll_gpu_size_of(map, map->node); ++place) {
        share = (mca_coll_gpu_range_t){
            share.at + share.bytes,
            mca_coll_gpu_block_bytes(buffer_of(across, MCA_COLL_GPU_OUTPUT),
                                     mca_coll_gpu_ranks_on(map, map->node)[place])};
        const mca_coll_gpu_range_t part = overlap_of(share, piece);

        task->shares[place] = (mca_coll_gpu_range_t){part.at - piece.at, part.bytes};
        task->wanted[place] = slice_of(across, chunk, map->node, place);
        if (place == map->place) {
            view_input(across, (mca_coll_gpu_range_t){part.at - share.at, part.bytes});
        }
    }
    mca_coll_gpu_view_flight(
        across, MCA_COLL_GPU_OUTPUT, flight,
        (mca_coll_gpu_range_t){flight->starts[map->node], task->wanted[map->place].bytes});
}

static void spread(mca_coll_gpu_across_t *across, size_t chunk, mca_coll_gpu_flight_t *flight)
{
    const mca_coll_gpu_buffer_t *output = buffer_of(across, MCA_COLL_GPU_OUTPUT);
    const mca_coll_gpu_map_t *map = across->map;
    mca_coll_gpu_stage_t *stage = &across->local->stage;

    stage->task.pattern = MCA_COLL_GPU_GATHER;
    stage->task.bytes = lay_out(across, chunk, stage->task.shares);
    for (int place = 0; place < mca_coll_gpu_size_of(map, map->node); ++place) {
        stage->places[place] = (ptrdiff_t) stage->task.shares[place].at;
    }
    mca_coll_gpu_view_flight(across, MCA_COLL_GPU_INPUT, flight,
                             (mca_coll_gpu_range_t){0, stage->task.shares[map->place].bytes});
    if (across->delivers) {
        mca_coll_gpu_view(across, MCA_COLL_GPU_OUTPUT,
                          mca_coll_gpu_bay(across, flight->bay, across->on_device),
                          stage->task.bytes, across->on_device ? &across->depot->device : NULL);
    } else {
        mca_coll_gpu_view(across, MCA_COLL_GPU_OUTPUT, output->first, output->bytes,
                          &output->memory);
    }
}

static void deliver(mca_coll_gpu_across_t *across, size_t chunk, mca_coll_gpu_flight_t *flight)
{
    mca_coll_gpu_transfer_t transfer = transfer_of(across, MCA_COLL_GPU_UNPACK_IN);
    char *at = mca_coll_gpu_bay(across, flight->bay, across->on_device);

    for (int place = 0; place < across->rails; ++place) {
        for (int node = 0; node < across->map->nodes; ++node) {
            const size_t bytes = slice_of(across, chunk, node, place).bytes;

            mca_coll_gpu_transfer_add(&transfer, &across->node_shares[node].cursor, at, bytes);
            at += bytes;
        }
    }
    finish(across, &transfer);
}

static void end(mca_coll_gpu_across_t *across)
{
    mca_coll_gpu_cursor_close(&across->input);
    for (int node = 0; node < across->map->nodes; ++node) {
        mca_coll_gpu_cursor_close(&across->node_shares[node].cursor);
    }
}

const mca_coll_gpu_course_t mca_coll_gpu_gather_across = {begin, collect, spread, deliver, end};
