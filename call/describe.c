#include "call/stage.h"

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
    call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_BELOW};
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

static mca_coll_gpu_reduction_t post_reduction(const mca_coll_gpu_call_t *call,
                                               mca_coll_gpu_post_t *post)
{
    ompi_datatype_t *type = call->buffers[MCA_COLL_GPU_OUTPUT].type;
    const mca_coll_gpu_reduction_t reduction = mca_coll_gpu_reduction_of(call->op, type);
    const bool predefined = ompi_op_is_intrinsic(call->op);

    post->op = handle_of(call->op->o_f_to_c_index, predefined);
    post->type = handle_of(type->d_f_to_c_index, ompi_datatype_is_predefined(type));

    /* Types that differ only in name, such as C's int and Fortran's INTEGER, may meet. */
    post->signature = (post->op ^ (predefined ? 0 : reduction.op)) | reduction.element << 8
                      | (uint32_t) type->super.size << 16;
    post->suits_host = opal_datatype_is_contiguous_memory_layout(&type->super, 2)
                       && type->super.size <= MCA_COLL_GPU_WINDOW;
    if (MCA_COLL_GPU_OP_NONE == reduction.op) {
        post->obstacle = predefined ? MCA_COLL_GPU_WIDE_TYPE : MCA_COLL_GPU_USER_OP;
    }
    return reduction;
}

static mca_coll_gpu_reduction_t post_gather(const mca_coll_gpu_call_t *call,
                                            mca_coll_gpu_post_t *post)
{
    const mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    uint64_t hash = 1;

    for (int rank = 0; rank < output->blocks; ++rank) {
        hash = hash_in(hash, mca_coll_gpu_block_bytes(output, rank));
    }
    post->signature = (uint32_t) (hash ^ hash >> 32);
    post->suits_host = true;
    if (call->buffers[MCA_COLL_GPU_INPUT].bytes
        != mca_coll_gpu_block_bytes(output, ompi_comm_rank(call->comm))) {
        post->obstacle = MCA_COLL_GPU_MISFIT;
    }
    return MCA_COLL_GPU_COPY;
}

mca_coll_gpu_reduction_t mca_coll_gpu_describe_post(const mca_coll_gpu_call_t *call,
                                                    mca_coll_gpu_post_t *post)
{
    *post = (mca_coll_gpu_post_t){.collective = call->collective,
                                  .forced = mca_coll_gpu_params.algorithm[call->collective],
                                  .bytes = mca_coll_gpu_call_bytes(call),
                                  .on_device = 0 != mca_coll_gpu_call_context(call)};
    const mca_coll_gpu_reduction_t reduction =
        NULL != call->op ? post_reduction(call, post) : post_gather(call, post);

    post->obstacle = MAX(post->obstacle, call->astray ? MCA_COLL_GPU_FAULT : 0);
    return reduction;
}

void mca_coll_gpu_describe_whole(const mca_coll_gpu_call_t *call, mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    mca_coll_gpu_task_t *task = &stage->task;

    stage->call = call;
    stage->is_whole = true;
    stage->buffers = call->buffers;
    task->reduction = mca_coll_gpu_describe_post(call, &stage->post);
    if (NULL != call->op) {
        task->pattern = MCA_COLL_GPU_REDUCE;
        task->bytes = output->count * mca_coll_gpu_extent(output->type);
        return;
    }
    task->pattern = MCA_COLL_GPU_GATHER;
    task->bytes = 0;
    for (int rank = 0; rank < output->blocks; ++rank) {
        const size_t bytes = mca_coll_gpu_block_bytes(output, rank);

        task->shares[rank] = (mca_coll_gpu_range_t){task->bytes, bytes};
        task->bytes += bytes;
        stage->places[rank] =
            0 == bytes ? 0 : mca_coll_gpu_block_first(output, rank) - output->first;
    }
    if (!output->dense || !call->buffers[MCA_COLL_GPU_INPUT].dense) {
        stage->post.obstacle = MAX(stage->post.obstacle, MCA_COLL_GPU_GAPS);
    }
}
