#include "call/call.h"

#include "device/bounds.h"
#include "device/host_memory.h"

static inline void locate_both(mca_coll_gpu_call_t *call, void (*locate)(mca_coll_gpu_buffer_t *))
{
    mca_coll_gpu_buffer_t *input = &call->buffers[MCA_COLL_GPU_INPUT];
    mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];

    locate(output);
    if (input->first == output->first) {
        input->memory = output->memory;
    } else {
        locate(input);
    }
    mca_coll_gpu_check_bounds(input);
    mca_coll_gpu_check_bounds(output);
    /* In place, both are one buffer. If the larger has turned out to be for the CPU, so is the
     * other. */
    if (mca_coll_gpu_in_place(&call->args) && 0 != input->bytes && 0 != output->bytes
        && !mca_coll_gpu_has_bad_buffer(call)
        && mca_coll_gpu_on_device(input) != mca_coll_gpu_on_device(output)) {
        input->memory = output->memory = (mca_coll_gpu_memory_t){0};
    }
}

void mca_coll_gpu_describe(mca_coll_gpu_call_t *call, const mca_coll_gpu_args_t *args)
{
    call->args = *args;
    call->exclusive = call->gpu_failed = call->marked = false;
    call->stream = (mca_coll_gpu_call_stream_t){0};
    call->may_cool = MCA_COLL_GPU_BLOCKING == args->form;
    call->refusal = NULL;
    call->table = NULL;
    call->observation = NULL;
    call->idle_context = 0;
    call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_BELOW};
    args->collective->describe(args, &call->buffers[MCA_COLL_GPU_INPUT],
                               &call->buffers[MCA_COLL_GPU_OUTPUT]);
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

size_t mca_coll_gpu_reported_bytes(const mca_coll_gpu_args_t *args)
{
    mca_coll_gpu_buffer_t input, output;

    if (!args->collective->size_unknown) {
        return args->bytes;
    }
    args->collective->describe(args, &input, &output);
    return MAX(input.bytes, output.bytes);
}

mca_coll_gpu_range_t mca_coll_gpu_part_for(const mca_coll_gpu_call_t *call, int rank)
{
    const mca_coll_gpu_range_t elements = call->args.collective->part_for(&call->args, rank);
    const size_t extent = mca_coll_gpu_extent(call->args.receive.type);

    return (mca_coll_gpu_range_t){elements.at * extent, elements.bytes * extent};
}

static const char *first_byte_of(const mca_coll_gpu_side_t *side)
{
    return mca_coll_gpu_address(side->base, side->type->super.true_lb);
}

/* An element with gaps may begin on the host and go on in device memory. */
static bool is_compact(const mca_coll_gpu_side_t *side)
{
    return NULL == side->types
           && 0
                  != (side->type->super.flags
                      & (OPAL_DATATYPE_FLAG_CONTIGUOUS | OMPI_DATATYPE_FLAG_PREDEFINED));
}

bool mca_coll_gpu_surely_on_host(const mca_coll_gpu_args_t *args)
{
    const mca_coll_gpu_side_t *one = args->send.significant ? &args->send : &args->receive;
    const mca_coll_gpu_side_t *other = args->receive.significant ? &args->receive : one;

    return !one->significant
           || (is_compact(one) && is_compact(other)
               && mca_coll_gpu_are_plain_host(first_byte_of(one), first_byte_of(other)))
           || !mca_coll_gpu_runtime_started();
}

int mca_coll_gpu_report_bad_buffer(const mca_coll_gpu_call_t *call)
{
    const bool sends = call->buffers[MCA_COLL_GPU_INPUT].bad && !mca_coll_gpu_in_place(&call->args);
    const mca_coll_gpu_buffer_t *buffer =
        &call->buffers[call->buffers[MCA_COLL_GPU_INPUT].bad ? MCA_COLL_GPU_INPUT
                                                             : MCA_COLL_GPU_OUTPUT];

    mca_coll_gpu_help("bad buffer", mca_coll_gpu_name_of(&call->args),
                      ompi_comm_rank(call->args.comm), ompi_process_info.nodename,
                      sends ? "send" : "receive", buffer->bytes, (void *) buffer->first,
                      (void *) buffer->end);
    return MPI_ERR_BUFFER;
}
