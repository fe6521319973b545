#include "fallback/host_copy.h"

#include "base/resume.h"
#include "call/ordering.h"
#include "device/pack.h"
#include "fallback/pinned_block.h"
#include "kernels/kernels.h"
#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>
#include <string.h>

enum {
    PIECE = 1 << 20,
    FEW_RUNS = 4,         /* this many copy calls cost no more than packing does */
    LONG_RUN = 32 * 1024, /* worth a copy call of its own */
    ALIGNMENT = 256,      /* within the pinned block */
};

/* A part of the pinned block, or NULL. A persistent request gets none, since it would keep the
 * block from all other calls for as long as it lives. */
static char *reserve_pinned(mca_coll_gpu_host_copy_t *copy, size_t bytes)
{
    if (MCA_COLL_GPU_PERSISTENT == copy->args.form
        || bytes > MCA_COLL_GPU_PINNED_BLOCK_BYTES - copy->block_used
        || (NULL == copy->block && NULL == (copy->block = mca_coll_gpu_pinned_block_acquire()))) {
        return NULL;
    }
    char *memory = copy->block + copy->block_used;

    copy->block_used += round_up(bytes, ALIGNMENT);
    return memory;
}

static bool is_in_block(const mca_coll_gpu_host_copy_t *copy, const mca_coll_gpu_buffer_t *buffer)
{
    return (uintptr_t) buffer->first - (uintptr_t) copy->block < copy->block_used;
}

static void abort_job(const mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_show_failure(call, mca_coll_gpu_cause());
    ompi_mpi_abort(call->args.comm, MPI_ERR_OTHER);
}

static bool may_have_padding(const mca_coll_gpu_buffer_t *buffer)
{
    return !ompi_datatype_is_predefined(buffer->type)
           || (size_t) mca_coll_gpu_extent(buffer->type) != buffer->type->super.size;
}

/* Returns how far the copy lies from the buffer. */
static ptrdiff_t allocate_side(mca_coll_gpu_host_copy_t *copy, const mca_coll_gpu_call_t *call,
                               int side)
{
    const mca_coll_gpu_buffer_t *buffer = &call->buffers[side];

    if (!mca_coll_gpu_on_device(buffer) || mca_coll_gpu_has_bad_buffer(call)) {
        return 0;
    }
    /* Elements stay aligned as they were, and an operation may touch the last one's padding. */
    const size_t lead = (uintptr_t) buffer->first % MCA_COLL_GPU_PACK;
    const size_t span = buffer->end - buffer->first;
    const bool has_gaps = !buffer->dense || span != buffer->bytes;
    const size_t bytes = lead + span + (may_have_padding(buffer) ? MCA_COLL_GPU_PACK : 0);
    char *memory = reserve_pinned(copy, bytes);

    if (NULL == memory) {
        copy->owned[side] = (mca_coll_gpu_pageable_t){
            bytes, side, has_gaps, .persistent = MCA_COLL_GPU_PERSISTENT == copy->args.form};
        memory = mca_coll_gpu_pageable_allocate(&copy->owned[side]);
    }
    if (NULL == memory) {
        mca_coll_gpu_fail("no host memory for a copy of %zu bytes", span);
        abort_job(call);
    }
    return (ptrdiff_t) ((uintptr_t) memory + lead - (uintptr_t) buffer->first);
}

void mca_coll_gpu_host_copy_allocate(mca_coll_gpu_host_copy_t *copy,
                                     const mca_coll_gpu_call_t *call)
{
    const bool in_place = mca_coll_gpu_in_place(&call->args);
    ptrdiff_t distance[MCA_COLL_GPU_SIDES];

    copy->args = call->args;
    copy->at = copy->side_at = 0;
    memset(copy->owned, 0, sizeof(copy->owned));
    copy->block = NULL;
    copy->block_used = 0;
    if (in_place) {
        const bool input_is_larger =
            call->buffers[MCA_COLL_GPU_INPUT].bytes > call->buffers[MCA_COLL_GPU_OUTPUT].bytes;

        distance[0] = distance[1] =
            allocate_side(copy, call, input_is_larger ? MCA_COLL_GPU_INPUT : MCA_COLL_GPU_OUTPUT);
    }
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        mca_coll_gpu_buffer_t *buffer = &copy->buffers[side];

        distance[side] = in_place ? distance[side] : allocate_side(copy, call, side);
        *buffer = call->buffers[side];
        buffer->base = mca_coll_gpu_address(buffer->base, distance[side]);
        buffer->first = mca_coll_gpu_address(buffer->first, distance[side]);
        buffer->end = mca_coll_gpu_address(buffer->end, distance[side]);
        buffer->memory = (mca_coll_gpu_memory_t){0};
        buffer->read_only = false;
    }
    copy->args.send.base = in_place ? MPI_IN_PLACE : copy->buffers[MCA_COLL_GPU_INPUT].base;
    copy->args.receive.base = copy->buffers[MCA_COLL_GPU_OUTPUT].base;
}

/* Whether the buffer's runs are so few, or so long, that each is worth a copy call. */
static bool goes_straight(const mca_coll_gpu_buffer_t *buffer)
{
    size_t allowed = MAX(FEW_RUNS, buffer->bytes / LONG_RUN), left = buffer->bytes;
    mca_coll_gpu_cursor_t cursor;
    char *at;

    if (!buffer->dense) {
        return false;
    }
    mca_coll_gpu_cursor_open(&cursor, buffer);
    for (; 0 != left && 0 != allowed; --allowed) {
        left -= mca_coll_gpu_cursor_take(&cursor, left, &at);
    }
    mca_coll_gpu_cursor_close(&cursor);
    return 0 == left;
}

/* Enqueues a copy for each run, between the device and the same run of the host copy. */
static void copy_straight(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_stream_t stream,
                          bool to_device)
{
    mca_coll_gpu_cursor_t *host = to_device ? &copy->reader : &copy->writer;
    mca_coll_gpu_cursor_t *device = to_device ? &copy->writer : &copy->reader;
    char *at = NULL;

    for (size_t run;
         OMPI_SUCCESS == copy->rc && 0 != (run = mca_coll_gpu_cursor_take(host, SIZE_MAX, &at));) {
        copy->rc = mca_coll_gpu_pack_on_host(stream, device, at, run,
                                             to_device ? MCA_COLL_GPU_UNPACK_TO_BUFFER
                                                       : MCA_COLL_GPU_PACK_FROM_BUFFER);
    }
}

static void move_piece(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_stream_t stream,
                       mca_coll_gpu_cursor_t *cursor, mca_coll_gpu_direction_t direction)
{
    if (OMPI_SUCCESS == copy->rc) {
        copy->rc = mca_coll_gpu_pack_on_host(
            stream, cursor, copy->piece, MIN(cursor->buffer->bytes - copy->done, PIECE), direction);
    }
}

/* Copies the data between a device buffer and its host copy, either way. The copy is complete when
 * the side's stream is idle. */
static bool copy_side(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call, int side,
                      bool to_device)
{
    const mca_coll_gpu_buffer_t *original = &call->buffers[side], *host = &copy->buffers[side];
    mca_coll_gpu_stream_t *stream = &copy->streams[side];

    if (!mca_coll_gpu_on_device(original) || (to_device && original->read_only)) {
        return true;
    }
    RESUMABLE (copy->at) {
        *stream = mca_coll_gpu_side_stream(original->memory.context);
        AWAIT(mca_coll_gpu_await_earlier_work(call, &copy->rc));
        mca_coll_gpu_cursor_open(&copy->reader, to_device ? host : original);
        mca_coll_gpu_cursor_open(&copy->writer, to_device ? original : host);
        if (goes_straight(original)) {
            if (is_in_block(copy, host)) {
                mca_coll_gpu_pinned_block_pin(stream->context);
            }
            copy_straight(copy, *stream, to_device);
        } else if (NULL == (copy->piece = malloc(MIN(host->bytes, PIECE)))) {
            copy->rc = mca_coll_gpu_fail("out of host memory");
        } else {
            for (copy->done = 0; copy->done < host->bytes && OMPI_SUCCESS == copy->rc;
                 copy->done += PIECE) {
                move_piece(copy, *stream, &copy->reader, MCA_COLL_GPU_PACK_FROM_BUFFER);
                AWAIT(to_device || mca_coll_gpu_is_idle(*stream, &copy->rc));
                move_piece(copy, *stream, &copy->writer, MCA_COLL_GPU_UNPACK_TO_BUFFER);
                AWAIT(!to_device || mca_coll_gpu_is_idle(*stream, &copy->rc));
            }
            free(copy->piece);
        }
        mca_coll_gpu_cursor_close(&copy->reader);
        mca_coll_gpu_cursor_close(&copy->writer);
    }
    return DONE;
}

bool mca_coll_gpu_host_copy_in(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call)
{
    RESUMABLE (copy->side_at) {
        copy->rc = OMPI_SUCCESS;
        memset(copy->streams, 0, sizeof(copy->streams));
        AWAIT(copy_side(copy, call, MCA_COLL_GPU_INPUT, false));
        AWAIT(!call->args.collective->reads_output
              || copy_side(copy, call, MCA_COLL_GPU_OUTPUT, false));
        AWAIT(mca_coll_gpu_both_idle(copy->streams, &copy->rc));
        if (OMPI_SUCCESS != copy->rc) {
            abort_job(call);
        }
    }
    return DONE;
}

bool mca_coll_gpu_host_copy_out(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call)
{
    RESUMABLE (copy->side_at) {
        copy->streams[MCA_COLL_GPU_OUTPUT] = (mca_coll_gpu_stream_t){0};
        AWAIT(copy_side(copy, call, MCA_COLL_GPU_OUTPUT, true));
        AWAIT(mca_coll_gpu_is_idle(copy->streams[MCA_COLL_GPU_OUTPUT], &copy->rc));
        if (OMPI_SUCCESS != copy->rc) {
            mca_coll_gpu_show_failure(call, mca_coll_gpu_cause());
            call->outcome.rc = MPI_ERR_OTHER;
        }
    }
    return DONE;
}

void mca_coll_gpu_host_copy_free(mca_coll_gpu_host_copy_t *copy)
{
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        mca_coll_gpu_pageable_free(&copy->owned[side]);
    }
    if (NULL != copy->block) {
        mca_coll_gpu_pinned_block_release();
        copy->block = NULL;
    }
}
