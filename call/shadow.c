#include "call/shadow.h"

#include "device/transfer.h"
#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>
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

    *shadow = (mca_coll_gpu_shadow_t){.args = call->args};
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

static int step(mca_coll_gpu_cursor_t *cursor, char *packed, size_t bytes,
                mca_coll_gpu_direction_t direction)
{
    int rc = mca_coll_gpu_transfer(cursor, packed, bytes, direction);

    MCA_COLL_GPU_COMPLETE(mca_coll_gpu_is_idle(cursor->buffer->memory.context, &rc));
    return rc;
}

/* Copies the data between a device buffer and its shadow, either way. */
static int mirror(const mca_coll_gpu_buffer_t *to, const mca_coll_gpu_buffer_t *from)
{
    mca_coll_gpu_cursor_t reader, writer;
    int rc = OMPI_SUCCESS;

    if (to->read_only || (!mca_coll_gpu_on_device(to) && !mca_coll_gpu_on_device(from))) {
        return rc;
    }
    char *packed = malloc(MIN(from->bytes, PIECE));
    if (NULL == packed) {
        return mca_coll_gpu_fail("out of host memory");
    }
    MCA_COLL_GPU_COMPLETE(mca_coll_gpu_is_idle(to->memory.context | from->memory.context, &rc));
    mca_coll_gpu_cursor_open(&reader, from);
    mca_coll_gpu_cursor_open(&writer, to);
    for (size_t at = 0; at < from->bytes && OMPI_SUCCESS == rc; at += PIECE) {
        const size_t bytes = MIN(from->bytes - at, PIECE);

        if (OMPI_SUCCESS == (rc = step(&reader, packed, bytes, MCA_COLL_GPU_PACK_OUT))) {
            rc = step(&writer, packed, bytes, MCA_COLL_GPU_UNPACK_IN);
        }
    }
    mca_coll_gpu_cursor_close(&reader);
    mca_coll_gpu_cursor_close(&writer);
    free(packed);
    return rc;
}

void mca_coll_gpu_shadow_fill(const mca_coll_gpu_shadow_t *shadow, const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    const bool reads_output = MCA_COLL_GPU_REDUCE_LOCAL == call->args.collective;

    if (OMPI_SUCCESS
            != mirror(&shadow->buffers[MCA_COLL_GPU_INPUT], &call->buffers[MCA_COLL_GPU_INPUT])
        || (reads_output
            && OMPI_SUCCESS != mirror(&shadow->buffers[MCA_COLL_GPU_OUTPUT], output))) {
        give_up(call);
    }
}

int mca_coll_gpu_shadow_deliver(const mca_coll_gpu_shadow_t *shadow,
                                const mca_coll_gpu_call_t *call)
{
    if (OMPI_SUCCESS
        != mirror(&call->buffers[MCA_COLL_GPU_OUTPUT], &shadow->buffers[MCA_COLL_GPU_OUTPUT])) {
        mca_coll_gpu_tell_failure(call, mca_coll_gpu_cause());
        return MPI_ERR_OTHER;
    }
    return OMPI_SUCCESS;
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
