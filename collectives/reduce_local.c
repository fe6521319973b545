/* MPI_Reduce_local. It involves no other rank, so it uses nothing that a collective might hold. */
#include "collectives/collectives.h"

#include "base/resume.h"
#include "call/ordering.h"
#include "call/reduction.h"
#include "device/local_copy.h"
#include "device/resident.h"
#include "dispatch/communicator.h"
#include "dispatch/report.h"

enum {
    THREADS = 64,
    MOST_BLOCKS = 1024,
};

static bool kernels_ready(mca_coll_gpu_context_t context)
{
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(context);
    const bool ready = mca_coll_gpu_kernels_ready();

    mca_coll_gpu_pop_context(guard);
    return ready;
}

static int run_kernel(mca_coll_gpu_call_t *call, mca_coll_gpu_reduction_t reduction)
{
    const size_t bytes = call->args.receive.count * reduction.extent;
    const mca_coll_gpu_stream_t stream = mca_coll_gpu_side_stream(mca_coll_gpu_call_context(call));
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(stream.context);
    char *output = call->buffers[MCA_COLL_GPU_OUTPUT].first;
    mca_coll_gpu_direct_args_t work = mca_coll_gpu_local_copy_args(&(mca_coll_gpu_local_copy_t){
        {{bytes, {call->buffers[MCA_COLL_GPU_INPUT].first, output}, {output}}}, reduction});
    const size_t blocks = MIN(divide_up(bytes, (size_t) THREADS * MCA_COLL_GPU_PACK), MOST_BLOCKS);

    int rc = guard.failed ? OMPI_ERROR : OMPI_SUCCESS;

    MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_await_earlier_work(call, &rc));
    if (OMPI_SUCCESS == rc) {
        rc =
            mca_coll_gpu_queue_kernel(stream, mca_coll_gpu_direct_kernel(), &work, blocks, THREADS);
    }
    MCA_COLL_GPU_WAIT_UNTIL(OMPI_SUCCESS != rc || mca_coll_gpu_is_idle(stream, &rc));
    mca_coll_gpu_pop_context(guard);
    if (OMPI_SUCCESS != rc) {
        mca_coll_gpu_show_failure(call, mca_coll_gpu_cause());
    }
    return OMPI_SUCCESS == rc ? rc : MPI_ERR_OTHER;
}

static int run(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args)
{
    mca_coll_gpu_call_t call;
    mca_coll_gpu_observation_t observation;

    mca_coll_gpu_describe(&call, args);
    mca_coll_gpu_report_begin(&call, &observation);
    mca_coll_gpu_begin_blocking(&call);

    const mca_coll_gpu_reduction_t reduction =
        mca_coll_gpu_reduction_of(args->op, args->receive.type);
    const mca_coll_gpu_memory_t *input = &call.buffers[MCA_COLL_GPU_INPUT].memory;
    const mca_coll_gpu_memory_t *output = &call.buffers[MCA_COLL_GPU_OUTPUT].memory;

    if (MCA_COLL_GPU_OP_NONE == reduction.op) {
        call.outcome.reason =
            ompi_op_is_intrinsic(args->op) ? MCA_COLL_GPU_WIDE_TYPE : MCA_COLL_GPU_USER_OP;
    } else if (0 == input->context || 0 == output->context || input->unknown || output->unknown) {
        call.outcome.reason = MCA_COLL_GPU_MIXED_MEMORY;
    } else if (input->context != output->context) {
        call.outcome.reason = MCA_COLL_GPU_OTHER_GPU;
    } else if (!kernels_ready(output->context)) {
        call.outcome.reason = MCA_COLL_GPU_BUSY;
    } else {
        call.outcome.algorithm = MCA_COLL_GPU_DIRECT;
    }
    if (MCA_COLL_GPU_DIRECT == call.outcome.algorithm && !mca_coll_gpu_has_bad_buffer(&call)) {
        mca_coll_gpu_observe_algorithm(&call, MCA_COLL_GPU_DIRECT);
        call.outcome.rc = run_kernel(&call, reduction);
    } else {
        mca_coll_gpu_below_serve(below, &call);
    }
    mca_coll_gpu_report_end(&call, false);
    return call.outcome.rc;
}

static int mca_coll_gpu_reduce_local(const void *send, void *receive, mca_coll_gpu_count_t count,
                                     ompi_datatype_t *type, ompi_op_t *op,
                                     mca_coll_base_module_t *module)
{
    mca_coll_gpu_below_t *below = &mca_coll_gpu_communicator_of(module)->below;
    const mca_coll_gpu_args_t args = {
        &mca_coll_gpu_reduce_local_descriptor,
        MCA_COLL_GPU_BLOCKING,
        .comm = MPI_COMM_SELF,
        .info = NULL,
        .root = 0,
        .op = mca_coll_gpu_op_for(op, type),
        .bytes = count * type->super.size,
        .send = mca_coll_gpu_side(send, count, type, true),
        .receive = mca_coll_gpu_side(receive, count, type, true),
    };

    return mca_coll_gpu_surely_on_host(&args) ? mca_coll_gpu_pass_host_call(below, &args, NULL)
                                              : run(below, &args);
}

static int call_below(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request)
{
    (void) request;
    return table->coll_reduce_local(args->send.base, args->receive.base,
                                    (mca_coll_gpu_count_t) args->receive.count, args->receive.type,
                                    args->op, table->coll_reduce_local_module);
}

mca_coll_gpu_collective_t mca_coll_gpu_reduce_local_descriptor = {
    .mpi_name = "MPI_Reduce_local",
    .entry_points = {MCA_COLL_GPU_ENTRY_POINT(reduce_local, mca_coll_gpu_reduce_local)},
    .pattern = MCA_COLL_GPU_PATTERN_ALLREDUCE,
    .is_local = true,
    .reads_output = true,
    .describe = mca_coll_gpu_describe_vectors,
    .call_below = call_below,
};
