#include "call/call.h"

#include "algorithms/host.h"
#include "call/reduction.h"

static void describe(mca_coll_gpu_call_t *call, mca_coll_gpu_collective_t collective,
                     const void *send, size_t count, ompi_datatype_t *type,
                     ompi_communicator_t *comm)
{
    mca_coll_gpu_buffer_t *input = &call->buffers[MCA_COLL_GPU_INPUT];
    mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    const bool started = mca_coll_gpu_runtime_started();

    call->collective = collective;
    call->comm = comm;
    call->in_place = MPI_IN_PLACE == send;
    call->rc = OMPI_SUCCESS;
    call->algorithm = MCA_COLL_GPU_BELOW;
    call->reason = MCA_COLL_GPU_NO_REASON;
    if (started) {
        mca_coll_gpu_buffer_locate(output);
    }
    if (call->in_place) {
        mca_coll_gpu_buffer_block(input, output, ompi_comm_rank(comm));
    } else {
        mca_coll_gpu_buffer_of(input, send, count, type);
        if (started) {
            mca_coll_gpu_buffer_locate(input);
        }
    }
}

void mca_coll_gpu_describe_allreduce(mca_coll_gpu_call_t *call, const void *send, void *receive,
                                     int count, ompi_datatype_t *type, ompi_op_t *op,
                                     ompi_communicator_t *comm)
{
    call->op = op;
    mca_coll_gpu_buffer_of(&call->buffers[MCA_COLL_GPU_OUTPUT], receive, count, type);
    describe(call, MCA_COLL_GPU_ALLREDUCE, send, count, type, comm);
}

void mca_coll_gpu_describe_allgatherv(mca_coll_gpu_call_t *call, const void *send, int send_count,
                                      ompi_datatype_t *send_type, void *receive, const int *counts,
                                      const int *displacements, ompi_datatype_t *type,
                                      ompi_communicator_t *comm)
{
    call->op = NULL;
    mca_coll_gpu_buffer_of_blocks(&call->buffers[MCA_COLL_GPU_OUTPUT], receive,
                                  OMPI_COMM_IS_INTER(comm) ? ompi_comm_remote_size(comm)
                                                           : ompi_comm_size(comm),
                                  counts, displacements, type);
    describe(call, MCA_COLL_GPU_ALLGATHERV, send, send_count, send_type, comm);
}

static uint8_t handle_of(int fortran_handle, bool predefined)
{
    return predefined && fortran_handle < UINT8_MAX ? fortran_handle : UINT8_MAX;
}

static void describe_reduction(const mca_coll_gpu_call_t *call, mca_coll_gpu_task_t *task,
                               mca_coll_gpu_post_t *post)
{
    const mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    ompi_datatype_t *type = output->type;
    const bool predefined = ompi_op_is_intrinsic(call->op);

    task->pattern = MCA_COLL_GPU_REDUCE;
    task->reduction = mca_coll_gpu_reduction_of(call->op, type);
    task->bytes = output->count * mca_coll_gpu_extent(type);
    post->op = handle_of(call->op->o_f_to_c_index, predefined);
    post->type = handle_of(type->d_f_to_c_index, ompi_datatype_is_predefined(type));

    /* Types that differ only in name, such as C's int and Fortran's INTEGER, may meet. */
    post->signature = post->op | task->reduction.element << 8 | (uint32_t) type->super.size << 16;
    post->suits_host = opal_datatype_is_contiguous_memory_layout(&type->super, 2)
                       && type->super.size <= MCA_COLL_GPU_WINDOW;
    if (MCA_COLL_GPU_OP_NONE == task->reduction.op) {
        post->obstacle = predefined ? MCA_COLL_GPU_WIDE_TYPE : MCA_COLL_GPU_USER_OP;
    }
}

static void describe_gather(const mca_coll_gpu_call_t *call, mca_coll_gpu_task_t *task,
                            mca_coll_gpu_post_t *post, ptrdiff_t *places)
{
    const mca_coll_gpu_buffer_t *input = &call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    const opal_datatype_t *type = &output->type->super;
    const ptrdiff_t origin =
        (ptrdiff_t) ((uintptr_t) output->base - (uintptr_t) output->first) + type->true_lb;
    uint64_t hash = 1;

    task->pattern = MCA_COLL_GPU_GATHER;
    task->reduction = MCA_COLL_GPU_COPY;
    task->bytes = 0;
    for (int rank = 0; rank < output->blocks; ++rank) {
        const size_t bytes = mca_coll_gpu_block_count(output, rank) * type->size;

        task->shares[rank] = (mca_coll_gpu_range_t){task->bytes, bytes};
        task->bytes += bytes;
        places[rank] = 0 == bytes ? 0 : origin + mca_coll_gpu_block_offset(output, rank);
        hash = hash_in(hash, bytes);
    }
    post->signature = (uint32_t) (hash ^ hash >> 32);
    post->suits_host = true;
    if (input->bytes != task->shares[ompi_comm_rank(call->comm)].bytes) {
        post->obstacle = MCA_COLL_GPU_MISFIT;
    } else if (!input->dense || !output->dense) {
        post->obstacle = MCA_COLL_GPU_GAPS;
    }
}

void mca_coll_gpu_describe_task(const mca_coll_gpu_call_t *call, mca_coll_gpu_task_t *task,
                                mca_coll_gpu_post_t *post, ptrdiff_t *places)
{
    const mca_coll_gpu_context_t context = mca_coll_gpu_call_context(call);

    *post = (mca_coll_gpu_post_t){.collective = call->collective,
                                  .bytes = mca_coll_gpu_call_bytes(call),
                                  .on_device = 0 != context};
    if (NULL != call->op) {
        describe_reduction(call, task, post);
    } else {
        describe_gather(call, task, post, places);
    }
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        const mca_coll_gpu_buffer_t *buffer = &call->buffers[side];

        if (0 != buffer->bytes && !mca_coll_gpu_on_device(buffer)) {
            post->obstacle = MAX(post->obstacle, MCA_COLL_GPU_MIXED_MEMORY);
        } else if (0 != buffer->bytes && context != buffer->memory.context) {
            post->obstacle = MAX(post->obstacle, MCA_COLL_GPU_OTHER_GPU);
        }
    }
}
