#include "dispatch/nonblocking.h"

#include "call/reduction.h"
#include "dispatch/communicator.h"
#include "dispatch/report.h"
#include "dispatch/request.h"
#include "fallback/libnbc.h"

/*
 * A call must be created below when the program makes it, or never. So any call that a channel
 * might turn down is sent below from the start. So are calls of one int, with which Open MPI
 * creates communicators: they come from its progress loop, in another order on each rank.
 */
static mca_coll_gpu_reason_t why_always_below(const mca_coll_gpu_args_t *args)
{
    if (OMPI_COMM_IS_INTER(args->comm)) {
        return MCA_COLL_GPU_INTERCOMMUNICATOR;
    }
    if (args->bytes <= (MCA_COLL_GPU_NONBLOCKING == args->form ? sizeof(int) : 0)) {
        return MCA_COLL_GPU_ONE_WORD;
    }
    if (!mca_coll_gpu_suits_host(args)) {
        return MCA_COLL_GPU_UNSLICEABLE_TYPE;
    }
    if (mca_coll_gpu_needs_rank_order(args)) {
        return MCA_COLL_GPU_IN_RANK_ORDER;
    }
    /* The helper thread may not run the program's function. A rank that left MPI would thus keep
     * the other ranks' pools claimed. */
    const bool calls_program =
        mca_coll_gpu_is_reduction(args) && !ompi_op_is_intrinsic(args->op)
        && MCA_COLL_GPU_OP_NONE == mca_coll_gpu_reduction_of(args->op, args->receive.type).op;

    return calls_program ? MCA_COLL_GPU_USER_OP : MCA_COLL_GPU_NO_REASON;
}

/* The ranks learn at different times that an earlier nonblocking call has made the communicator
 * hot. One that knows takes a tag without using it, so that it stays in step with one that does not
 * know yet and creates this call in libnbc. */
static mca_coll_gpu_route_t choose_route(mca_coll_gpu_communicator_t *state,
                                         mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_channel_t *channel = &state->channel;
    const bool idle = mca_coll_gpu_channel_is_idle(channel);

    call->outcome.reason = mca_coll_gpu_skips_channel(state, call);
    if (MCA_COLL_GPU_NO_REASON != call->outcome.reason) {
        return (mca_coll_gpu_route_t){.way = MCA_COLL_GPU_ROUTE_BELOW};
    }
    if (channel->hot) {
        call->outcome.reason = mca_coll_gpu_channel_unusable(channel, &call->args);
        if (MCA_COLL_GPU_NO_REASON != call->outcome.reason) {
            return (mca_coll_gpu_route_t){.way = MCA_COLL_GPU_ROUTE_BELOW};
        }
        if (NULL != channel->internode && mca_coll_gpu_below_can_defer(&state->below)) {
            mca_coll_gpu_cooling_t *cooling = &channel->internode->cooling;

            call->may_cool = true;
            if (idle
                && mca_coll_gpu_has_cooled(cooling, &call->args, mca_coll_gpu_uses_device(call))) {
                call->outcome.reason = MCA_COLL_GPU_COOLED;
                return (mca_coll_gpu_route_t){.way = MCA_COLL_GPU_ROUTE_BELOW};
            }
            if (!mca_coll_gpu_stays_hot(cooling, call, idle)) {
                return (mca_coll_gpu_route_t){.way = MCA_COLL_GPU_ROUTE_UNDECIDED, channel};
            }
        }
        ompi_coll_base_nbc_reserve_tags(call->args.comm, 1);
        return (mca_coll_gpu_route_t){.way = MCA_COLL_GPU_ROUTE_CHANNEL, channel};
    }
    const bool asks =
        mca_coll_gpu_count_cold_call(state, call) && mca_coll_gpu_below_can_defer(&state->below);

    call->outcome.reason = MCA_COLL_GPU_COLD;
    if (asks && mca_coll_gpu_params.eager) {
        /* Every rank knows the answer already, so none starts this call below. */
        return (mca_coll_gpu_route_t){MCA_COLL_GPU_ROUTE_UNDECIDED, channel, .asks = true,
                                      .seen_device = true, .asks_first = true};
    }
    return (mca_coll_gpu_route_t){idle ? MCA_COLL_GPU_ROUTE_BELOW : MCA_COLL_GPU_ROUTE_UNDECIDED,
                                  asks || !idle ? channel : NULL, .asks = asks,
                                  .seen_device = state->seen_device};
}

int mca_coll_gpu_dispatch_request(mca_coll_base_module_t *module, const mca_coll_gpu_args_t *args,
                                  ompi_request_t **request)
{
    mca_coll_gpu_communicator_t *state = mca_coll_gpu_communicator_of(module);
    const mca_coll_gpu_reason_t reason = why_always_below(args);
    const bool persistent = MCA_COLL_GPU_PERSISTENT == args->form;
    int tag = state->tag;
    mca_coll_gpu_route_t route = {.way = persistent ? MCA_COLL_GPU_ROUTE_UNDECIDED
                                                    : MCA_COLL_GPU_ROUTE_BELOW};
    mca_coll_gpu_call_t call;

    if (MCA_COLL_GPU_NO_REASON == reason ? !persistent && mca_coll_gpu_takes_fast_path(state, args)
                                         : mca_coll_gpu_surely_on_host(args)) {
        return mca_coll_gpu_pass_host_call(&state->below, args, request);
    }
    mca_coll_gpu_describe(&call, args);
    call.schedule_tag = state->tag - 1;
    call.outcome.reason = reason;
    if (state->binding.keyed) {
        mca_coll_gpu_binding_apply(&state->binding, &call);
    }
    if (!persistent && !mca_coll_gpu_may_start(&call)) {
        return call.outcome.rc;
    }
    if (MCA_COLL_GPU_NO_REASON == reason && persistent) {
        tag = ompi_coll_base_nbc_reserve_tags(args->comm, 1);
        route.asks = route.asks_first = true;
        route.seen_device = mca_coll_gpu_uses_device(&call);
    } else if (MCA_COLL_GPU_NO_REASON == reason) {
        route = choose_route(state, &call);
    }
    if (NULL == route.channel && !route.asks && !mca_coll_gpu_uses_device(&call)) {
        return mca_coll_gpu_pass_host_call(&state->below, args, request);
    }
    return mca_coll_gpu_request_new(&call, &state->below, &state->binding, route, tag, request);
}
