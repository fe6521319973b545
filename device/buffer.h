/* A buffer as MPI describes it, where it lives, and a way through its bytes. */
#ifndef MCA_COLL_GPU_BUFFER_H
#define MCA_COLL_GPU_BUFFER_H

#include "base/compat.h"
#include "device/device.h"
#include "opal/datatype/opal_convertor.h"

#include <sys/uio.h>

/* Blocks of elements. Its packed form is the data of its blocks, in order. */
typedef struct {
    char *base;
    ompi_datatype_t *type;
    int blocks;
    mca_coll_gpu_displacements_t displacements;
    mca_coll_gpu_counts_t counts;  /* 0 if blocks of `count` lie end to end */
    ompi_datatype_t *const *types; /* NULL, or one for each block; `type` is then MPI_BYTE */
    const int *peers; /* NULL, or a rank for each block; one for MPI_PROC_NULL is empty */
    size_t count;
    int only;       /* the one block that is not empty, at `base`; or -1 */
    bool wide;      /* its displacements are */
    bool read_only; /* it holds the result already, and is not to be written */

    size_t bytes;      /* packed */
    char *first, *end; /* around all its data */
    bool dense;        /* no block has a gap */
    bool bad;          /* some of its data is not in that memory, so none may be touched */
    mca_coll_gpu_memory_t memory; /* of its first byte */
} mca_coll_gpu_buffer_t;

/* These describe host memory. */
void mca_coll_gpu_buffer_of(mca_coll_gpu_buffer_t *buffer, const void *base, size_t count,
                            ompi_datatype_t *type);

/* Fills in what follows from the fields down to `read_only`. */
void mca_coll_gpu_buffer_measure(mca_coll_gpu_buffer_t *buffer);

/* One block of a buffer. */
void mca_coll_gpu_buffer_block(mca_coll_gpu_buffer_t *block, const mca_coll_gpu_buffer_t *buffer,
                               int index);

/* Finds the buffer's memory from its first byte. */
void mca_coll_gpu_buffer_locate(mca_coll_gpu_buffer_t *buffer);

static inline bool mca_coll_gpu_on_device(const mca_coll_gpu_buffer_t *buffer)
{
    return 0 != buffer->memory.context;
}

/* Whether all of a device buffer lies in the allocation of its first byte. */
static inline bool mca_coll_gpu_is_within(const mca_coll_gpu_buffer_t *buffer)
{
    return (uintptr_t) buffer->end - (uintptr_t) buffer->memory.base <= buffer->memory.size;
}

static inline ptrdiff_t mca_coll_gpu_extent(const ompi_datatype_t *type)
{
    return type->super.ub - type->super.lb;
}

static inline size_t mca_coll_gpu_block_count(const mca_coll_gpu_buffer_t *buffer, int index)
{
    if (NULL != buffer->peers && MPI_PROC_NULL == buffer->peers[index]) {
        return 0;
    }
    if (0 != buffer->counts) {
        return MCA_COLL_GPU_COUNT_IN(buffer->counts, index);
    }
    return buffer->only < 0 || index == buffer->only ? buffer->count : 0;
}

/* From `base` to the block's element 0. */
static inline ptrdiff_t mca_coll_gpu_block_offset(const mca_coll_gpu_buffer_t *buffer, int index)
{
    const ptrdiff_t end_to_end = buffer->only < 0 ? index * (ptrdiff_t) buffer->count : 0;

    return (0 != buffer->counts
                ? mca_coll_gpu_displacement(buffer->displacements, buffer->wide, index)
                : end_to_end)
           * mca_coll_gpu_extent(buffer->type);
}

/* `base` may be MPI_BOTTOM, to which C does not allow adding. */
static inline char *mca_coll_gpu_address(const void *base, ptrdiff_t offset)
{
    return (char *) ((uintptr_t) base + offset);
}

/* That of an empty block may be invalid. */
static inline ompi_datatype_t *mca_coll_gpu_block_type(const mca_coll_gpu_buffer_t *buffer,
                                                       int index)
{
    return NULL != buffer->types ? buffer->types[index] : buffer->type;
}

static inline size_t mca_coll_gpu_block_bytes(const mca_coll_gpu_buffer_t *buffer, int index)
{
    const size_t count = mca_coll_gpu_block_count(buffer, index);

    return 0 == count ? 0 : count * mca_coll_gpu_block_type(buffer, index)->super.size;
}

/* Where the data of a block's element 0 begins. */
static inline char *mca_coll_gpu_block_first(const mca_coll_gpu_buffer_t *buffer, int index)
{
    return mca_coll_gpu_address(buffer->base,
                                mca_coll_gpu_block_offset(buffer, index)
                                    + mca_coll_gpu_block_type(buffer, index)->super.true_lb);
}

/* Goes once through a buffer's runs of adjacent bytes. */
typedef struct {
    const mca_coll_gpu_buffer_t *buffer;
    const int *order; /* of the blocks; NULL for all, as they are numbered */
    int blocks, next;
    char *start; /* of the open block */
    bool converting;
    opal_convertor_t convertor;
    struct iovec runs[32];
    uint32_t run, run_count;
} mca_coll_gpu_cursor_t;

void mca_coll_gpu_cursor_open(mca_coll_gpu_cursor_t *cursor, const mca_coll_gpu_buffer_t *buffer);
void mca_coll_gpu_cursor_open_blocks(mca_coll_gpu_cursor_t *cursor,
                                     const mca_coll_gpu_buffer_t *buffer, const int *order,
                                     int blocks);
void mca_coll_gpu_cursor_open_range(mca_coll_gpu_cursor_t *cursor,
                                    const mca_coll_gpu_buffer_t *buffer, int first, int blocks);
void mca_coll_gpu_cursor_close(mca_coll_gpu_cursor_t *cursor);

/* Takes the next run, or its first `most` bytes. Returns its length, which is 0 at the end. */
size_t mca_coll_gpu_cursor_take(mca_coll_gpu_cursor_t *cursor, size_t most, char **at);

#endif
