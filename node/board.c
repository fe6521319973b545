#include "node/board.h"

#include "base/numbers.h"

#include <limits.h>
#include <string.h>

void mca_coll_gpu_board_init(mca_coll_gpu_board_t *board, void *entries, int size, int rank)
{
    /* Counters start just below their wrap, so that every job passes it early. */
    *board = (mca_coll_gpu_board_t){.entries = entries,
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

bool mca_coll_gpu_board_met(mca_coll_gpu_board_t *board)
{
    MCA_COLL_GPU_FOREACH_BIT (rank, board->missing) {
        if (shows(&mca_coll_gpu_post_of(board, rank)->meeting, board->meeting)) {
            board->missing &= ~bit(rank);
        }
    }
    return 0 == board->missing;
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
        if (shows(&board->entries[rank].votes[board->vote % 2].number, board->vote)) {
            board->missing &= ~bit(rank);
            board->tally |= mca_coll_gpu_vote_of(board, rank);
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
    return false;
}
