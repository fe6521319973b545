#include "device/buffer.h"

#include "base/numbers.h"
#include "device/host_memory.h"

void mca_coll_gpu_buffer_measure(mca_coll_gpu_buffer_t *buffer)
{
    ptrdiff_t first = PTRDIFF_MAX, end = PTRDIFF_MIN;
    size_t bytes = 0;
    bool dense = true;

    /* With only one block that is not empty, the others need no look. */
    const bool one = 0 == buffer->counts && buffer->only >= 0;

    for (int i = one ? buffer->only : 0; i < (one ? buffer->only + 1 : buffer->blocks); ++i) {
        const size_t count = mca_coll_gpu_block_count(buffer, i);
        const opal_datatype_t *type =
            0 == count ? NULL : &mca_coll_gpu_block_type(buffer, i)->super;

        if (0 == count || 0 == type->size) {
            continue;
        }
        const ptrdiff_t head = mca_coll_gpu_block_offset(buffer, i);
        const ptrdiff_t tail = head + (ptrdiff_t) (count - 1) * (type->ub - type->lb);

        first = MIN(first, MIN(head, tail) + type->true_lb);
        end = MAX(end, MAX(head, tail) + type->true_ub);
        bytes += count * type->size;
        dense &= 0 != opal_datatype_is_contiguous_memory_layout(type, MIN(count, 2));
    }
    buffer->bytes = bytes;
    buffer->dense = dense;
    buffer->first = 0 == buffer->bytes ? NULL : mca_coll_gpu_address(buffer->base, first);
    buffer->end = 0 == buffer->bytes ? NULL : mca_coll_gpu_address(buffer->base, end);
}

void mca_coll_gpu_buffer_of(mca_coll_gpu_buffer_t *buffer, const void *base, size_t count,
                            ompi_datatype_t *type)
{
    *buffer =
        (mca_coll_gpu_buffer_t){.base = (char *) base, .type = type, .blocks = 1, .count = count};
    mca_coll_gpu_buffer_measure(buffer);
}

void mca_coll_gpu_buffer_block(mca_coll_gpu_buffer_t *block, const mca_coll_gpu_buffer_t *buffer,
                               int index)
{
    mca_coll_gpu_buffer_of(
        block, mca_coll_gpu_address(buffer->base, mca_coll_gpu_block_offset(buffer, index)),
        mca_coll_gpu_block_count(buffer, index), buffer->type);
}

void mca_coll_gpu_buffer_locate(mca_coll_gpu_buffer_t *buffer)
{
    if (0 != buffer->bytes && !mca_coll_gpu_are_plain_host(buffer->first, buffer->first)
        && mca_coll_gpu_runtime_started()) {
        mca_coll_gpu_locate(buffer->first, &buffer->memory);
    }
}

void mca_coll_gpu_cursor_open(mca_coll_gpu_cursor_t *cursor, const mca_coll_gpu_buffer_t *buffer)
{
    mca_coll_gpu_cursor_open_blocks(cursor, buffer, NULL, buffer->blocks);
}

void mca_coll_gpu_cursor_open_blocks(mca_coll_gpu_cursor_t *cursor,
                                     const mca_coll_gpu_buffer_t *buffer, const int *order,
                                     int blocks)
{
    cursor->buffer = buffer;
    cursor->order = order;
    cursor->blocks = blocks;
    cursor->next = 0;
    cursor->converting = false;
    cursor->run = cursor->run_count = 0;
}

void mca_coll_gpu_cursor_open_range(mca_coll_gpu_cursor_t *cursor,
                                    const mca_coll_gpu_buffer_t *buffer, int first, int blocks)
{
    mca_coll_gpu_cursor_open_blocks(cursor, buffer, NULL, first + blocks);
    cursor->next = first;
}

void mca_coll_gpu_cursor_close(mca_coll_gpu_cursor_t *cursor)
{
    if (cursor->converting) {
        OBJ_DESTRUCT(&cursor->convertor);
        cursor->converting = false;
    }
}

/* Runs are offsets from the block's start, so that Open MPI never sees a device address. */
static void open_block(mca_coll_gpu_cursor_t *cursor)
{
    const mca_coll_gpu_buffer_t *buffer = cursor->buffer;
    const int index = cursor->next++, block = NULL != cursor->order ? cursor->order[index] : index;
    const size_t count = mca_coll_gpu_block_count(buffer, block);

    if (0 == count) {
        return;
    }
    const opal_datatype_t *type = &mca_coll_gpu_block_type(buffer, block)->super;

    cursor->start = mca_coll_gpu_address(buffer->base, mca_coll_gpu_block_offset(buffer, block));
    if (buffer->dense || 0 == type->size) {
        cursor->runs[0] = (struct iovec){(void *) type->true_lb, count * type->size};
        cursor->run_count = 1;
        return;
    }
    OBJ_CONSTRUCT(&cursor->convertor, opal_convertor_t);
    opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, type, count, NULL, 0,
                                             &cursor->convertor);
    cursor->converting = true;
}

/* The current run, or NULL at the end. */
static struct iovec *current(mca_coll_gpu_cursor_t *cursor)
{
    for (;;) {
        for (; cursor->run < cursor->run_count; ++cursor->run) {
            if (0 != cursor->runs[cursor->run].iov_len) {
                return &cursor->runs[cursor->run];
            }
        }
        cursor->run = cursor->run_count = 0;
        if (cursor->converting) {
            size_t bytes;

            cursor->run_count = MCA_COLL_GPU_COUNT(cursor->runs);
            if (0
                != opal_convertor_raw(&cursor->convertor, cursor->runs, &cursor->run_count,
                                      &bytes)) {
                mca_coll_gpu_cursor_close(cursor);
            }
        } else if (cursor->next < cursor->blocks) {
            open_block(cursor);
        } else {
            return NULL;
        }
    }
}

size_t mca_coll_gpu_cursor_take(mca_coll_gpu_cursor_t *cursor, size_t most, char **at)
{
    size_t taken = 0;

    for (struct iovec *run; taken < most && NULL != (run = current(cursor));) {
        char *here = mca_coll_gpu_address(cursor->start, (ptrdiff_t) run->iov_base);
        const size_t bytes = MIN(run->iov_len, most - taken);

        if (0 == taken) {
            *at = here;
        } else if (here != *at + taken) {
            break;
        }
        run->iov_base = mca_coll_gpu_address(run->iov_base, (ptrdiff_t) bytes);
        run->iov_len -= bytes;
        taken += bytes;
    }
    return taken;
}
