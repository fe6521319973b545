#include "node/board.h"

#include "base/fault_tolerance.h"
#include "base/numbers.h"

#include <limits.h>
#include <string.h>

/* An entry's `leaving` is one of these, or else the MPI error with which its rank has left. */
enum {
    STAYING = OMPI_SUCCESS,
    DECIDING = -1,
};

void mca_coll_gpu_board_init(mca_coll_gpu_board_t *board, ompi_communicator_t *comm,
                             const int *ranks, int size, int rank)
{
    /* Counters start just below their wrap, so that every job passes it early. */
    *board = (mca_coll_gpu_board_t){.comm = comm,
                                    .ranks = ranks,
                                    .size = size,
                                    .rank = rank,
                                    .meeting = UINT_MAX - 8,
                                    .vote = UINT_MAX - 8};
}

void mca_coll_gpu_board_post(mca_coll_gpu_board_t *board, const mca_coll_gpu_post_t *post,
                             const ptrdiff_t *share_offsets)
{
    mca_coll_gpu_board_entry_t *entry = &board->entries[board->rank];
    const unsigned turn = ++board->meeting % 2;
    const size_t bytes = board->size * sizeof(*share_offsets);

    /* The offsets seldom change, and lines that are not written stay in the readers' caches. */
    if (NULL != share_offsets && 0 != memcmp(entry->share_offsets[turn], share_offsets, bytes)) {
        memcpy(entry->share_offsets[turn], share_offsets, bytes);
    }
    memcpy(&entry->meetings[turn].post, post, offsetof(mca_coll_gpu_post_t, meeting));
    __atomic_store_n(&entry->meetings[turn].post.meeting, board->meeting, __ATOMIC_RELEASE);
    board->missing = first_bits(board->size);
}

/* The acquire pairs with the release of a post or a vote. */
static bool shows(const unsigned *number, unsigned expected)
{
    return expected == __atomic_load_n(number, __ATOMIC_ACQUIRE);
}

static bool all_have_posted(mca_coll_gpu_board_t *board)
{
    MCA_COLL_GPU_FOREACH_BIT (rank, board->missing) {
        if (shows(&mca_coll_gpu_post_of(board, rank)->meeting, board->meeting)) {
            board->missing &= ~bit(rank);
        }
    }
    return 0 == board->missing;
}

/* An error if that rank is dead. */
static int rank_error(const mca_coll_gpu_board_t *board, int rank)
{
    return mca_coll_gpu_tolerates_faults()
               ? mca_coll_gpu_rank_error(board->comm, board->ranks[rank])
               : OMPI_SUCCESS;
}

/* A rank announces that it may leave before it looks for the last time. Its fence pairs with the
 * one in meeting_is_settled: either it sees the last post, or all who see that post see its
 * announcement. */
static bool try_to_leave(mca_coll_gpu_board_t *board, int error)
{
    mca_coll_gpu_board_entry_t *own = &board->entries[board->rank];

    own->left_at = board->meeting;
    own->leaving = DECIDING;
    atomic_thread_fence(memory_order_seq_cst);
    board->error = all_have_posted(board) ? OMPI_SUCCESS : error;
    own->leaving = board->error;
    return OMPI_SUCCESS != board->error;
}

/* Once all have posted. Returns false while a rank is still deciding. One that has left a later
 * meeting, or is deciding about one, took part in this one. */
static bool meeting_is_settled(mca_coll_gpu_board_t *board)
{
    atomic_thread_fence(memory_order_seq_cst);
    for (int rank = 0; rank < board->size && OMPI_SUCCESS == board->error; ++rank) {
        const int leaving = board->entries[rank].leaving;

        if (STAYING == leaving || board->meeting != board->entries[rank].left_at) {
            continue;
        }
        if (DECIDING == leaving && OMPI_SUCCESS == rank_error(board, rank)) {
            return false;
        }
        /* A rank that died while deciding shows as dead in the next vote. */
        board->error = DECIDING == leaving ? OMPI_SUCCESS : leaving;
    }
    return true;
}

bool mca_coll_gpu_board_met(mca_coll_gpu_board_t *board)
{
    if (!mca_coll_gpu_tolerates_faults()) {
        return all_have_posted(board);
    }
    if (all_have_posted(board)) {
        return meeting_is_settled(board);
    }
    const int error = mca_coll_gpu_comm_error(board->comm);

    return OMPI_SUCCESS != error && try_to_leave(board, error);
}

bool mca_coll_gpu_vote(mca_coll_gpu_board_t *board, uint64_t value)
{
    if (0 == board->missing) {
        mca_coll_gpu_board_entry_t *entry = &board->entries[board->rank];
        const unsigned turn = ++board->vote % 2;

        entry->votes[turn].value = value;
        __atomic_store_n(&entry->votes[turn].number, board->vote, __ATOMIC_RELEASE);
        board->missing = first_bits(board->size);
        board->tally = 0;
    }
    MCA_COLL_GPU_FOREACH_BIT (rank, board->missing) {
        /* In this order, so that all ranks count a vote that was cast just before a death. */
        const int error = rank_error(board, rank);

        if (shows(&board->entries[rank].votes[board->vote % 2].number, board->vote)) {
            board->missing &= ~bit(rank);
            board->tally |= mca_coll_gpu_vote_of(board, rank);
        } else if (OMPI_SUCCESS != error) {
            board->missing &= ~bit(rank);
            board->tally |= bit(rank);
            board->error = error;
        }
    }
    return 0 == board->missing;
}

bool mca_coll_gpu_vote_on(mca_coll_gpu_board_t *board, int rc)
{
    return mca_coll_gpu_vote(board, OMPI_SUCCESS == rc ? 0 : bit(board->rank));
}

uint64_t mca_coll_gpu_board_peers_progress(const mca_coll_gpu_board_t *board)
{
    uint64_t sum = 0;

    MCA_COLL_GPU_FOREACH_BIT (rank, first_bits(board->size) & ~bit(board->rank)) {
        sum += board->entries[rank].progress;
    }
    return sum;
}

uint64_t mca_coll_gpu_board_early_voters(const mca_coll_gpu_board_t *board)
{
    const unsigned next = board->vote + 1;
    uint64_t ranks = 0;

    for (int rank = 0; rank < board->size; ++rank) {
        ranks |= shows(&board->entries[rank].votes[next % 2].number, next) ? bit(rank) : 0;
    }
    return ranks;
}

bool mca_coll_gpu_board_early_failure(const mca_coll_gpu_board_t *board)
{
    MCA_COLL_GPU_FOREACH_BIT (rank, mca_coll_gpu_board_early_voters(board)) {
        if (0 != board->entries[rank].votes[(board->vote + 1) % 2].value) {
            return true;
        }
    }
    for (int rank = 0; rank < board->size; ++rank) {
        if (OMPI_SUCCESS != rank_error(board, rank)
            && !has(mca_coll_gpu_board_early_voters(board), rank)) {
            return true;
        }
    }
    return false;
}
