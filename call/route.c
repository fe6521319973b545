#include "call/route.h"

#include "base/profile.h"
#include "call/earlier.h"
#include "call/report.h"
#include "call/request.h"

enum {
    /* This tag and the next few belong to blocking collectives, which never overlap. */
    BLOCKING_TAG = MCA_COLL_BASE_TAG_ALLGATHER,
    LONG_CALL = 256 * 1024,
};

void mca_coll_gpu_route_open(mca_coll_gpu_route_t *route, ompi_communicator_t *comm)
{
    route->below.table = *comm->c_coll;
    route->tag = ompi_coll_base_nbc_reserve_tags(comm, MCA_COLL_GPU_TAGS);
}

/* Asking would make the root of a short broadcast wait, and the other ranks of a short Reduce. */
static bool counts(const mca_coll_gpu_args_t *args, size_t bytes)
{
    return 0 != bytes && (bytes >= LONG_CALL || !mca_coll_gpu_has_root(args));
}

/* Whether a cold communicator's ranks ask in its next call that counts: often at first, then seldom
 * enough to cost a host-only program next to nothing, and whenever the call is long. */
static bool asks_next(const mca_coll_gpu_route_t *route, size_t bytes)
{
    const unsigned number = route->calls + 1;

    return 0 == number % 64 || number <= 8 || 16 == number || 32 == number || bytes >= LONG_CALL;
}

/* Counts a call of a cold communicator, and returns whether the ranks ask in it. */
static bool count(mca_coll_gpu_route_t *route, const mca_coll_gpu_call_t *call)
{
    const bool asks = asks_next(route, call->bytes);

    route->seen_device |= 0 != mca_coll_gpu_call_context(call) || mca_coll_gpu_params.eager;
    route->calls += counts(&call->args, call->bytes);
    return counts(&call->args, call->bytes) && asks;
}

/* Whether a call can go below without being described. If so it has been counted. */
static inline bool bypasses(mca_coll_gpu_route_t *route, const mca_coll_gpu_args_t *args,
                            size_t bytes)
{
    if (!mca_coll_gpu_channel_is_clear(&route->channel) || route->channel.hot
        || (counts(args, bytes) && asks_next(route, bytes)) || !mca_coll_gpu_is_plain(args)) {
        return false;
    }
    route->calls += counts(args, bytes);
    return true;
}

/* The ranks do not ask by an Allreduce of the components below. In its first one coll/han creates
 * communicators, which can hang beside an MPI_Comm_idup. */
static int warm_up(mca_coll_gpu_route_t *route, const mca_coll_gpu_call_t *call)
{
    ompi_communicator_t *comm = call->args.comm;
    mca_coll_gpu_logical_or_t poll = {0};

    if (!count(route, call) && 1 != ompi_comm_size(comm)) {
        return OMPI_SUCCESS;
    }
    MCA_COLL_GPU_WAIT_UNTIL(
        mca_coll_gpu_logical_or(&poll, comm, BLOCKING_TAG, &route->seen_device));
    if (OMPI_SUCCESS == poll.exchange.rc && route->seen_device) {
        MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_channel_open(&route->channel, comm, BLOCKING_TAG));
    }
    return poll.exchange.rc;
}

static void offer_to_channel(mca_coll_gpu_route_t *route, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_channel_t *channel = &route->channel;

    MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_channel_is_clear(channel));
    if (!channel->hot) {
        call->outcome.rc = warm_up(route, call);
    }
    call->outcome.reason = mca_coll_gpu_channel_obstacle(channel);
    if (MCA_COLL_GPU_NO_REASON == call->outcome.reason) {
        mca_coll_gpu_channel_serve(channel, call, BLOCKING_TAG);
    }
}

int mca_coll_gpu_route_blocking(mca_coll_gpu_route_t *route, const mca_coll_gpu_args_t *args)
{
    mca_coll_gpu_call_t call;

    if (route->below.busy || bypasses(route, args, mca_coll_gpu_whole_bytes(args))) {
        return mca_coll_gpu_hand_down(&route->below, args, NULL);
    }
    mca_coll_gpu_profile_mark(MCA_COLL_GPU_OUTSIDE);
    mca_coll_gpu_describe(&call, args);
    mca_coll_gpu_begin_blocking(&call);
    if (OMPI_COMM_IS_INTER(args->comm)) {
        call.outcome.reason = MCA_COLL_GPU_INTERCOMMUNICATOR;
    } else if (0 != call.bytes) {
        offer_to_channel(route, &call);
    }
    if (OMPI_SUCCESS == call.outcome.rc && MCA_COLL_GPU_BELOW == call.outcome.algorithm) {
        mca_coll_gpu_below_serve(&route->below, &call);
    }
    mca_coll_gpu_report_count(&call);
    return call.outcome.rc;
}

/*
 * A request that a channel has taken cannot go below after all, so whatever might have to goes
 * there at once. So do the calls with which Open MPI creates communicators. They have one int, and
 * come from its progress loop, in another order on each rank.
 */
static mca_coll_gpu_reason_t kept_from_channels(const mca_coll_gpu_args_t *args, size_t bytes)
{
    if (OMPI_COMM_IS_INTER(args->comm)) {
        return MCA_COLL_GPU_INTERCOMMUNICATOR;
    }
    if (bytes <= (MCA_COLL_GPU_NONBLOCKING == args->form ? sizeof(int) : 0)) {
        return MCA_COLL_GPU_ONE_WORD;
    }
    if (!mca_coll_gpu_suits_host(args)) {
        return MCA_COLL_GPU_ODD_REDUCTION;
    }
    return NULL == args->op || ompi_op_is_commute(args->op) ? MCA_COLL_GPU_NO_REASON
                                                            : MCA_COLL_GPU_IN_RANK_ORDER;
}

/* Ranks learn the answer to a nonblocking call's question at different times. Whichever way a later
 * call goes on a rank, it takes one tag, as libnbc does. */
static mca_coll_gpu_passage_t choose_passage(mca_coll_gpu_route_t *route, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_channel_t *channel = &route->channel;
    const bool settled = mca_coll_gpu_channel_is_clear(channel);

    if (channel->hot) {
        call->outcome.reason = mca_coll_gpu_channel_obstacle(channel);
        if (MCA_COLL_GPU_NO_REASON != call->outcome.reason) {
            return (mca_coll_gpu_passage_t){.way = MCA_COLL_GPU_GOES_BELOW};
        }
        ompi_coll_base_nbc_reserve_tags(call->args.comm, 1);
        return (mca_coll_gpu_passage_t){.way = MCA_COLL_GPU_BY_CHANNEL, channel};
    }
    const bool asks = count(route, call) && mca_coll_gpu_below_can_defer(&route->below);

    call->outcome.reason = MCA_COLL_GPU_COLD;
    return (mca_coll_gpu_passage_t){settled ? MCA_COLL_GPU_GOES_BELOW : MCA_COLL_GPU_EITHER,
                                    asks || !settled ? channel : NULL, asks, route->seen_device};
}

int mca_coll_gpu_route_request(mca_coll_gpu_route_t *route, const mca_coll_gpu_args_t *args,
                               ompi_request_t **request)
{
    const size_t bytes = mca_coll_gpu_whole_bytes(args);
    const mca_coll_gpu_reason_t reason = kept_from_channels(args, bytes);
    const bool persistent = MCA_COLL_GPU_PERSISTENT == args->form;
    int tag = route->tag;
    mca_coll_gpu_passage_t passage = {.way = persistent ? MCA_COLL_GPU_EITHER
                                                        : MCA_COLL_GPU_GOES_BELOW};
    mca_coll_gpu_call_t call;

    if (MCA_COLL_GPU_NO_REASON == reason ? !persistent && bypasses(route, args, bytes)
                                         : mca_coll_gpu_is_plain(args)) {
        return mca_coll_gpu_hand_down(&route->below, args, request);
    }
    mca_coll_gpu_describe(&call, args);
    call.outcome.reason = reason;
    if (MCA_COLL_GPU_NO_REASON == reason && persistent) {
        tag = ompi_coll_base_nbc_reserve_tags(args->comm, MCA_COLL_GPU_TAGS);
        passage.asks = true;
        passage.seen_device = 0 != mca_coll_gpu_call_context(&call);
    } else if (MCA_COLL_GPU_NO_REASON == reason) {
        passage = choose_passage(route, &call);
    }
    if (NULL == passage.channel && !passage.asks && 0 == mca_coll_gpu_call_context(&call)) {
        call.outcome.rc = mca_coll_gpu_hand_down(&route->below, args, request);
        mca_coll_gpu_report_count(&call);
        return call.outcome.rc;
    }
    return mca_coll_gpu_request_new(&call, &route->below, passage, tag, request);
}
