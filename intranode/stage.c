#include "intranode/stage.h"

#include "algorithms/host.h"
#include "call/reduction.h"
#include "node/workspace.h"

static uint8_t handle_of(int fortran_handle, bool predefined)
{
    return predefined && fortran_handle < UINT8_MAX ? fortran_handle : UINT8_MAX;
}

static uint32_t hash_of_counts(const mca_coll_gpu_args_t *args)
{
    uint64_t hash = 1;

    for (int i = 0; args->collective->has_counts && i < args->receive.entries; ++i) {
        hash = hash_in(hash, MCA_COLL_GPU_COUNT_IN(args->receive.counts, i)
                                 * args->receive.type->super.size);
    }
    return (uint32_t) (hash ^ hash >> 32);
}

bool mca_coll_gpu_suits_host(const mca_coll_gpu_args_t *args)
{
    return !mca_coll_gpu_is_reduction(args)
           || (opal_datatype_is_contiguous_memory_layout(&args->receive.type->super, 2)
               && args->receive.type->super.size <= MCA_COLL_GPU_WINDOW);
}

static mca_coll_gpu_reduction_t post_reduction(const mca_coll_gpu_call_t *call,
                                               mca_coll_gpu_post_t *post)
{
    const mca_coll_gpu_args_t *args = &call->args;
    const mca_coll_gpu_reduction_t reduction =
        mca_coll_gpu_reduction_of(args->op, args->receive.type);
    const bool predefined = ompi_op_is_intrinsic(args->op);

    post->op = handle_of(args->op->o_f_to_c_index, predefined);
    post->type = handle_of(args->receive.type->d_f_to_c_index,
                           ompi_datatype_is_predefined(args->receive.type));

    /* Types that differ only in name, such as C's int and Fortran's INTEGER, may be mixed in one
     * call. */
    const uint64_t hash =
        hash_in(hash_in(hash_in(hash_in(post->signature, post->op), predefined ? 0 : reduction.op),
                        reduction.element),
                args->receive.type->super.size);

    post->signature = (uint32_t) (hash ^ hash >> 32);
    if (MCA_COLL_GPU_OP_NONE == reduction.op) {
        post->reason = predefined ? MCA_COLL_GPU_WIDE_TYPE : MCA_COLL_GPU_USER_OP;
    }
    return reduction;
}

/* Of an all-to-all. Only a root can be in place alone. Otherwise all ranks must be, or none. */
static bool swaps(const mca_coll_gpu_args_t *args)
{
    return mca_coll_gpu_in_place(args) && !args->collective->has_root;
}

static mca_coll_gpu_reduction_t post_copy(const mca_coll_gpu_call_t *call,
                                          mca_coll_gpu_post_t *post)
{
    if (MCA_COLL_GPU_PATTERN_ALLTOALL == call->args.collective->pattern) {
        post->signature = swaps(&call->args) ? MCA_COLL_GPU_SIGNATURE_SWAPS : 0;
    }
    if (MCA_COLL_GPU_PATTERN_ALLGATHER == call->args.collective->pattern
        && call->buffers[MCA_COLL_GPU_INPUT].bytes
               != mca_coll_gpu_block_bytes(&call->buffers[MCA_COLL_GPU_OUTPUT],
                                           ompi_comm_rank(call->args.comm))) {
        post->reason = MCA_COLL_GPU_MISMATCH;
    }
    return MCA_COLL_GPU_COPY;
}

/* A call that is on the host on all ranks goes to the component below. That would hide a failure,
 * and would make a call with no data wait for its stream. */
static bool counts_as_on_device(const mca_coll_gpu_call_t *call)
{
    return mca_coll_gpu_uses_device(call) || call->gpu_failed
           || (call->stream.enqueues && 0 != call->idle_context);
}

mca_coll_gpu_reduction_t mca_coll_gpu_describe_post(const mca_coll_gpu_call_t *call,
                                                    mca_coll_gpu_post_t *post)
{
    const mca_coll_gpu_args_t *args = &call->args;

    *post = (mca_coll_gpu_post_t){
        .bytes = args->bytes,
        .signature = hash_of_counts(args),
        .collective = args->collective->index,
        .forced = args->collective->params.algorithm,
        .root = args->root,
        .form = args->form,
        .workspaces = call->stream.enqueues ? MIN(mca_coll_gpu_workspaces_in_use(), 15) : 0,
        .flags = (counts_as_on_device(call) ? MCA_COLL_GPU_ON_DEVICE : 0)
                 | (mca_coll_gpu_suits_host(args) ? MCA_COLL_GPU_SUITS_HOST : 0)
                 | (call->exclusive ? MCA_COLL_GPU_EXCLUSIVE : 0)};
    const mca_coll_gpu_reduction_t reduction =
        mca_coll_gpu_is_reduction(args) ? post_reduction(call, post) : post_copy(call, post);

    post->reason = MAX(post->reason, call->gpu_failed ? MCA_COLL_GPU_FAULT : 0);
    post->reason =
        MAX(post->reason, mca_coll_gpu_has_bad_buffer(call) ? MCA_COLL_GPU_BAD_BUFFER : 0);
    return reduction;
}

static void whole_reduction(const mca_coll_gpu_call_t *call, mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_args_t *args = &call->args;
    const mca_coll_gpu_buffer_t *input = &call->buffers[MCA_COLL_GPU_INPUT];
    mca_coll_gpu_task_t *task = &stage->task;

    task->bytes = input->count * mca_coll_gpu_extent(args->receive.type);
    if (!mca_coll_gpu_in_parts(task->pattern)) {
        return;
    }
    for (int rank = 0; rank < ompi_comm_size(args->comm); ++rank) {
        task->output_ranges[rank] = mca_coll_gpu_part_for(call, rank);
    }
    const mca_coll_gpu_range_t ours = task->output_ranges[ompi_comm_rank(args->comm)];

    /* The copy from the scratch memory would overwrite the padding. */
    task->is_inclusive = args->collective->is_inclusive;
    const bool others_read_output =
        MCA_COLL_GPU_PATTERN_SCAN == task->pattern ? 0 != ompi_comm_rank(args->comm) : 0 != ours.at;
    const bool needs_scratch = mca_coll_gpu_in_place(args) && others_read_output && 0 != ours.bytes;

    mca_coll_gpu_set_flag(&stage->post, MCA_COLL_GPU_NEEDS_SCRATCH, needs_scratch);
    if (needs_scratch && !input->dense) {
        stage->post.reason = MAX(stage->post.reason, MCA_COLL_GPU_GAPS);
    }
}

static void tabulate(mca_coll_gpu_stage_t *stage, int ranks, int rank)
{
    mca_coll_gpu_tabulate(stage->call, ranks, rank, &stage->table);
    stage->post.reason = MAX(stage->post.reason, stage->table.reason);
    mca_coll_gpu_set_flag(&stage->post, MCA_COLL_GPU_STRIDED,
                          mca_coll_gpu_has_strides(&stage->table));
}

static void whole_gather(const mca_coll_gpu_call_t *call, mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    mca_coll_gpu_task_t *task = &stage->task;

    task->bytes = 0;
    for (int rank = 0; rank < output->blocks; ++rank) {
        const size_t bytes = mca_coll_gpu_block_bytes(output, rank);

        task->shares[rank] = (mca_coll_gpu_range_t){task->bytes, bytes};
        task->bytes += bytes;
        stage->share_offsets[rank] =
            0 == bytes ? 0 : mca_coll_gpu_block_first(output, rank) - output->first;
    }
    if (!output->dense || !call->buffers[MCA_COLL_GPU_INPUT].dense) {
        tabulate(stage, output->blocks, ompi_comm_rank(call->args.comm));
    }
}

static void describe_alltoall(mca_coll_gpu_stage_t *stage, int ranks, int rank)
{
    stage->task.swaps = swaps(&stage->call->args);
    tabulate(stage, ranks, rank);
}

void mca_coll_gpu_describe_local_blocks(mca_coll_gpu_call_t *call, int ranks, int rank,
                                        mca_coll_gpu_stage_t *stage)
{
    stage->call = call;
    stage->buffers = call->buffers;
    stage->task.pattern = MCA_COLL_GPU_PATTERN_ALLTOALL;
    describe_alltoall(stage, ranks, rank);
}

void mca_coll_gpu_describe_whole(mca_coll_gpu_call_t *call, mca_coll_gpu_stage_t *stage)
{
    stage->call = call;
    stage->is_whole = true;
    stage->buffers = call->buffers;
    stage->task.reduction = mca_coll_gpu_describe_post(call, &stage->post);
    stage->task.pattern = call->args.collective->pattern;
    stage->task.swaps = false;
    stage->task.workspace = NULL;
    if (mca_coll_gpu_is_reduction(&call->args)) {
        whole_reduction(call, stage);
    } else if (MCA_COLL_GPU_PATTERN_ALLGATHER == stage->task.pattern) {
        whole_gather(call, stage);
    } else {
        describe_alltoall(stage, ompi_comm_size(call->args.comm), ompi_comm_rank(call->args.comm));
    }
}
