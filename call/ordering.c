#include "call/ordering.h"

void mca_coll_gpu_mark_earlier_work(mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_context_t input = call->buffers[MCA_COLL_GPU_INPUT].memory.context;
    const mca_coll_gpu_context_t output = call->buffers[MCA_COLL_GPU_OUTPUT].memory.context;

    if (call->stream.bound) {
        /* A captured call that comes here is about to be refused. */
        const mca_coll_gpu_stream_t none = {0};

        call->marks[MCA_COLL_GPU_INPUT] = mca_coll_gpu_mark_stream(none);
        call->marks[MCA_COLL_GPU_OUTPUT] =
            mca_coll_gpu_mark_stream(call->stream.captured ? none : call->stream.on);
    } else {
        call->marks[MCA_COLL_GPU_INPUT] = mca_coll_gpu_mark_program(input != output ? input : 0);
        call->marks[MCA_COLL_GPU_OUTPUT] = mca_coll_gpu_mark_program(output);
    }
    call->marked = true;
}

bool mca_coll_gpu_await_earlier_work(mca_coll_gpu_call_t *call, int *rc)
{
    if (!call->marked) {
        mca_coll_gpu_mark_earlier_work(call);
    }
    return mca_coll_gpu_mark_passed(&call->marks[MCA_COLL_GPU_INPUT], NULL, rc)
           && mca_coll_gpu_mark_passed(&call->marks[MCA_COLL_GPU_OUTPUT], NULL, rc);
}

bool mca_coll_gpu_earlier_work_done(mca_coll_gpu_call_t *call)
{
    int rc = OMPI_SUCCESS;
    const bool done = mca_coll_gpu_await_earlier_work(call, &rc);

    call->gpu_failed |= OMPI_SUCCESS != rc;
    return done;
}

void mca_coll_gpu_streams_for(const mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES],
                              mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES])
{
    const mca_coll_gpu_context_t output = buffers[MCA_COLL_GPU_OUTPUT].memory.context;
    const mca_coll_gpu_stream_t first =
        mca_coll_gpu_side_stream(buffers[MCA_COLL_GPU_INPUT].memory.context);

    streams[MCA_COLL_GPU_INPUT] = first;
    streams[MCA_COLL_GPU_OUTPUT] =
        first.context == output ? first : mca_coll_gpu_side_stream(output);
}
