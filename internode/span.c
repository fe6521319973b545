#include "internode/span.h"

#include "call/ordering.h"
#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>

void mca_coll_gpu_note_failure(mca_coll_gpu_span_t *span, int rc)
{
    if (!mca_coll_gpu_has_failed(span)) {
        span->rc = mca_coll_gpu_node_save_cause(&span->intranode->setup.node, rc);
    }
}

void mca_coll_gpu_check_messages(mca_coll_gpu_span_t *span, const mca_coll_gpu_exchange_t *exchange)
{
    if (OMPI_SUCCESS != exchange->rc) {
        mca_coll_gpu_note_failure(
            span, mca_coll_gpu_fail("a message between nodes failed with error %d", exchange->rc));
    } else if (0 != exchange->missing) {
        mca_coll_gpu_note_failure(span, mca_coll_gpu_fail("another node has failed"));
    }
}

void mca_coll_gpu_abort_job(const mca_coll_gpu_span_t *span, const char *cause)
{
    mca_coll_gpu_show_failure(span->call, cause);
    ompi_mpi_abort(span->call->args.comm, MPI_ERR_OTHER);
}

void mca_coll_gpu_check_posted(const mca_coll_gpu_span_t *span,
                               const mca_coll_gpu_exchange_t *exchange)
{
    if (OMPI_SUCCESS != exchange->rc && !mca_coll_gpu_tolerates_faults()) {
        mca_coll_gpu_abort_job(span, "the PML has failed on a message between nodes");
    }
}

bool mca_coll_gpu_await_messages(mca_coll_gpu_span_t *span, mca_coll_gpu_exchange_t *exchange,
                                 int peer)
{
    const mca_coll_gpu_args_t *args = &span->call->args;

    if (mca_coll_gpu_exchanged(exchange)) {
        span->notice = (mca_coll_gpu_wait_notice_t){0};
        return true;
    }
    mca_coll_gpu_wait_notice(&span->notice, mca_coll_gpu_name_of(args), args->comm, &peer, 1);
    return false;
}

bool mca_coll_gpu_grow(mca_coll_gpu_span_t *span, mca_coll_gpu_scratch_t *scratch, size_t bytes)
{
    if (bytes > scratch->bytes) {
        char *larger = malloc(bytes);

        if (NULL == larger) {
            mca_coll_gpu_note_failure(span, mca_coll_gpu_fail("out of host memory"));
            return false;
        }
        free(scratch->base);
        *scratch = (mca_coll_gpu_scratch_t){larger, bytes};
    }
    return true;
}

size_t mca_coll_gpu_unit_of(const mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_args_t *args = &span->call->args;
    const size_t size = mca_coll_gpu_is_reduction(args) ? args->receive.type->super.size : 1;
    const size_t preferred =
        span->sizes.chunk_size >= 4096 ? MCA_COLL_GPU_SLOT_ALIGN : MCA_COLL_GPU_PACK;

    return 0 == preferred % size ? preferred : size;
}

mca_coll_gpu_parts_t mca_coll_gpu_blocks_as_parts(mca_coll_gpu_span_t *span,
                                                  const mca_coll_gpu_buffer_t *buffer)
{
    const int ranks = ompi_comm_size(span->call->args.comm);
    size_t *offsets = (size_t *) span->offsets.base;

    if (0 == buffer->counts) {
        return (mca_coll_gpu_parts_t){buffer->only >= 0 ? MCA_COLL_GPU_ONE_HAS_ALL
                                                        : MCA_COLL_GPU_EQUAL_PARTS,
                                      buffer->bytes, ranks, buffer->only, NULL};
    }
    bool equal = true;

    offsets[0] = 0;
    for (int rank = 0; rank < ranks; ++rank) {
        offsets[rank + 1] = offsets[rank] + mca_coll_gpu_block_bytes(buffer, rank);
        equal &= offsets[rank + 1] - offsets[rank] == offsets[1];
    }
    return (mca_coll_gpu_parts_t){equal ? MCA_COLL_GPU_EQUAL_PARTS : MCA_COLL_GPU_UNEVEN_PARTS,
                                  offsets[ranks], ranks, -1, offsets};
}

bool mca_coll_gpu_ready_to_pack(mca_coll_gpu_span_t *span)
{
    int rc = OMPI_SUCCESS;
    const bool ready = mca_coll_gpu_await_earlier_work(span->call, &rc);

    mca_coll_gpu_note_failure(span, rc);
    if (ready) {
        mca_coll_gpu_streams_for(span->call->buffers, span->streams);
    }
    return ready;
}

mca_coll_gpu_packer_t mca_coll_gpu_packer_for(const mca_coll_gpu_span_t *span, int side,
                                              const mca_coll_gpu_memory_t *memory)
{
    return (mca_coll_gpu_packer_t){.stream = span->streams[side],
                                   .direction = MCA_COLL_GPU_INPUT == side
                                                    ? MCA_COLL_GPU_PACK_FROM_BUFFER
                                                    : MCA_COLL_GPU_UNPACK_TO_BUFFER,
                                   .packed_memory = memory,
                                   .single = true,
                                   .in_turns = span->intranode->setup.by_rank.time_sliced};
}

void mca_coll_gpu_pack(mca_coll_gpu_span_t *span, int side, mca_coll_gpu_cursor_t *cursor,
                       char *packed, size_t bytes, const mca_coll_gpu_memory_t *memory)
{
    mca_coll_gpu_packer_t packer = mca_coll_gpu_packer_for(span, side, memory);

    if (0 != bytes && !mca_coll_gpu_has_failed(span)) {
        mca_coll_gpu_packer_add(&packer, cursor, packed, bytes);
        mca_coll_gpu_note_failure(span, mca_coll_gpu_packer_end(&packer));
    }
}

bool mca_coll_gpu_copies_done(mca_coll_gpu_span_t *span)
{
    int rc = OMPI_SUCCESS;
    const bool done = mca_coll_gpu_both_idle(span->streams, &rc);

    mca_coll_gpu_note_failure(span, rc);
    return done;
}
