#include "call/block_table.h"

#include "device/strides.h"

#include <string.h>

_Static_assert(MCA_COLL_GPU_TABLE_BLOCKS <= UINT8_MAX, "a table counts its blocks in bytes");

static const mca_coll_gpu_side_t *side_of(const mca_coll_gpu_args_t *args, int side)
{
    return MCA_COLL_GPU_INPUT == side ? &args->send : &args->receive;
}

#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7

const int *mca_coll_gpu_blocks_of_rank(const mca_coll_gpu_args_t *args, int side, int rank,
                                       int *count)
{
    static const int numbers[] = {EIGHT_FROM(0),  EIGHT_FROM(8),  EIGHT_FROM(16), EIGHT_FROM(24),
                                  EIGHT_FROM(32), EIGHT_FROM(40), EIGHT_FROM(48), EIGHT_FROM(56)};
    const mca_coll_gpu_neighbours_t *neighbours = side_of(args, side)->neighbours;

    _Static_assert(MCA_COLL_GPU_COUNT(numbers) == MCA_COLL_GPU_MAX_RANKS,
                   "every rank has a number");
    if (NULL != neighbours) {
        *count = neighbours->starts[rank + 1] - neighbours->starts[rank];
        return &neighbours->order[neighbours->starts[rank]];
    }
    /* In place, a rank's own block stays where it is. */
    *count = rank != ompi_comm_rank(args->comm)
             || (MPI_IN_PLACE != args->send.base && MPI_IN_PLACE != args->receive.base);
    return &numbers[rank];
}

static mca_coll_gpu_reason_t add_shared_strides(const mca_coll_gpu_buffer_t *buffer, int side,
                                                mca_coll_gpu_block_table_t *table)
{
    table->strides_count[side] = !buffer->dense;
    return buffer->dense || mca_coll_gpu_strides_of(buffer->type, &table->strides[side][0])
               ? MCA_COLL_GPU_NO_REASON
               : MCA_COLL_GPU_GAPS;
}

static mca_coll_gpu_reason_t add_block(const mca_coll_gpu_buffer_t *buffer, int block, int side,
                                       mca_coll_gpu_block_table_t *table)
{
    const int index = table->block_count[side];
    ompi_datatype_t *type = mca_coll_gpu_block_type(buffer, block);

    if (MCA_COLL_GPU_TABLE_BLOCKS == index) {
        return MCA_COLL_GPU_MANY_BLOCKS;
    }
    table->blocks[side][table->block_count[side]++] =
        (mca_coll_gpu_block_t){mca_coll_gpu_block_first(buffer, block) - buffer->first,
                               mca_coll_gpu_block_bytes(buffer, block)};
    if (buffer->dense || NULL == buffer->types) {
        return MCA_COLL_GPU_NO_REASON;
    }
    table->strides_count[side] = index + 1;
    table->strides[side][index] = (mca_coll_gpu_strides_t){0};
    return opal_datatype_is_contiguous_memory_layout(
               &type->super, MIN(mca_coll_gpu_block_count(buffer, block), 2))
                   || mca_coll_gpu_strides_of(type, &table->strides[side][index])
               ? MCA_COLL_GPU_NO_REASON
               : MCA_COLL_GPU_GAPS;
}

static mca_coll_gpu_reason_t add_side(const mca_coll_gpu_call_t *call, int ranks, int own, int side,
                                      mca_coll_gpu_block_table_t *table)
{
    const mca_coll_gpu_buffer_t *buffer = &call->buffers[side];
    mca_coll_gpu_reason_t worst =
        NULL == buffer->types ? add_shared_strides(buffer, side, table) : MCA_COLL_GPU_NO_REASON;

    table->starts[side][0] = 0;
    for (int rank = 0, count; rank < ranks; ++rank) {
        const int *blocks = mca_coll_gpu_blocks_of_rank(&call->args, side, rank, &count);
        size_t pair = 0;

        for (int i = 0, number = 0; i < count && 0 != buffer->bytes; ++i) {
            const size_t bytes = mca_coll_gpu_block_bytes(buffer, blocks[i]);

            if (0 != bytes) {
                const mca_coll_gpu_reason_t reason = add_block(buffer, blocks[i], side, table);

                table->balance += mca_coll_gpu_balance_of(side, own, rank, number++, bytes);
                table->longest_block = MAX(table->longest_block, bytes);
                worst = MAX(worst, reason);
                pair += bytes;
            }
        }
        table->starts[side][rank + 1] = table->block_count[side];
        table->pair_bytes[side][rank] = pair;
        table->bytes[side] += pair;
        table->longest_pair = MAX(table->longest_pair, pair);
    }
    return worst;
}

void mca_coll_gpu_tabulate(const mca_coll_gpu_call_t *call, int ranks, int rank,
                           mca_coll_gpu_block_table_t *table)
{
    if (NULL != call->table) {
        mca_coll_gpu_update_table(table, call->table, ranks);
        return;
    }
    memset(table, 0, offsetof(mca_coll_gpu_block_table_t, starts));
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        const mca_coll_gpu_reason_t reason =
            MCA_COLL_GPU_PATTERN_ALLTOALL == call->args.collective->pattern
                ? add_side(call, ranks, rank, side, table)
                : add_shared_strides(&call->buffers[side], side, table);

        table->reason = MAX(table->reason, reason);
    }
}

static void update(void *to, const void *from, size_t bytes)
{
    if (0 != memcmp(to, from, bytes)) {
        memcpy(to, from, bytes);
    }
}

void mca_coll_gpu_update_table(mca_coll_gpu_block_table_t *to,
                               const mca_coll_gpu_block_table_t *from, int ranks)
{
    update(to, from, offsetof(mca_coll_gpu_block_table_t, starts));
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        update(to->starts[side], from->starts[side], ranks + 1);
        update(to->blocks[side], from->blocks[side],
               from->block_count[side] * sizeof(**from->blocks));
        update(to->pair_bytes[side], from->pair_bytes[side], ranks * sizeof(**from->pair_bytes));
        update(to->strides[side], from->strides[side],
               from->strides_count[side] * sizeof(**from->strides));
    }
}
