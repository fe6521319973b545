#include "call/reduce_local.h"

#include "call/earlier.h"
#include "call/reduction.h"
#include "call/report.h"
#include "device/local_copy.h"

enum {
    THREADS = 64,
    MOST_BLOCKS = 1024,
};

static int run_kernel(const mca_coll_gpu_call_t *call, mca_coll_gpu_reduction_t reduction)
{
    const mca_coll_gpu_args_t *args = &call->args;
    const size_t bytes = (size_t) args->count * reduction.extent;
    const mca_coll_gpu_stream_t stream =
        mca_coll_gpu_stream_for(call, &call->buffers[MCA_COLL_GPU_OUTPUT]);
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(stream.context);
    char *output = call->buffers[MCA_COLL_GPU_OUTPUT].first;
    mca_coll_gpu_direct_args_t work = mca_coll_gpu_local_copy_args(&(mca_coll_gpu_local_copy_t){
        {call->buffers[MCA_COLL_GPU_INPUT].first, output}, {output}, {{0, bytes}}, reduction});
    const size_t blocks = MIN(divide_up(bytes, (size_t) THREADS * MCA_COLL_GPU_PACK), MOST_BLOCKS);

    int rc = guard.failed ? OMPI_ERROR
                          : mca_coll_gpu_queue_kernel(stream, mca_coll_gpu_direct_kernel(), &work,
                                                      blocks, THREADS);
    MCA_COLL_GPU_WAIT_UNTIL(OMPI_SUCCESS != rc || mca_coll_gpu_is_idle(stream, &rc));
    mca_coll_gpu_pop_context(guard);
    if (OMPI_SUCCESS != rc) {
        mca_coll_gpu_tell_failure(call, mca_coll_gpu_cause());
    }
    return OMPI_SUCCESS == rc ? rc : MPI_ERR_OTHER;
}

int mca_coll_gpu_reduce_local(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args)
{
    mca_coll_gpu_call_t call;

    if (mca_coll_gpu_is_plain(args)) {
        return mca_coll_gpu_hand_down(below, args, NULL);
    }
    mca_coll_gpu_describe(&call, args);
    mca_coll_gpu_begin_blocking(&call);

    const mca_coll_gpu_reduction_t reduction = mca_coll_gpu_reduction_of(args->op, args->type);
    const mca_coll_gpu_memory_t *input = &call.buffers[MCA_COLL_GPU_INPUT].memory;
    const mca_coll_gpu_memory_t *output = &call.buffers[MCA_COLL_GPU_OUTPUT].memory;

    if (MCA_COLL_GPU_OP_NONE == reduction.op) {
        call.outcome.reason =
            ompi_op_is_intrinsic(args->op) ? MCA_COLL_GPU_WIDE_TYPE : MCA_COLL_GPU_USER_OP;
    } else if (0 == input->context || 0 == output->context || input->unknown || output->unknown) {
        call.outcome.reason = MCA_COLL_GPU_MIXED_MEMORY;
    } else if (input->context != output->context) {
        call.outcome.reason = MCA_COLL_GPU_OTHER_GPU;
    } else {
        call.outcome.algorithm = MCA_COLL_GPU_DIRECT;
    }
    if (MCA_COLL_GPU_DIRECT == call.outcome.algorithm) {
        call.outcome.rc = run_kernel(&call, reduction);
    } else {
        mca_coll_gpu_below_serve(below, &call);
    }
    mca_coll_gpu_report_count(&call);
    return call.outcome.rc;
}
