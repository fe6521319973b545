#include "fallback/host_copy.h"

#include "base/resume.h"
#include "call/ordering.h"
#include "device/pack.h"
#include "kernels/kernels.h"
#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PIECE = 1 << 20
};

/* A copy has the layout of its buffer, whose blocks can lie far apart. The gaps must cost no
 * memory. */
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

static void abort_job(const mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_show_failure(call, mca_coll_gpu_cause());
    ompi_mpi_abort(call->args.comm, MPI_ERR_OTHER);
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

    copy->owned[side].bytes = lead + span + MCA_COLL_GPU_PACK;
    if (NULL == (copy->owned[side].memory = reserve(copy->owned[side].bytes))) {
        mca_coll_gpu_fail("no host memory for a copy of %zu bytes", span);
        abort_job(call);
    }
    return (ptrdiff_t) ((uintptr_t) copy->owned[side].memory + lead - (uintptr_t) buffer->first);
}

void mca_coll_gpu_host_copy_allocate(mca_coll_gpu_host_copy_t *copy,
                                     const mca_coll_gpu_call_t *call)
{
    const bool in_place = mca_coll_gpu_in_place(&call->args);
    ptrdiff_t distance[MCA_COLL_GPU_SIDES];

    copy->args = call->args;
    copy->at = copy->side_at = 0;
    memset(copy->owned, 0, sizeof(copy->owned));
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

static void move_piece(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_cursor_t *cursor,
                       mca_coll_gpu_direction_t direction)
{
    if (OMPI_SUCCESS == copy->rc) {
        copy->rc =
            mca_coll_gpu_pack_on_host(copy->stream, cursor, copy->piece,
                                      MIN(cursor->buffer->bytes - copy->done, PIECE), direction);
    }
}

/* Copies the data between a device buffer and its host copy, either way. */
static bool copy_side(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call,
                      const mca_coll_gpu_buffer_t *to, const mca_coll_gpu_buffer_t *from)
{
    const mca_coll_gpu_buffer_t *original = mca_coll_gpu_on_device(to) ? to : from;

    if (to->read_only || !mca_coll_gpu_on_device(original)) {
        return true;
    }
    RESUMABLE (copy->at) {
        copy->stream = mca_coll_gpu_side_stream(original->memory.context);
        if (NULL == (copy->piece = malloc(MIN(from->bytes, PIECE)))) {
            copy->rc = mca_coll_gpu_fail("out of host memory");
        }
        AWAIT(mca_coll_gpu_await_earlier_work(call, &copy->rc));
        mca_coll_gpu_cursor_open(&copy->reader, from);
        mca_coll_gpu_cursor_open(&copy->writer, to);
        for (copy->done = 0; copy->done < from->bytes && OMPI_SUCCESS == copy->rc;
             copy->done += PIECE) {
            move_piece(copy, &copy->reader, MCA_COLL_GPU_PACK_FROM_BUFFER);
            AWAIT(from != original || mca_coll_gpu_is_idle(copy->stream, &copy->rc));
            move_piece(copy, &copy->writer, MCA_COLL_GPU_UNPACK_TO_BUFFER);
            AWAIT(to != original || mca_coll_gpu_is_idle(copy->stream, &copy->rc));
        }
        mca_coll_gpu_cursor_close(&copy->reader);
        mca_coll_gpu_cursor_close(&copy->writer);
        free(copy->piece);
    }
    return DONE;
}

static bool copy_side_in(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call, int side)
{
    return copy_side(copy, call, &copy->buffers[side], &call->buffers[side]);
}

bool mca_coll_gpu_host_copy_in(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call)
{
    RESUMABLE (copy->side_at) {
        copy->rc = OMPI_SUCCESS;
        AWAIT(copy_side_in(copy, call, MCA_COLL_GPU_INPUT));
        AWAIT(!call->args.collective->reads_output
              || copy_side_in(copy, call, MCA_COLL_GPU_OUTPUT));
        if (OMPI_SUCCESS != copy->rc) {
            abort_job(call);
        }
    }
    return DONE;
}

bool mca_coll_gpu_host_copy_out(mca_coll_gpu_host_copy_t *copy, mca_coll_gpu_call_t *call)
{
    if (!copy_side(copy, call, &call->buffers[MCA_COLL_GPU_OUTPUT],
                   &copy->buffers[MCA_COLL_GPU_OUTPUT])) {
        return false;
    }
    if (OMPI_SUCCESS != copy->rc) {
        mca_coll_gpu_show_failure(call, mca_coll_gpu_cause());
        call->outcome.rc = MPI_ERR_OTHER;
    }
    return true;
}

void mca_coll_gpu_host_copy_free(mca_coll_gpu_host_copy_t *copy)
{
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        if (NULL != copy->owned[side].memory && is_sparse(copy->owned[side].bytes)) {
            munmap(copy->owned[side].memory, copy->owned[side].bytes);
        } else {
            free(copy->owned[side].memory);
        }
        copy->owned[side].memory = NULL;
    }
}
