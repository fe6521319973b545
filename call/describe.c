/* From MPI's arguments to buffers. Every collective is a gather or a reduction of them. */
#include "call/call.h"

#include "device/host_memory.h"

static bool is_root(const mca_coll_gpu_args_t *args)
{
    return args->root == (OMPI_COMM_IS_INTER(args->comm) ? MPI_ROOT : ompi_comm_rank(args->comm));
}

/* In an intercommunicator the root's group gives or gets nothing but through the root. */
static bool is_opposite(const mca_coll_gpu_args_t *args)
{
    return !OMPI_COMM_IS_INTER(args->comm) || args->root >= 0;
}

static void describe_gather(mca_coll_gpu_call_t *call, mca_coll_gpu_buffer_t *input,
                            mca_coll_gpu_buffer_t *output)
{
    const mca_coll_gpu_args_t *args = &call->args;

    mca_coll_gpu_buffer_of_blocks(output, args->receive, mca_coll_gpu_shares(args), args->count,
                                  args->counts, args->displacements, args->type);
    if (call->in_place) {
        mca_coll_gpu_buffer_block(input, output, ompi_comm_rank(args->comm));
    } else {
        mca_coll_gpu_buffer_of(input, args->send, args->send_count, args->send_type);
    }
}

/* A gather in place, in which only the root has a share. */
static void describe_broadcast(mca_coll_gpu_call_t *call, mca_coll_gpu_buffer_t *input,
                               mca_coll_gpu_buffer_t *output)
{
    const mca_coll_gpu_args_t *args = &call->args;

    mca_coll_gpu_buffer_of(input, args->receive, is_root(args) ? args->count : 0, args->type);
    mca_coll_gpu_buffer_of(output, args->receive,
                           is_root(args) || is_opposite(args) ? args->count : 0, args->type);
    output->read_only = is_root(args);
    if (!OMPI_COMM_IS_INTER(args->comm)) {
        output->blocks = ompi_comm_size(args->comm);
        output->only = args->root;
    }
}

static void describe_reduction(mca_coll_gpu_call_t *call, mca_coll_gpu_buffer_t *input,
                               mca_coll_gpu_buffer_t *output)
{
    const mca_coll_gpu_args_t *args = &call->args;
    const bool rooted = mca_coll_gpu_has_root(args);
    const size_t count = mca_coll_gpu_count_of(args, ompi_comm_rank(args->comm));

    mca_coll_gpu_buffer_of(input, call->in_place ? args->receive : args->send,
                           !rooted || is_opposite(args) ? mca_coll_gpu_whole_count(args) : 0,
                           args->type);
    mca_coll_gpu_buffer_of(output, args->receive, !rooted || is_root(args) ? count : 0, args->type);
}

static inline void locate_both(mca_coll_gpu_call_t *call, void (*locate)(mca_coll_gpu_buffer_t *))
{
    mca_coll_gpu_buffer_t *input = &call->buffers[MCA_COLL_GPU_INPUT];
    mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];

    locate(output);
    if (call->in_place && 0 != input->bytes && 0 != output->bytes) {
        input->memory = output->memory;
    } else {
        locate(input);
    }
}

void mca_coll_gpu_describe(mca_coll_gpu_call_t *call, const mca_coll_gpu_args_t *args)
{
    mca_coll_gpu_buffer_t *input = &call->buffers[MCA_COLL_GPU_INPUT];
    mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];

    call->args = *args;
    call->bytes = mca_coll_gpu_whole_bytes(args);
    call->in_place = MPI_IN_PLACE == args->send;
    call->exclusive = call->astray = false;
    call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_BELOW};
    if (NULL != args->op) {
        describe_reduction(call, input, output);
    } else if (mca_coll_gpu_has_root(args)) {
        describe_broadcast(call, input, output);
    } else {
        describe_gather(call, input, output);
    }
    locate_both(call, mca_coll_gpu_buffer_locate);
}

static void locate_device_buffer(mca_coll_gpu_buffer_t *buffer)
{
    const mca_coll_gpu_context_t context = buffer->memory.context;

    if (0 != context) {
        mca_coll_gpu_locate(buffer->first, &buffer->memory);
        if (!mca_coll_gpu_on_device(buffer)) {
            buffer->memory = (mca_coll_gpu_memory_t){.context = context, .unknown = true};
        }
    }
}

void mca_coll_gpu_locate_again(mca_coll_gpu_call_t *call)
{
    locate_both(call, locate_device_buffer);
}

mca_coll_gpu_range_t mca_coll_gpu_wanted_by(const mca_coll_gpu_call_t *call, int rank)
{
    const mca_coll_gpu_args_t *args = &call->args;
    const size_t extent = mca_coll_gpu_extent(args->type);

    if (!mca_coll_gpu_scatters(args)) {
        return (mca_coll_gpu_range_t){0, rank == args->root ? args->count * extent : 0};
    }
    return (mca_coll_gpu_range_t){mca_coll_gpu_count_before(args, rank) * extent,
                                  mca_coll_gpu_count_of(args, rank) * extent};
}

bool mca_coll_gpu_is_plain(const mca_coll_gpu_args_t *args)
{
    const char *input = mca_coll_gpu_address(args->receive, args->type->super.true_lb),
               *output = input;

    if (MPI_IN_PLACE != args->send) {
        input = mca_coll_gpu_address(
            args->send, (NULL != args->op ? args->type : args->send_type)->super.true_lb);
    }
    if (MCA_COLL_GPU_REDUCE_TO_ROOT == args->collective && !is_root(args)) {
        output = input;
    }
    return !mca_coll_gpu_params.report
           && (mca_coll_gpu_are_plain_host(input, output) || !mca_coll_gpu_runtime_started());
}
