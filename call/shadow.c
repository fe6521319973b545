#include "call/shadow.h"

#include "base/resume.h"
#include "call/earlier.h"
#include "device/pack.h"
#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PIECE = 1 << 20
};

/* Blocks can lie far apart, and the gaps must cost no memory. */
static bool is_sparse(size_t bytes)
{
    return bytes > (size_t) 64 << 20;
}

static char *reserve(size_t bytes)
{
    if (!is_sparse(bytes)) {
        return malloc(bytes);
    }
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return MAP_FAILED != memory ? memory : NULL;
}

static void give_up(const mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_tell_failure(call, mca_coll_gpu_cause());
    ompi_mpi_abort(call->args.comm, MPI_ERR_OTHER);
}

/* Returns how far the copy lies from the buffer. */
static ptrdiff_t cast(mca_coll_gpu_shadow_t *shadow, const mca_coll_gpu_call_t *call, int side)
{
    const mca_coll_gpu_buffer_t *buffer = &call->buffers[side];

    if (!mca_coll_gpu_on_device(buffer)) {
        return 0;
    }
    /* Elements stay aligned as they were, and an operation may touch the last one's padding. */
    const size_t lead = (uintptr_t) buffer->first % MCA_COLL_GPU_PACK;
    const size_t span = buffer->end - buffer->first;

    shadow->owned[side].bytes = lead + span + MCA_COLL_GPU_PACK;
    if (NULL == (shadow->owned[side].memory = reserve(shadow->owned[side].bytes))) {
        mca_coll_gpu_fail("no host memory for a copy of %zu bytes", span);
        give_up(call);
    }
    return (ptrdiff_t) ((uintptr_t) shadow->owned[side].memory + lead - (uintptr_t) buffer->first);
}

void mca_coll_gpu_shadow_cast(mca_coll_gpu_shadow_t *shadow, const mca_coll_gpu_call_t *call)
{
    ptrdiff_t distance[MCA_COLL_GPU_SIDES];

    shadow->args = call->args;
    shadow->at = shadow->side_at = 0;
    memset(shadow->owned, 0, sizeof(shadow->owned));
    if (call->in_place) {
        distance[0] = distance[1] =
            cast(shadow, call, NULL != call->args.op ? MCA_COLL_GPU_INPUT : MCA_COLL_GPU_OUTPUT);
    }
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        mca_coll_gpu_buffer_t *buffer = &shadow->buffers[side];

        distance[side] = call->in_place ? distance[side] : cast(shadow, call, side);
        *buffer = call->buffers[side];
        buffer->base = mca_coll_gpu_address(buffer->base, distance[side]);
        buffer->first = mca_coll_gpu_address(buffer->first, distance[side]);
        buffer->end = mca_coll_gpu_address(buffer->end, distance[side]);
        buffer->memory = (mca_coll_gpu_memory_t){0};
        buffer->read_only = false;
    }
    shadow->args.send = call->in_place ? MPI_IN_PLACE : shadow->buffers[MCA_COLL_GPU_INPUT].base;
    shadow->args.receive = shadow->buffers[MCA_COLL_GPU_OUTPUT].base;
}

static void move_piece(mca_coll_gpu_shadow_t *shadow, mca_coll_gpu_cursor_t *cursor,
                       mca_coll_gpu_direction_t direction)
{
    if (OMPI_SUCCESS == shadow->rc) {
        shadow->rc =
            mca_coll_gpu_pack_on_host(shadow->stream, cursor, shadow->piece,
                                      MIN(cursor->buffer->bytes - shadow->done, PIECE), direction);
    }
}

/* Copies the data between a device buffer and its shadow, either way. */
static bool mirror(mca_coll_gpu_shadow_t *shadow, const mca_coll_gpu_call_t *call,
                   const mca_coll_gpu_buffer_t *to, const mca_coll_gpu_buffer_t *from)
{
    const mca_coll_gpu_buffer_t *original = mca_coll_gpu_on_device(to) ? to : from;

    if (to->read_only || !mca_coll_gpu_on_device(original)) {
        return true;
    }
    RESUMABLE (shadow->at) {
        shadow->stream = mca_coll_gpu_stream_for(call, original);
        if (NULL == (shadow->piece = malloc(MIN(from->bytes, PIECE)))) {
            shadow->rc = mca_coll_gpu_fail("out of host memory");
        }
        AWAIT(mca_coll_gpu_is_idle(shadow->stream, &shadow->rc));
        mca_coll_gpu_cursor_open(&shadow->reader, from);
        mca_coll_gpu_cursor_open(&shadow->writer, to);
        for (shadow->done = 0; shadow->done < from->bytes && OMPI_SUCCESS == shadow->rc;
             shadow->done += PIECE) {
            move_piece(shadow, &shadow->reader, MCA_COLL_GPU_PACK_FROM_BUFFER);
            AWAIT(from != original || mca_coll_gpu_is_idle(shadow->stream, &shadow->rc));
            move_piece(shadow, &shadow->writer, MCA_COLL_GPU_UNPACK_TO_BUFFER);
            AWAIT(to != original || mca_coll_gpu_is_idle(shadow->stream, &shadow->rc));
        }
        mca_coll_gpu_cursor_close(&shadow->reader);
        mca_coll_gpu_cursor_close(&shadow->writer);
        free(shadow->piece);
    }
    return DONE;
}

static bool fill_side(mca_coll_gpu_shadow_t *shadow, const mca_coll_gpu_call_t *call, int side)
{
    return mirror(shadow, call, &shadow->buffers[side], &call->buffers[side]);
}

bool mca_coll_gpu_shadow_fill(mca_coll_gpu_shadow_t *shadow, const mca_coll_gpu_call_t *call)
{
    RESUMABLE (shadow->side_at) {
        shadow->rc = OMPI_SUCCESS;
        AWAIT(fill_side(shadow, call, MCA_COLL_GPU_INPUT));
        AWAIT(MCA_COLL_GPU_REDUCE_LOCAL != call->args.collective
              || fill_side(shadow, call, MCA_COLL_GPU_OUTPUT));
        if (OMPI_SUCCESS != shadow->rc) {
            give_up(call);
        }
    }
    return DONE;
}

bool mca_coll_gpu_shadow_deliver(mca_coll_gpu_shadow_t *shadow, mca_coll_gpu_call_t *call)
{
    if (!mirror(shadow, call, &call->buffers[MCA_COLL_GPU_OUTPUT],
                &shadow->buffers[MCA_COLL_GPU_OUTPUT])) {
        return false;
    }
    if (OMPI_SUCCESS != shadow->rc) {
        mca_coll_gpu_tell_failure(call, mca_coll_gpu_cause());
        call->outcome.rc = MPI_ERR_OTHER;
    }
    return true;
}

void mca_coll_gpu_shadow_drop(mca_coll_gpu_shadow_t *shadow)
{
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        if (NULL != shadow->owned[side].memory && is_sparse(shadow->owned[side].bytes)) {
            munmap(shadow->owned[side].memory, shadow->owned[side].bytes);
        } else {
            free(shadow->owned[side].memory);
        }
        shadow->owned[side].memory = NULL;
    }
}
