#include "node/pieces.h"

#include "base/numbers.h"
#include "base/resume.h"
#include "node/exports.h"

#include <unistd.h>

static const mca_coll_gpu_export_ref_t *ref_of(const mca_coll_gpu_pieces_t *state,
                                               const mca_coll_gpu_node_t *node, int rank)
{
    return &mca_coll_gpu_post_of(&node->board, rank)->exports[state->side];
}

/* Names the descriptors that are sent just before that vote. */
static uint64_t key_of(const mca_coll_gpu_node_t *node, unsigned vote)
{
    return hash_in(node->identity, vote);
}

static void reserve_addresses(mca_coll_gpu_pieces_t *state, const mca_coll_gpu_node_t *node,
                              uint64_t ranks)
{
    state->lacking = state->failed = 0;
    MCA_COLL_GPU_FOREACH_BIT (rank, ranks) {
        const mca_coll_gpu_export_ref_t *ref = ref_of(state, node, rank);
        mca_coll_gpu_view_t *view = mca_coll_gpu_view_of(node, rank);

        if (ref->is_virtual && mca_coll_gpu_view_lacks(view, ref)) {
            state->lacking |= bit(rank);
            state->failed |= OMPI_SUCCESS != mca_coll_gpu_view_map(view, ref) ? bit(rank) : 0;
        }
    }
}

static void find_askers(mca_coll_gpu_pieces_t *state, const mca_coll_gpu_board_t *board)
{
    state->askers = 0;
    for (int rank = 0; rank < board->size && OMPI_SUCCESS == board->error; ++rank) {
        state->askers |= has(mca_coll_gpu_vote_of(board, rank), board->rank) ? bit(rank) : 0;
    }
    state->export_failed = false;
    state->piece = 0;
}

static void export_next_piece(mca_coll_gpu_pieces_t *state, const mca_coll_gpu_node_t *node)
{
    const mca_coll_gpu_memory_t *piece =
        0 == state->askers || state->export_failed
            ? NULL
            : mca_coll_gpu_export_piece(ref_of(state, node, node->board.rank), state->piece++);

    state->piece_bytes = state->unsent = 0;
    if (NULL != piece && OMPI_SUCCESS == mca_coll_gpu_virtual_export(piece, &state->file)) {
        state->piece_bytes = piece->size;
        state->unsent = state->askers;
    } else if (NULL != piece) {
        state->export_failed = true;
    }
}

/* A receiver notices for itself if sending has failed. */
static bool piece_is_sent(mca_coll_gpu_pieces_t *state, const mca_coll_gpu_node_t *node)
{
    for (int rc; 0 != state->unsent; state->unsent &= state->unsent - 1) {
        if (!mca_coll_gpu_postbox_send(node->contacts[lowest(state->unsent)].address,
                                       key_of(node, node->board.vote + 1), state->file, &rc)) {
            return false;
        }
    }
    if (0 != state->piece_bytes) {
        close(state->file);
    }
    return true;
}

/* A rank that is still sending may need us to empty our socket. */
static bool all_have_sent(const mca_coll_gpu_pieces_t *state, mca_coll_gpu_board_t *board)
{
    mca_coll_gpu_postbox_collect();
    return mca_coll_gpu_vote(board, state->piece_bytes);
}

static void map_received(mca_coll_gpu_pieces_t *state, const mca_coll_gpu_node_t *node)
{
    MCA_COLL_GPU_FOREACH_BIT (rank, state->lacking) {
        const size_t bytes = mca_coll_gpu_vote_of(&node->board, rank);
        const int file =
            mca_coll_gpu_postbox_take(node->contacts[rank].address, key_of(node, node->board.vote));

        if (0 != bytes && !has(state->failed, rank)
            && (file < 0
                || OMPI_SUCCESS
                       != mca_coll_gpu_view_map_piece(mca_coll_gpu_view_of(node, rank),
                                                      ref_of(state, node, rank), file, bytes))) {
            state->failed |= bit(rank);
        }
        if (file >= 0) {
            close(file);
        }
    }
}

static void drop_incomplete(mca_coll_gpu_pieces_t *state, const mca_coll_gpu_node_t *node)
{
    MCA_COLL_GPU_FOREACH_BIT (rank, state->lacking) {
        mca_coll_gpu_view_t *view = mca_coll_gpu_view_of(node, rank);

        if (mca_coll_gpu_view_lacks(view, ref_of(state, node, rank))) {
            mca_coll_gpu_view_unmap(view, ref_of(state, node, rank)->slot);
            state->failed |= bit(rank);
        }
    }
}

/* The ranks vote on whose exports they lack, then on the size of each piece, and last on whose
 * exports have failed. */
static bool map_side(mca_coll_gpu_pieces_t *state, mca_coll_gpu_node_t *node, uint64_t ranks)
{
    mca_coll_gpu_board_t *board = &node->board;

    RESUMABLE (state->side_at) {
        reserve_addresses(state, node, ranks);
        AWAIT(mca_coll_gpu_vote(board, state->lacking));
        find_askers(state, board);
        while (0 != board->tally && OMPI_SUCCESS == board->error) {
            export_next_piece(state, node);
            AWAIT(piece_is_sent(state, node));
            AWAIT(all_have_sent(state, board));
            map_received(state, node);
        }
        drop_incomplete(state, node);
        AWAIT(mca_coll_gpu_vote(board, state->failed));
        state->failed_ranks |= board->tally;
        if (has(board->tally, board->rank)) {
            mca_coll_gpu_refuse_export(ref_of(state, node, board->rank),
                                       state->export_failed ? MCA_COLL_GPU_NOT_EXPORTABLE
                                                            : MCA_COLL_GPU_NOT_MAPPED);
        }
    }
    return DONE;
}

bool mca_coll_gpu_map_pieces(mca_coll_gpu_pieces_t *state, mca_coll_gpu_node_t *node,
                             uint64_t ranks)
{
    RESUMABLE (state->at) {
        state->failed_ranks = 0;
        for (state->side = 0; state->side < MCA_COLL_GPU_SIDES; ++state->side) {
            AWAIT(map_side(state, node, ranks));
        }
    }
    return DONE;
}
