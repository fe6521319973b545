#include "internode/pairwise.h"

#include "base/resume.h"
#include "internode/stages.h"

enum {
    MOST_HALF = MCA_COLL_GPU_NET_ROOM / 2,
    LONG_COPY = 256 * 1024, /* bytes that are worth unpacking before more have come */
};

/* The blocks that stay */

static void describe_stage(mca_coll_gpu_pairwise_t *pairwise, mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_map_t *map = span->map;
    const int ranks = mca_coll_gpu_size_of(map, map->node);
    mca_coll_gpu_call_t *call = &pairwise->local_call;

    *call = *span->call;
    call->table = NULL;
    call->args.send.neighbours = call->args.receive.neighbours = &pairwise->local_ranks;
    pairwise->local_ranks =
        (mca_coll_gpu_neighbours_t){.order = pairwise->order, .starts = pairwise->starts};
    pairwise->starts[0] = 0;
    for (int rank = 0, count = 0; rank < ranks; ++rank) {
        if (rank != map->local_rank || !mca_coll_gpu_in_place(&call->args)) {
            pairwise->order[count++] = mca_coll_gpu_ranks_on(map, map->node)[rank];
        }
        pairwise->starts[rank + 1] = count;
    }
    mca_coll_gpu_describe_local_blocks(call, ranks, map->local_rank, mca_coll_gpu_open_stage(span));
}

/* The blocks that cross */

size_t mca_coll_gpu_pairwise_plan(mca_coll_gpu_pairwise_t *pairwise, mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_buffer_t *buffers = span->call->buffers;
    const size_t longer =
        MAX(buffers[MCA_COLL_GPU_INPUT].bytes, buffers[MCA_COLL_GPU_OUTPUT].bytes);

    span->call->outcome.schedule = MCA_COLL_GPU_SCHEDULE_PAIRWISE;
    pairwise->half = MIN(round_up(longer, MCA_COLL_GPU_SLOT_ALIGN), (size_t) MOST_HALF);
    return 2 * pairwise->half;
}

/* In each turn the ranks are in pairs, whose numbers add up to that of the turn. Both take a pair's
 * pieces in the same order, so the earliest piece of the whole call can always go. In place, each
 * piece is packed before the one that replaces it is unpacked. */
static void choose_pieces(mca_coll_gpu_pairwise_t *pairwise, const mca_coll_gpu_span_t *span)
{
    ompi_communicator_t *comm = span->call->args.comm;
    const int ranks = ompi_comm_size(comm);
    const size_t most = span->sizes.chunk_size;
    size_t used[MCA_COLL_GPU_SIDES] = {0};

    for (pairwise->count = 0;
         pairwise->turn < ranks && pairwise->count < MCA_COLL_GPU_MOST_PIECES;) {
        const int peer = (pairwise->turn + ranks - ompi_comm_rank(comm)) % ranks;
        const bool is_local = span->map->node_of[peer] == span->map->node;
        mca_coll_gpu_piece_t piece = {
            peer, !pairwise->continues,
            .exchange = {.comm = comm, .tag = mca_coll_gpu_schedule_tag(span, 0)}};

        for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
            const size_t block =
                is_local ? 0 : mca_coll_gpu_block_bytes(&span->call->buffers[side], peer);
            const size_t bytes = MIN(block - MIN(block, pairwise->done), most);

            if (used[side] + bytes > pairwise->half) {
                return;
            }
            piece.in_room[side] = (mca_coll_gpu_range_t){side * pairwise->half + used[side], bytes};
            used[side] += bytes;
        }
        if (0
            == piece.in_room[MCA_COLL_GPU_INPUT].bytes + piece.in_room[MCA_COLL_GPU_OUTPUT].bytes) {
            pairwise->continues &= ranks - 1 != peer && !is_local;
            ++pairwise->turn;
            pairwise->done = 0;
        } else {
            pairwise->pieces[pairwise->count++] = piece;
            pairwise->continues = true;
            pairwise->done += most;
        }
    }
}

static char *wire_of(const mca_coll_gpu_room_t *room, const mca_coll_gpu_piece_t *piece, int side)
{
    return (MCA_COLL_GPU_ON_GPU == room->residence ? room->device : room->host)
           + piece->in_room[side].at;
}

/* Pieces that follow each other in the buffer do so in the room too, and are copied together. */
static void pack_piece(mca_coll_gpu_pairwise_t *pairwise, mca_coll_gpu_span_t *span,
                       const mca_coll_gpu_room_t *room, const mca_coll_gpu_piece_t *piece, int side)
{
    const mca_coll_gpu_buffer_t *buffer = &span->call->buffers[side];
    const size_t bytes = piece->in_room[side].bytes;
    mca_coll_gpu_cursor_t *cursor = &pairwise->cursors[side];

    if (piece->jumps) {
        mca_coll_gpu_cursor_close(cursor);
        mca_coll_gpu_cursor_open_range(cursor, buffer, piece->peer, buffer->blocks - piece->peer);
    }
    pairwise->uncopied += bytes;
    if (piece == &pairwise->pieces[pairwise->count - 1] || piece[1].jumps
        || pairwise->uncopied >= LONG_COPY) {
        mca_coll_gpu_pack(span, side, cursor,
                          wire_of(room, piece, side) + bytes - pairwise->uncopied,
                          pairwise->uncopied,
                          MCA_COLL_GPU_ON_GPU == room->residence ? &span->staging->device : NULL);
        pairwise->uncopied = 0;
    }
}

static void receive_and_pack(mca_coll_gpu_pairwise_t *pairwise, mca_coll_gpu_span_t *span,
                             const mca_coll_gpu_room_t *room)
{
    for (mca_coll_gpu_piece_t *piece = pairwise->pieces; piece < pairwise->pieces + pairwise->count;
         ++piece) {
        pack_piece(pairwise, span, room, piece, MCA_COLL_GPU_INPUT);
        if (0 != piece->in_room[MCA_COLL_GPU_OUTPUT].bytes) {
            mca_coll_gpu_receive(&piece->exchange, wire_of(room, piece, MCA_COLL_GPU_OUTPUT),
                                 piece->in_room[MCA_COLL_GPU_OUTPUT].bytes, piece->peer);
        }
    }
}

static void send_pieces(mca_coll_gpu_pairwise_t *pairwise, const mca_coll_gpu_span_t *span,
                        const mca_coll_gpu_room_t *room)
{
    for (mca_coll_gpu_piece_t *piece = pairwise->pieces; piece < pairwise->pieces + pairwise->count;
         ++piece) {
        const size_t bytes = piece->in_room[MCA_COLL_GPU_INPUT].bytes;

        if (0 != bytes) {
            mca_coll_gpu_send(&piece->exchange, wire_of(room, piece, MCA_COLL_GPU_INPUT),
                              mca_coll_gpu_has_failed(span) ? 0 : bytes, piece->peer);
        }
        mca_coll_gpu_check_posted(span, &piece->exchange);
    }
}

/* The stage runs while the first pieces travel. */
bool mca_coll_gpu_pairwise_run(mca_coll_gpu_pairwise_t *pairwise, mca_coll_gpu_span_t *span,
                               const mca_coll_gpu_room_t *room)
{
    mca_coll_gpu_piece_t *pieces = pairwise->pieces;

    RESUMABLE (pairwise->at) {
        AWAIT(mca_coll_gpu_ready_to_pack(span));
        pairwise->turn = 0;
        pairwise->done = 0;
        pairwise->continues = pairwise->has_staged = false;
        do {
            choose_pieces(pairwise, span);
            receive_and_pack(pairwise, span, room);
            AWAIT(mca_coll_gpu_copies_done(span));
            send_pieces(pairwise, span, room);
            if (!pairwise->has_staged) {
                pairwise->has_staged = true;
                describe_stage(pairwise, span);
                AWAIT(mca_coll_gpu_run_stage(span));
            }
            for (pairwise->index = 0; pairwise->index < pairwise->count; ++pairwise->index) {
                AWAIT(mca_coll_gpu_await_messages(span, &pieces[pairwise->index].exchange,
                                                  pieces[pairwise->index].peer));
                mca_coll_gpu_check_messages(span, &pieces[pairwise->index].exchange);
                pack_piece(pairwise, span, room, &pieces[pairwise->index], MCA_COLL_GPU_OUTPUT);
                mca_coll_gpu_note_progress(&span->reservation);
            }
            AWAIT(mca_coll_gpu_copies_done(span));
        } while (pairwise->turn < ompi_comm_size(span->call->args.comm));
        mca_coll_gpu_cursor_close(&pairwise->cursors[MCA_COLL_GPU_INPUT]);
        mca_coll_gpu_cursor_close(&pairwise->cursors[MCA_COLL_GPU_OUTPUT]);
    }
    return DONE;
}
