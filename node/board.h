/*
 * A channel's board on one node: shared memory in which each rank has an entry that it alone
 * writes. It offers two operations, both of which wait for all ranks:
 *   - a meeting is an allgather of posts, each of which describes a rank's call;
 *   - a vote is an allreduce of one word, by bitwise or.
 * All ranks meet and vote in the same order, so none can be two meetings or two votes ahead of
 * another. An entry therefore has room for two of each.
 *
 * With fault tolerance, a meeting is called off once the communicator is revoked or a rank is dead:
 * on all its ranks, or on none. Ranks that have met go on to the end of their stage, since their
 * kernels work in each other's buffers, and a dead rank counts as failed in every vote.
 */
#ifndef MCA_COLL_GPU_BOARD_H
#define MCA_COLL_GPU_BOARD_H

#include "base/algorithm_names.h"
#include "call/block_table.h"
#include "device/links.h"
#include "kernels/kernels.h"
#include "node/segment.h"

#include <stdalign.h>
#include <stdatomic.h>

/* Where a buffer lies in its owner's exports. */
typedef struct {
    uint32_t serial; /* of the export; 0 if there is none */
    uint16_t slot;
    bool transient; /* to be closed before the call returns */
    bool is_virtual;
    int64_t offset; /* from the allocation's base */
} mca_coll_gpu_export_ref_t;

enum {
    MCA_COLL_GPU_INLINE_BYTES = 64 /* bytes of host data that can go with a post */
};

/* The flags of a post. */
enum {
    MCA_COLL_GPU_ON_DEVICE = 1 << 0,  /* any of its buffers */
    MCA_COLL_GPU_SUITS_HOST = 1 << 1, /* the host algorithm could serve it */
    MCA_COLL_GPU_EXPORTED = 1 << 2,   /* all of its buffers */
    MCA_COLL_GPU_EXCLUSIVE =
        1 << 3, /* nothing else in its process can want the pool during this call */
    MCA_COLL_GPU_NEEDS_SCRATCH =
        1 << 4, /* its output is in place, but not where its part of the input is */
    MCA_COLL_GPU_EVICTED =
        1 << 5, /* it has retired exports for want of memory, and peers must close them now */
    MCA_COLL_GPU_STRIDED = 1 << 6, /* its block table has strides */
};

/* A rank's description of a call. */
typedef struct {
    mca_coll_gpu_export_ref_t exports[MCA_COLL_GPU_SIDES];

    /* These must be the same on all ranks. They are compared as bytes. */
    uint64_t bytes;
    uint32_t signature; /* a hash of the operation, the type and the counts */
    int32_t root;
    uint8_t collective; /* its index in the table */
    uint8_t forced : 4, form : 4;

    uint8_t op, type;    /* Fortran's handles, to name them in a message */
    uint32_t generation; /* of the rank's pool */
    uint8_t reason;      /* why kernels cannot serve this rank */
    uint8_t flags;
    uint8_t why_unexported;    /* a reason, if exporting was tried */
    uint8_t workspaces : 4;    /* how many its process has in use, or 15 if more */
    uint8_t mapped_scopes : 4; /* a set of those in which the channel has mapped all its exports */
    unsigned meeting;          /* the board stores this last, and so publishes the rest */
} mca_coll_gpu_post_t;

static inline bool mca_coll_gpu_has_flag(const mca_coll_gpu_post_t *post, unsigned flag)
{
    return 0 != (post->flags & flag);
}

static inline void mca_coll_gpu_set_flag(mca_coll_gpu_post_t *post, unsigned flag, bool value)
{
    post->flags = value ? post->flags | flag : post->flags & ~flag;
}

/* The part of a post that describes the call, for comparing it with another node's. */
typedef struct {
    char bytes[offsetof(mca_coll_gpu_post_t, generation) - offsetof(mca_coll_gpu_post_t, bytes)];
} mca_coll_gpu_signature_t;

/* The bit of a post's `signature` that says that an all-to-all is in place. */
#define MCA_COLL_GPU_SIGNATURE_SWAPS UINT32_C(1)

static inline mca_coll_gpu_signature_t mca_coll_gpu_signature_of(const mca_coll_gpu_post_t *post)
{
    mca_coll_gpu_signature_t signature;

    __builtin_memcpy(&signature, (const char *) post + offsetof(mca_coll_gpu_post_t, bytes),
                     sizeof(signature));
    return signature;
}

static inline bool mca_coll_gpu_same_signature(const mca_coll_gpu_signature_t *a,
                                               const mca_coll_gpu_signature_t *b)
{
    return 0
           == __builtin_memcmp(
               a, b, offsetof(mca_coll_gpu_post_t, op) - offsetof(mca_coll_gpu_post_t, bytes));
}

_Static_assert(sizeof(mca_coll_gpu_post_t) <= 64, "a post is one cache line");
_Static_assert(MCA_COLL_GPU_MAX_COLLECTIVES <= UINT8_MAX && MCA_COLL_GPU_ALGORITHMS <= 16,
               "a post can name every collective and algorithm");

typedef struct {
    struct {
        alignas(128) mca_coll_gpu_post_t post;
        alignas(64) char inline_data[MCA_COLL_GPU_INLINE_BYTES];
    } meetings[2];
    struct {
        alignas(128) uint64_t value;
        unsigned number;
    } votes[2];
    alignas(128) atomic_int leaving; /* see board.c */
    unsigned left_at;
    alignas(128) atomic_ulong progress; /* grows as the rank's kernels get on */
    atomic_ulong stalled; /* if its kernel is stuck: 1 + the sum of all progress that it had seen */
    mca_coll_gpu_handle_t workspace;
    int workspace_index;
    alignas(128) ptrdiff_t share_offsets[2][MCA_COLL_GPU_MAX_RANKS];
    mca_coll_gpu_link_t links[MCA_COLL_GPU_MAX_RANKS];
} mca_coll_gpu_board_entry_t;

/* A rank's tables for two meetings. They follow all entries, where few calls touch their pages. */
typedef mca_coll_gpu_block_table_t mca_coll_gpu_board_tables_t[2];

static inline size_t mca_coll_gpu_board_bytes(int ranks)
{
    return ranks * (sizeof(mca_coll_gpu_board_entry_t) + sizeof(mca_coll_gpu_board_tables_t));
}

typedef struct {
    mca_coll_gpu_board_entry_t *entries;
    ompi_communicator_t *comm;
    const int *ranks; /* in the communicator */
    int size, rank;
    int error; /* of fault tolerance. Once it is set, no meeting takes place. */
    unsigned meeting, vote;
    uint64_t missing; /* ranks that the meeting or vote under way still waits for */
    uint64_t tally;   /* the last vote's values, or-ed together */
} mca_coll_gpu_board_t;

/* The caller sets `entries`. */
void mca_coll_gpu_board_init(mca_coll_gpu_board_t *board, ompi_communicator_t *comm,
                             const int *ranks, int size, int rank);

/* Posts, with where each rank's share lies in this rank's output if `share_offsets` is not NULL. */
void mca_coll_gpu_board_post(mca_coll_gpu_board_t *board, const mca_coll_gpu_post_t *post,
                             const ptrdiff_t *share_offsets);

/* Where this rank writes the data that goes with its next post. */
static inline char *mca_coll_gpu_next_inline_data(mca_coll_gpu_board_t *board)
{
    return board->entries[board->rank].meetings[(board->meeting + 1) % 2].inline_data;
}

static inline const char *mca_coll_gpu_inline_data_of(const mca_coll_gpu_board_t *board, int rank)
{
    return board->entries[rank].meetings[board->meeting % 2].inline_data;
}

/* The table that goes with a rank's post in that meeting. */
static inline mca_coll_gpu_block_table_t *mca_coll_gpu_table_of(const mca_coll_gpu_board_t *board,
                                                                int rank, unsigned meeting)
{
    return &((mca_coll_gpu_board_tables_t *) (board->entries + board->size))[rank][meeting % 2];
}

/* Whether all ranks have posted, or the meeting is off and `error` is set. Their posts hold until
 * this rank posts again. */
bool mca_coll_gpu_board_met(mca_coll_gpu_board_t *board);

static inline const mca_coll_gpu_post_t *mca_coll_gpu_post_of(const mca_coll_gpu_board_t *board,
                                                              int rank)
{
    return &board->entries[rank].meetings[board->meeting % 2].post;
}

static inline const ptrdiff_t *mca_coll_gpu_share_offsets_of(const mca_coll_gpu_board_t *board,
                                                             int rank)
{
    return board->entries[rank].share_offsets[board->meeting % 2];
}

/* Resumable: casts `value`, and returns whether all ranks have cast theirs. */
bool mca_coll_gpu_vote(mca_coll_gpu_board_t *board, uint64_t value);

/* A vote whose tally is the set of ranks that failed. */
bool mca_coll_gpu_vote_on(mca_coll_gpu_board_t *board, int rc);

static inline uint64_t mca_coll_gpu_vote_of(const mca_coll_gpu_board_t *board, int rank)
{
    return board->entries[rank].votes[board->vote % 2].value;
}

/* The sum of the other ranks' `progress`. */
uint64_t mca_coll_gpu_board_peers_progress(const mca_coll_gpu_board_t *board);

/* The ranks that have already cast their values in the next vote. */
uint64_t mca_coll_gpu_board_early_voters(const mca_coll_gpu_board_t *board);

/* Whether any of those is other than 0, or a rank is dead. */
bool mca_coll_gpu_board_early_failure(const mca_coll_gpu_board_t *board);

#endif
