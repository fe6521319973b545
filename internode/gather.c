/*
 * A gather across nodes. A node's shares, in rank order, are one sequence of bytes. A chunk has a
 * piece of every node's sequence, so that all nodes send at once, and each rail has a slice of
 * every piece. A slot of the network staging holds the chunk rail by rail, and each rank unpacks it
 * from there into its output.
 */
#include "internode/chunks.h"
#include "call/ordering.h"
#include "device/pack.h"

static const mca_coll_gpu_buffer_t *buffer_of(const mca_coll_gpu_internode_t *internode, int side)
{
    return &internode->call->buffers[side];
}

/* Within the node's sequence. */
static mca_coll_gpu_range_t piece_of(const mca_coll_gpu_internode_t *internode, size_t chunk,
                                     int node)
{
    return part_of((mca_coll_gpu_range_t){0, internode->node_shares[node].bytes}, chunk,
                   internode->chunks, MCA_COLL_GPU_PACK);
}

/* Within the piece. */
static mca_coll_gpu_range_t slice_of(const mca_coll_gpu_internode_t *internode, size_t chunk,
                                     int node, int local_rank)
{
    return part_of((mca_coll_gpu_range_t){0, piece_of(internode, chunk, node).bytes}, local_rank,
                   internode->rails, MCA_COLL_GPU_PACK);
}

/* Where each local rank's rail lies in the slot. Returns the bytes of the chunk. */
static size_t lay_out(const mca_coll_gpu_internode_t *internode, size_t chunk,
                      mca_coll_gpu_range_t *rails)
{
    size_t at = 0;

    for (int local_rank = 0;
         local_rank < mca_coll_gpu_size_of(internode->map, internode->map->node); ++local_rank) {
        rails[local_rank] = (mca_coll_gpu_range_t){at, 0};
        for (int node = 0; local_rank < internode->rails && node < internode->map->nodes; ++node) {
            rails[local_rank].bytes += slice_of(internode, chunk, node, local_rank).bytes;
        }
        at += rails[local_rank].bytes;
    }
    return at;
}

static void begin(mca_coll_gpu_internode_t *internode)
{
    const mca_coll_gpu_buffer_t *input = buffer_of(internode, MCA_COLL_GPU_INPUT);
    const mca_coll_gpu_buffer_t *output = buffer_of(internode, MCA_COLL_GPU_OUTPUT);
    const mca_coll_gpu_map_t *map = internode->map;
    const size_t most = MCA_COLL_GPU_NET_SLOT_BYTES - (size_t) map->nodes * MCA_COLL_GPU_PACK;
    const char *next = output->first;

    /* A short call's slot holds the shares node by node. If the output does too, stage 3 fills it.
     */
    internode->unpacks = !internode->is_short || !output->dense || output->read_only;
    for (int node = 0; node < map->nodes; ++node) {
        mca_coll_gpu_node_share_t *share = &internode->node_shares[node];
        const int *ranks = mca_coll_gpu_ranks_on(map, node);

        share->bytes = 0;
        for (int i = 0; i < mca_coll_gpu_size_of(map, node); ++i) {
            const size_t bytes = mca_coll_gpu_block_bytes(output, ranks[i]);

            internode->unpacks |= 0 != bytes && next != mca_coll_gpu_block_first(output, ranks[i]);
            next = mca_coll_gpu_address(next, (ptrdiff_t) bytes);
            share->bytes += bytes;
        }
        mca_coll_gpu_cursor_open_blocks(&share->cursor, output, ranks,
                                        mca_coll_gpu_size_of(map, node));
    }
    mca_coll_gpu_cursor_open(&internode->input, input);
    internode->copying = internode->unpacks || !input->dense;
    if (internode->copying) {
        mca_coll_gpu_streams_for(internode->call->buffers, internode->streams);
    }
    internode->chunks =
        internode->is_short
            ? 1
            : divide_up(output->bytes,
                        MIN(internode->rails * mca_coll_gpu_params.net_chunk_size, most));
}

static mca_coll_gpu_packer_t packer_of(const mca_coll_gpu_internode_t *internode,
                                       mca_coll_gpu_direction_t direction)
{
    const int side =
        MCA_COLL_GPU_PACK_FROM_BUFFER == direction ? MCA_COLL_GPU_INPUT : MCA_COLL_GPU_OUTPUT;

    return (mca_coll_gpu_packer_t){.stream = internode->streams[side],
                                   .direction = direction,
                                   .packed_memory =
                                       internode->on_device ? &internode->staging->device : NULL};
}

static void finish(mca_coll_gpu_internode_t *internode, mca_coll_gpu_packer_t *packer)
{
    const int rc = mca_coll_gpu_packer_end(packer);

    internode->rc = OMPI_SUCCESS != internode->rc ? internode->rc : rc;
    internode->copying = true;
}

/* Makes a range of this rank's share the stage's input. */
static void set_stage_input(mca_coll_gpu_internode_t *internode, mca_coll_gpu_range_t range)
{
    const mca_coll_gpu_buffer_t *input = buffer_of(internode, MCA_COLL_GPU_INPUT);

    if (input->dense || 0 == range.bytes) {
        mca_coll_gpu_set_stage_buffer(internode, MCA_COLL_GPU_INPUT,
                                      mca_coll_gpu_address(input->first, (ptrdiff_t) range.at),
                                      range.bytes, &input->memory);
        return;
    }
    mca_coll_gpu_packer_t packer = packer_of(internode, MCA_COLL_GPU_PACK_FROM_BUFFER);
    char *slot =
        mca_coll_gpu_net_slot(internode, MCA_COLL_GPU_NET_PACKING_SLOT, internode->on_device);

    mca_coll_gpu_packer_add(&packer, &internode->input, slot, range.bytes);
    finish(internode, &packer);
    mca_coll_gpu_set_stage_buffer(internode, MCA_COLL_GPU_INPUT, slot, range.bytes,
                                  packer.packed_memory);
}

static void before_exchange(mca_coll_gpu_internode_t *internode, size_t chunk,
                            mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_map_t *map = internode->map;
    const mca_coll_gpu_range_t piece = piece_of(internode, chunk, map->node);
    mca_coll_gpu_task_t *task = &internode->intranode->stage.task;
    mca_coll_gpu_range_t rails[MCA_COLL_GPU_MAX_RANKS], share = {0, 0};

    lay_out(internode, chunk, rails);
    transfer->schedule = MCA_COLL_GPU_BRUCK_ALLGATHER;
    transfer->data = mca_coll_gpu_net_slot(internode, transfer->slot, transfer->on_device)
                     + rails[map->local_rank].at;
    transfer->starts[0] = 0;
    for (int node = 0; node < map->nodes; ++node) {
        transfer->starts[node + 1] =
            transfer->starts[node] + slice_of(internode, chunk, node, map->local_rank).bytes;
    }

    task->pattern = MCA_COLL_GPU_PATTERN_REDISTRIBUTE;
    task->bytes = piece.bytes;
    for (int local_rank = 0; local_rank < mca_coll_gpu_size_of(map, map->node); ++local_rank) {
        share = (mca_coll_gpu_range_t){
            share.at + share.bytes,
            mca_coll_gpu_block_bytes(buffer_of(internode, MCA_COLL_GPU_OUTPUT),
                                     mca_coll_gpu_ranks_on(map, map->node)[local_rank])};
        const mca_coll_gpu_range_t part = overlap_of(share, piece);

        task->shares[local_rank] = (mca_coll_gpu_range_t){part.at - piece.at, part.bytes};
        task->output_ranges[local_rank] = slice_of(internode, chunk, map->node, local_rank);
        if (local_rank == map->local_rank) {
            set_stage_input(internode, (mca_coll_gpu_range_t){part.at - share.at, part.bytes});
        }
    }
    mca_coll_gpu_set_stage_buffer_in_transfer(
        internode, MCA_COLL_GPU_OUTPUT, transfer,
        (mca_coll_gpu_range_t){transfer->starts[map->node],
                               task->output_ranges[map->local_rank].bytes});
}

static void after_exchange(mca_coll_gpu_internode_t *internode, size_t chunk,
                           mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_buffer_t *output = buffer_of(internode, MCA_COLL_GPU_OUTPUT);
    const mca_coll_gpu_map_t *map = internode->map;
    mca_coll_gpu_stage_t *stage = &internode->intranode->stage;

    stage->task.pattern = MCA_COLL_GPU_PATTERN_ALLGATHER;
    stage->task.bytes = lay_out(internode, chunk, stage->task.shares);
    for (int local_rank = 0; local_rank < mca_coll_gpu_size_of(map, map->node); ++local_rank) {
        stage->share_offsets[local_rank] = (ptrdiff_t) stage->task.shares[local_rank].at;
    }
    mca_coll_gpu_set_stage_buffer_in_transfer(
        internode, MCA_COLL_GPU_INPUT, transfer,
        (mca_coll_gpu_range_t){0, stage->task.shares[map->local_rank].bytes});
    if (internode->unpacks) {
        mca_coll_gpu_set_stage_buffer(
            internode, MCA_COLL_GPU_OUTPUT,
            mca_coll_gpu_net_slot(internode, transfer->slot, internode->on_device),
            stage->task.bytes, internode->on_device ? &internode->staging->device : NULL);
    } else {
        mca_coll_gpu_set_stage_buffer(internode, MCA_COLL_GPU_OUTPUT, output->first, output->bytes,
                                      &output->memory);
    }
}

static void unpack(mca_coll_gpu_internode_t *internode, size_t chunk,
                   mca_coll_gpu_transfer_t *transfer)
{
    mca_coll_gpu_packer_t packer = packer_of(internode, MCA_COLL_GPU_UNPACK_TO_BUFFER);
    char *at = mca_coll_gpu_net_slot(internode, transfer->slot, internode->on_device);

    for (int local_rank = 0; local_rank < internode->rails; ++local_rank) {
        for (int node = 0; node < internode->map->nodes; ++node) {
            const size_t bytes = slice_of(internode, chunk, node, local_rank).bytes;

            mca_coll_gpu_packer_add(&packer, &internode->node_shares[node].cursor, at, bytes);
            at += bytes;
        }
    }
    finish(internode, &packer);
}

static void end(mca_coll_gpu_internode_t *internode)
{
    mca_coll_gpu_cursor_close(&internode->input);
    for (int node = 0; node < internode->map->nodes; ++node) {
        mca_coll_gpu_cursor_close(&internode->node_shares[node].cursor);
    }
}

const mca_coll_gpu_chunk_stages_t mca_coll_gpu_gather_stages = {begin, before_exchange,
                                                                after_exchange, unpack, end};
