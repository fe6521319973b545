/*
 * A rank's block table tells the other ranks of its node what its post has no room for: the blocks
 * that it sends to and receives from each of them in an all-to-all, and the strides of data with
 * gaps.
 */
#ifndef MCA_COLL_GPU_CALL_BLOCK_TABLE_H
#define MCA_COLL_GPU_CALL_BLOCK_TABLE_H

#include "call/call.h"
#include "kernels/kernels.h"

enum {
    MCA_COLL_GPU_TABLE_BLOCKS =
        MCA_COLL_GPU_MAX_RANKS /* of a side. Only repeated neighbours give more. */
};

typedef struct {
    ptrdiff_t offset; /* of its first byte, from the buffer's */
    size_t bytes;
} mca_coll_gpu_block_t;

/* Empty blocks are left out. The n-th that one rank lists for another matches the n-th that the
 * other lists for it. Each array has an element for each side. */
typedef struct mca_coll_gpu_block_table_t {
    /* Adds up a hash of each block that is sent, less one of each that is received. Over all ranks
     * that makes 0 if the counts match. */
    uint64_t balance;
    size_t bytes[MCA_COLL_GPU_SIDES];
    size_t longest_block, longest_pair;
    uint8_t block_count[MCA_COLL_GPU_SIDES];
    uint8_t strides_count[MCA_COLL_GPU_SIDES]; /* 0 with no gaps, 1 if all blocks share theirs */
    uint8_t reason; /* why kernels cannot go by it. Its sums hold in any case. */

    uint8_t starts[MCA_COLL_GPU_SIDES]
                  [MCA_COLL_GPU_MAX_RANKS + 1]; /* of each rank's blocks, then the end */
    mca_coll_gpu_block_t blocks[MCA_COLL_GPU_SIDES][MCA_COLL_GPU_TABLE_BLOCKS];
    size_t pair_bytes[MCA_COLL_GPU_SIDES][MCA_COLL_GPU_MAX_RANKS]; /* of all blocks of each rank */
    mca_coll_gpu_strides_t strides[MCA_COLL_GPU_SIDES][MCA_COLL_GPU_TABLE_BLOCKS];
} mca_coll_gpu_block_table_t;

/* What a block between this rank and a peer adds to the balance. The last steps of its hash are
 * SplitMix64's. Without them, two errors could cancel out in the sum. */
static inline uint64_t mca_coll_gpu_balance_of(int side, uint64_t own, uint64_t peer,
                                               uint64_t number, size_t bytes)
{
    const bool sent = MCA_COLL_GPU_INPUT == side;
    uint64_t hash =
        hash_in(hash_in(1, number << 56 ^ (sent ? own << 28 | peer : peer << 28 | own)), bytes);

    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash ^= hash >> 27;
    return sent ? hash : -hash;
}

/* For an all-to-all or a gather among the `ranks` of one node. That of a gather has only strides.
 */
void mca_coll_gpu_tabulate(const mca_coll_gpu_call_t *call, int ranks, int rank,
                           mca_coll_gpu_block_table_t *table);

/* Copies what is in use of the table of a node with that many ranks. It seldom changes, and cache
 * lines that are not written stay in the readers' caches, so it writes only parts that differ. */
void mca_coll_gpu_update_table(mca_coll_gpu_block_table_t *to,
                               const mca_coll_gpu_block_table_t *from, int ranks);

/* The blocks of a side of an all-to-all that belong to a rank, in the order in which they match. */
const int *mca_coll_gpu_blocks_of_rank(const mca_coll_gpu_args_t *args, int side, int rank,
                                       int *count);

static inline bool mca_coll_gpu_has_strides(const mca_coll_gpu_block_table_t *table)
{
    return 0
           != (table->strides_count[MCA_COLL_GPU_INPUT]
               | table->strides_count[MCA_COLL_GPU_OUTPUT]);
}

/* NULL if that block has no gaps, as with no table. */
static inline const mca_coll_gpu_strides_t *
mca_coll_gpu_strides_in(const mca_coll_gpu_block_table_t *table, int side, int block)
{
    const int count = NULL != table ? table->strides_count[side] : 0;
    const mca_coll_gpu_strides_t *strides =
        0 == count ? NULL : &table->strides[side][1 == count ? 0 : block];

    return NULL != strides && 0 != strides->run ? strides : NULL;
}

#endif
