#include "call/below.h"

#include "device/transfer.h"
#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    PIECE = 1 << 20
};

int mca_coll_gpu_below_open(mca_coll_gpu_below_t *below, ompi_communicator_t *comm)
{
    const mca_coll_base_comm_coll_t *coll = comm->c_coll;

    if (NULL == coll->coll_allreduce || NULL == coll->coll_allgatherv) {
        return OMPI_ERR_NOT_FOUND;
    }
    *below = (mca_coll_gpu_below_t){coll->coll_allreduce,
                                    coll->coll_allgatherv,
                                    {coll->coll_allreduce_module, coll->coll_allgatherv_module},
                                    false};
    for (int i = 0; i < MCA_COLL_GPU_COLLECTIVES; ++i) {
        OBJ_RETAIN(below->modules[i]);
    }
    return OMPI_SUCCESS;
}

void mca_coll_gpu_below_close(mca_coll_gpu_below_t *below)
{
    for (int i = 0; i < MCA_COLL_GPU_COLLECTIVES; ++i) {
        if (NULL != below->modules[i]) {
            OBJ_RELEASE(below->modules[i]);
        }
    }
}

int mca_coll_gpu_below_ask(mca_coll_gpu_below_t *below, ompi_communicator_t *comm, bool *any)
{
    int mine = *any, all = 0;
    const int rc = mca_coll_gpu_below_allreduce(below, &mine, &all, 1, MPI_INT, MPI_MAX, comm);

    *any = 0 != all;
    return rc;
}

static int hand_down(mca_coll_gpu_below_t *below, const mca_coll_gpu_call_t *call,
                     const mca_coll_gpu_buffer_t *input, const mca_coll_gpu_buffer_t *output)
{
    const void *send = call->in_place ? MPI_IN_PLACE : input->base;
    mca_coll_base_module_t *module = below->modules[call->collective];

    below->busy = true;
    const int rc =
        MCA_COLL_GPU_ALLREDUCE == call->collective
            ? below->allreduce(send, output->base, (int) output->count, output->type, call->op,
                               call->comm, module)
            : below->allgatherv(send, (int) input->count, input->type, output->base, output->counts,
                                output->displacements, output->type, call->comm, module);
    below->busy = false;
    return rc;
}

/* A buffer's layout in host memory. */
typedef struct {
    mca_coll_gpu_buffer_t buffer;
    char *memory;
    size_t bytes;
} shadow_t;

/* Blocks can lie far apart, and the gaps must cost no memory. */
static bool is_sparse(size_t bytes)
{
    return bytes > (size_t) 64 << 20;
}

static char *reserve(size_t bytes)
{
    if (!is_sparse(bytes)) {
        return calloc(1, bytes);
    }
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return MAP_FAILED != memory ? memory : NULL;
}

static int cast_shadow(const mca_coll_gpu_buffer_t *buffer, shadow_t *shadow)
{
    shadow->buffer = *buffer;
    if (!mca_coll_gpu_on_device(buffer)) {
        return OMPI_SUCCESS;
    }
    /* Elements stay aligned as they were, and an operation may touch the last one's padding. */
    const size_t lead = (uintptr_t) buffer->first % MCA_COLL_GPU_PACK;
    const size_t span = buffer->end - buffer->first;

    shadow->bytes = lead + span + MCA_COLL_GPU_PACK;
    char *memory = reserve(shadow->bytes);
    if (NULL == memory) {
        return mca_coll_gpu_fail("no host memory for a copy of %zu bytes", span);
    }
    shadow->memory = memory;
    shadow->buffer.first = memory + lead;
    shadow->buffer.end = memory + lead + span;
    shadow->buffer.base = mca_coll_gpu_address(
        memory + lead, (ptrdiff_t) ((uintptr_t) buffer->base - (uintptr_t) buffer->first));
    shadow->buffer.memory = (mca_coll_gpu_memory_t){0};
    return OMPI_SUCCESS;
}

static void drop_shadow(shadow_t *shadow)
{
    if (NULL != shadow->memory && is_sparse(shadow->bytes)) {
        munmap(shadow->memory, shadow->bytes);
    } else {
        free(shadow->memory);
    }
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

    if (!mca_coll_gpu_on_device(to) && !mca_coll_gpu_on_device(from)) {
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

static int serve_shadowed(mca_coll_gpu_below_t *below, const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_buffer_t *input = &call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    shadow_t send = {0}, receive = {0};

    int rc = cast_shadow(output, &receive);
    if (OMPI_SUCCESS == rc && call->in_place) {
        mca_coll_gpu_buffer_block(&send.buffer, &receive.buffer, ompi_comm_rank(call->comm));
    } else if (OMPI_SUCCESS == rc) {
        rc = cast_shadow(input, &send);
    }
    /* The other ranks are below already, and cannot be told. If this one returned they would hang,
     * and if it joined them they would get a wrong result. */
    if (OMPI_SUCCESS != rc || OMPI_SUCCESS != mirror(&send.buffer, input)) {
        mca_coll_gpu_tell_failure(call, mca_coll_gpu_cause());
        ompi_mpi_abort(call->comm, MPI_ERR_OTHER);
    }
    rc = hand_down(below, call, &send.buffer, &receive.buffer);
    if (OMPI_SUCCESS == rc && OMPI_SUCCESS != mirror(output, &receive.buffer)) {
        mca_coll_gpu_tell_failure(call, mca_coll_gpu_cause());
        rc = MPI_ERR_OTHER;
    }
    drop_shadow(&send);
    drop_shadow(&receive);
    return rc;
}

int mca_coll_gpu_below_serve(mca_coll_gpu_below_t *below, const mca_coll_gpu_call_t *call)
{
    return 0 != mca_coll_gpu_call_context(call)
               ? serve_shadowed(below, call)
               : hand_down(below, call, &call->buffers[MCA_COLL_GPU_INPUT],
                           &call->buffers[MCA_COLL_GPU_OUTPUT]);
}
