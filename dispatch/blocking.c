#include "dispatch/blocking.h"

#include "base/profile.h"
#include "base/resume.h"
#include "call/ordering.h"
#include "dispatch/communicator.h"
#include "dispatch/progress.h"
#include "dispatch/report.h"
#include "dispatch/stream.h"

enum {
    /* This tag belongs to blocking collectives, which never overlap. */
    BLOCKING_TAG = MCA_COLL_BASE_TAG_ALLGATHER
};

static bool is_exclusive(void)
{
    return !opal_using_threads() && !mca_coll_gpu_any_request_active();
}

void mca_coll_gpu_begin_blocking(mca_coll_gpu_call_t *call)
{
    call->exclusive = is_exclusive() && !call->stream.bound;
    if (!call->exclusive && !call->stream.captured) {
        mca_coll_gpu_mark_earlier_work(call);
        MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_earlier_work_done(call));
    }
}

/* The ranks ask over the PML, and not by an Allreduce of the components below. In its first one
 * coll/han creates communicators, which can hang beside an MPI_Comm_idup. */
static int warm_up(mca_coll_gpu_communicator_t *state, const mca_coll_gpu_call_t *call)
{
    ompi_communicator_t *comm = call->args.comm;
    mca_coll_gpu_logical_or_t question = {0};

    if (!mca_coll_gpu_count_cold_call(state, call) && 1 != ompi_comm_size(comm)) {
        return OMPI_SUCCESS;
    }
    MCA_COLL_GPU_WAIT_UNTIL(
        mca_coll_gpu_logical_or(&question, comm, BLOCKING_TAG, &state->seen_device));
    if (OMPI_SUCCESS == question.exchange.rc && state->seen_device) {
        MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_channel_open(&state->channel, comm, BLOCKING_TAG));
    }
    return question.exchange.rc;
}

static void try_channel(mca_coll_gpu_communicator_t *state, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_channel_t *channel = &state->channel;

    call->outcome.reason = mca_coll_gpu_all_are_bound(&state->binding)
                               ? MCA_COLL_GPU_NO_REASON
                               : mca_coll_gpu_skips_channel(state, call);
    if (MCA_COLL_GPU_NO_REASON != call->outcome.reason) {
        return;
    }
    MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_channel_is_idle(channel));
    if (!channel->hot) {
        call->outcome.rc = warm_up(state, call);
    }
    call->outcome.reason = mca_coll_gpu_channel_unusable(channel, &call->args);
    if (MCA_COLL_GPU_NO_REASON == call->outcome.reason) {
        call->schedule_tag = state->tag - 1;
        mca_coll_gpu_channel_run(channel, call, state->tag);
    }
}

/* A rank whose stream is being captured cannot go to the component below. The others would wait for
 * it there, so they are told, and refuse the call too. */
static bool any_is_captured(const mca_coll_gpu_communicator_t *state, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_logical_or_t question = {0};
    bool any = call->stream.captured;

    MCA_COLL_GPU_WAIT_UNTIL(
        !mca_coll_gpu_all_are_bound(&state->binding) || OMPI_COMM_IS_INTER(call->args.comm)
        || mca_coll_gpu_logical_or(&question, call->args.comm, BLOCKING_TAG, &any));
    if (any && !call->stream.captured) {
        call->outcome.rc = MPI_ERR_OTHER;
    }
    return any;
}

static void serve(mca_coll_gpu_communicator_t *state, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_begin_blocking(call);
    if (OMPI_COMM_IS_INTER(call->args.comm)) {
        call->outcome.reason = MCA_COLL_GPU_INTERCOMMUNICATOR;
    } else if (0 != call->args.bytes) {
        try_channel(state, call);
    }
    if (OMPI_SUCCESS == call->outcome.rc && MCA_COLL_GPU_BELOW == call->outcome.algorithm
        && !(call->stream.bound && any_is_captured(state, call))) {
        mca_coll_gpu_below_serve(&state->below, call);
    }
}

/* For a rank that has given the info key. */
static int serve_bound(mca_coll_gpu_communicator_t *state, const mca_coll_gpu_args_t *args)
{
    mca_coll_gpu_call_t call;
    mca_coll_gpu_observation_t observation;
    char refusal[MCA_COLL_GPU_CAUSE_BYTES];

    mca_coll_gpu_describe(&call, args);
    mca_coll_gpu_report_begin(&call, &observation);
    mca_coll_gpu_binding_apply(&state->binding, &call);
    call.exclusive = is_exclusive();
    if (mca_coll_gpu_all_are_bound(&state->binding) && !OMPI_COMM_IS_INTER(args->comm)
        && mca_coll_gpu_try_stream(&state->channel, &call, BLOCKING_TAG)) {
        mca_coll_gpu_report_end(&call, true);
        return call.outcome.rc;
    }
    const mca_coll_gpu_reason_t reason =
        OMPI_COMM_IS_INTER(args->comm) ? MCA_COLL_GPU_INTERCOMMUNICATOR : call.outcome.reason;

    if (call.stream.captured && NULL == call.refusal) {
        snprintf(refusal, sizeof(refusal),
                 "it has to wait for its stream (%s), so a graph cannot capture it",
                 mca_coll_gpu_reason_text(reason));
        call.refusal = refusal;
    }
    serve(state, &call);
    mca_coll_gpu_enforce_refusal(&call);
    call.outcome.reason = MAX(call.outcome.reason, reason);
    mca_coll_gpu_report_end(&call, false);
    return call.outcome.rc;
}

int mca_coll_gpu_dispatch_blocking(mca_coll_base_module_t *module, const mca_coll_gpu_args_t *args)
{
    mca_coll_gpu_communicator_t *state = mca_coll_gpu_communicator_of(module);
    mca_coll_gpu_binding_t *binding = &state->binding;
    mca_coll_gpu_call_t call;
    mca_coll_gpu_observation_t observation;

    if (state->below.busy) {
        return mca_coll_gpu_call_below_nested(&state->below, args);
    }
    if (binding->unchecked && 0 != args->bytes) {
        const int rc = mca_coll_gpu_binding_check(binding, args->comm, BLOCKING_TAG);

        if (OMPI_SUCCESS != rc) {
            return rc;
        }
    }
    if (binding->keyed && (0 != args->bytes || OMPI_COMM_IS_INTER(args->comm))) {
        return serve_bound(state, args);
    }
    if (mca_coll_gpu_takes_fast_path(state, args)) {
        return mca_coll_gpu_pass_host_call(&state->below, args, NULL);
    }
    mca_coll_gpu_profile_mark(MCA_COLL_GPU_OUTSIDE);
    mca_coll_gpu_describe(&call, args);
    mca_coll_gpu_report_begin(&call, &observation);
    serve(state, &call);
    mca_coll_gpu_report_end(&call, false);
    return call.outcome.rc;
}
