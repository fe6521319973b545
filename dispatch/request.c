#include "dispatch/request.h"

#include "base/resume.h"
#include "call/ordering.h"
#include "dispatch/helper.h"
#include "dispatch/progress.h"
#include "dispatch/report.h"
#include "fallback/host_copy.h"
#include "fallback/libnbc.h"

enum {
    /* The start of a long request goes on for a moment, in case the other ranks start too. Its
     * kernel then runs while the program works, without waiting for the helper thread to wake. */
    LINGER_BYTES_A_MICROSECOND = 1 << 20,
    LONGEST_LINGER = 50, /* microseconds */
};

typedef struct {
    ompi_coll_base_nbc_request_t super;
    mca_coll_gpu_active_t active;
    mca_coll_gpu_call_t call;
    mca_coll_gpu_arrays_t arrays[MCA_COLL_GPU_SIDES];
    mca_coll_gpu_block_table_t *table; /* for the call's, or NULL until one is needed */
    mca_coll_gpu_binding_t *binding;
    mca_coll_gpu_route_t route;
    mca_coll_gpu_channel_t own_channel; /* of a persistent request; it holds the request's plan */
    int tag;

    ompi_request_t *below; /* NULL if the channel is sure to serve */
    bool deferred;         /* `below` is persistent, and is started in a step */
    mca_coll_gpu_host_copy_t host_copy;

    /* The start under way. */
    mca_coll_gpu_observation_t observation;
    double lingers_until; /* or 0 */
    mca_coll_gpu_logical_or_t question;
    bool chosen, by_channel;
    int at, ask_at;
} mca_coll_gpu_request_t;

static mca_coll_gpu_request_t *request_of(mca_coll_gpu_active_t *active)
{
    return (mca_coll_gpu_request_t *) ((char *) active - offsetof(mca_coll_gpu_request_t, active));
}

static bool step(mca_coll_gpu_active_t *active);

/* Not an opal_free_list_t, whose inline code needs the compiler flags that Open MPI was built with.
 */
static opal_list_t free_list;
static opal_mutex_t free_list_lock = OPAL_MUTEX_STATIC_INIT;

static bool started_below(const mca_coll_gpu_request_t *request)
{
    return NULL != request->below && !request->deferred;
}

/* Whether its next steps are those of an open channel, which need nothing of Open MPI. */
static bool suits_helper(const mca_coll_gpu_request_t *request)
{
    const mca_coll_gpu_route_t *route = &request->route;

    return request->chosen
               ? request->by_channel
               : NULL != route->channel && MCA_COLL_GPU_ROUTE_BELOW != route->way
                     && MCA_COLL_GPU_NO_REASON
                            == mca_coll_gpu_channel_unusable(route->channel, &request->call.args);
}

static bool lingers(mca_coll_gpu_active_t *active)
{
    mca_coll_gpu_request_t *request = request_of(active);
    const mca_coll_gpu_channel_t *channel = request->route.channel;
    const size_t length = MAX(request->call.buffers[MCA_COLL_GPU_INPUT].bytes,
                              request->call.buffers[MCA_COLL_GPU_OUTPUT].bytes)
                          / LINGER_BYTES_A_MICROSECOND;

    if (0 == length || NULL == channel || !channel->running || NULL != channel->internode
        || mca_coll_gpu_intranode_is_completing(channel->intranode)) {
        return false;
    }
    if (0 == request->lingers_until) {
        request->lingers_until = microseconds() + (double) MIN(length, LONGEST_LINGER);
    }
    return microseconds() < request->lingers_until;
}

static void start(mca_coll_gpu_request_t *request)
{
    ompi_request_t *handle = &request->super.super;

    handle->req_complete = REQUEST_PENDING;
    handle->req_state = OMPI_REQUEST_ACTIVE;
    handle->req_status.MPI_ERROR = OMPI_SUCCESS;
    request->call.outcome.rc = OMPI_SUCCESS;
    mca_coll_gpu_report_begin(&request->call, &request->observation);
    if (!started_below(request)) {
        mca_coll_gpu_mark_earlier_work(&request->call);
    }
    request->chosen = false;
    request->lingers_until = 0;
    request->active.turns = NULL;
    if (NULL != request->route.channel) {
        request->active.turns = &request->route.channel->turns;
        ++request->route.channel->issued;
    }
    /* Once it is active, another thread may complete and free it. */
    const bool helped = suits_helper(request) && mca_coll_gpu_runtime_started();

    mca_coll_gpu_activate(&request->active);
    if (helped) {
        mca_coll_gpu_helper_wake();
    }
}

bool mca_coll_gpu_may_start(mca_coll_gpu_call_t *call)
{
    if (call->stream.captured) {
        mca_coll_gpu_show_failure(call, "its stream is being captured, and a graph cannot hold a "
                                        "request. Use the blocking form, which is enqueued");
        call->outcome.rc = MPI_ERR_OTHER;
    }
    return !call->stream.captured;
}

/* Any other persistent request asks in its first start. */
static void count_halo_start(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_halo_t *halo = &request->own_channel.halo;
    ompi_communicator_t *comm = request->call.args.comm;

    request->route.asks = mca_coll_gpu_halo_takes_channel(halo, comm, request->tag);
    if (!request->route.asks) {
        mca_coll_gpu_halo_count(halo, comm, request->route.seen_device);
    }
}

static int start_all(size_t count, ompi_request_t **handles)
{
    for (size_t i = 0; i < count; ++i) {
        mca_coll_gpu_request_t *request = (mca_coll_gpu_request_t *) handles[i];

        if (!REQUEST_COMPLETE(handles[i])) {
            return MPI_ERR_REQUEST;
        }
        request->call.gpu_failed = false;
        mca_coll_gpu_locate_again(&request->call);
        if (request->binding->keyed) {
            mca_coll_gpu_binding_apply(request->binding, &request->call);
        }
        if (!mca_coll_gpu_may_start(&request->call)) {
            return request->call.outcome.rc;
        }
        if (request->call.args.collective->is_neighbourhood) {
            count_halo_start(request);
        }
        start(request);
    }
    return OMPI_SUCCESS;
}

static void drop_below(mca_coll_gpu_request_t *request)
{
    if (NULL != request->below) {
        mca_coll_gpu_below_free(&request->below);
        mca_coll_gpu_host_copy_free(&request->host_copy);
        request->below = NULL;
    }
}

/* Open MPI raises a collective request's error on MPI_COMM_WORLD, and a message's on its own
 * communicator. So a request that has failed passes for a message's. */
static void finish(mca_coll_gpu_active_t *active)
{
    mca_coll_gpu_request_t *request = request_of(active);
    ompi_request_t *handle = &request->super.super;

    /* A channel that has served a start serves all later ones too. */
    if (request->by_channel && handle->req_persistent) {
        drop_below(request);
    }
    mca_coll_gpu_enforce_refusal(&request->call);
    mca_coll_gpu_report_end(&request->call, false);
    handle->req_status.MPI_ERROR = ompi_errcode_get_mpi_code(request->call.outcome.rc);
    if (MPI_SUCCESS != handle->req_status.MPI_ERROR) {
        handle->req_type = OMPI_REQUEST_PML;
    }
    ompi_request_complete(handle, true);
}

static void recycle(mca_coll_gpu_request_t *request)
{
    drop_below(request);
    mca_coll_gpu_channel_close(&request->own_channel);
    mca_coll_gpu_args_release(&request->call.args);
    OMPI_REQUEST_FINI(&request->super.super);
    OPAL_THREAD_SCOPED_LOCK(&free_list_lock,
                            opal_list_prepend(&free_list, (opal_list_item_t *) request));
}

static int free_request(ompi_request_t **handle)
{
    if (!REQUEST_COMPLETE(*handle)) {
        return MPI_ERR_REQUEST;
    }
    opal_object_t *comm = (opal_object_t *) (*handle)->req_mpi_object.comm;

    /* Open MPI frees a failed request, and then runs its communicator's handler. So if the program
     * has freed that, it stays until MPI_Finalize. */
    if (MPI_SUCCESS != (*handle)->req_status.MPI_ERROR && 1 == comm->obj_reference_count) {
        OBJ_RETAIN(comm);
    }
    recycle((mca_coll_gpu_request_t *) *handle);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static int refuse_to_cancel(ompi_request_t *handle, int complete)
{
    (void) handle;
    (void) complete;
    return MPI_ERR_REQUEST;
}

static void construct(mca_coll_gpu_request_t *request)
{
    request->super.super.req_status._cancelled = 0;
    request->super.super.req_start = start_all;
    request->super.super.req_cancel = refuse_to_cancel;
    request->active = (mca_coll_gpu_active_t){.step = step, .lingers = lingers, .finish = finish};
    request->table = NULL;
    memset(request->arrays, 0, sizeof(request->arrays));
    request->at = request->ask_at = request->question.at = 0;
}

static void destruct(mca_coll_gpu_request_t *request)
{
    free(request->table);
    mca_coll_gpu_free_arrays(&request->arrays[MCA_COLL_GPU_INPUT]);
    mca_coll_gpu_free_arrays(&request->arrays[MCA_COLL_GPU_OUTPUT]);
}

static OBJ_CLASS_INSTANCE(mca_coll_gpu_request_t, ompi_coll_base_nbc_request_t, construct,
                          destruct);

/* libnbc is done with the arrays when a call returns, and programs come to rely on that. */
static bool keep_arrays(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_side_t *sides[] = {&request->call.args.send, &request->call.args.receive};

    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        if (!mca_coll_gpu_copy_arrays(sides[side], &request->arrays[side])) {
            return false;
        }
    }
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        mca_coll_gpu_buffer_t *buffer = &request->call.buffers[side];
        const mca_coll_gpu_side_t *from =
            sides[mca_coll_gpu_in_place(&request->call.args) ? MCA_COLL_GPU_OUTPUT : side];

        if (0 != buffer->counts) {
            buffer->counts = from->counts;
            buffer->displacements = from->displacements;
            buffer->types = from->types;
        }
    }
    return true;
}

/* Strides are kept as attributes of their types, which the helper thread must not touch. */
static bool keep_table(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_call_t *call = &request->call;
    bool plain = true;

    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        plain &= call->buffers[side].dense && NULL == call->buffers[side].types;
    }
    if (plain || NULL == request->route.channel || mca_coll_gpu_is_reduction(&call->args)
        || ompi_comm_size(call->args.comm) > MCA_COLL_GPU_MAX_RANKS) {
        return true;
    }
    if (NULL == request->table && NULL == (request->table = calloc(1, sizeof(*request->table)))) {
        return false;
    }
    mca_coll_gpu_tabulate(call, ompi_comm_size(call->args.comm), ompi_comm_rank(call->args.comm),
                          request->table);
    call->table = request->table;
    return true;
}

/* For a component below that cannot defer its start. Earlier work on the output is waited for
 * later, in a step. */
static void copy_in_now(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_call_t *call = &request->call;

    mca_coll_gpu_mark_earlier_work(call);
    while (!mca_coll_gpu_host_copy_in(&request->host_copy, call)) {
    }
}

static int create_below(mca_coll_gpu_request_t *request, mca_coll_gpu_below_t *below)
{
    mca_coll_gpu_host_copy_t *host_copy = &request->host_copy;

    request->deferred =
        MCA_COLL_GPU_ROUTE_UNDECIDED == request->route.way
        || (mca_coll_gpu_uses_device(&request->call) && mca_coll_gpu_below_can_defer(below));
    if (!request->deferred && mca_coll_gpu_has_bad_buffer(&request->call)) {
        return mca_coll_gpu_report_bad_buffer(&request->call);
    }
    mca_coll_gpu_host_copy_allocate(host_copy, &request->call);
    if (!request->deferred) {
        copy_in_now(request);
    } else if (MCA_COLL_GPU_PERSISTENT != host_copy->args.form) {
        host_copy->args.form = MCA_COLL_GPU_PERSISTENT;
        host_copy->args.info = MPI_INFO_NULL;
    }
    const int rc = mca_coll_gpu_call_below(below, &host_copy->args, &request->below);
    if (OMPI_SUCCESS != rc) {
        request->below = NULL;
        mca_coll_gpu_host_copy_free(host_copy);
    }
    return rc;
}

int mca_coll_gpu_request_new(const mca_coll_gpu_call_t *call, mca_coll_gpu_below_t *below,
                             mca_coll_gpu_binding_t *binding, mca_coll_gpu_route_t route, int tag,
                             ompi_request_t **handle)
{
    mca_coll_gpu_request_t *request = NULL;
    const bool persistent = MCA_COLL_GPU_PERSISTENT == call->args.form;

    OPAL_THREAD_SCOPED_LOCK(&free_list_lock, request = (void *) opal_list_remove_first(&free_list));
    if (NULL == request && NULL == (request = OBJ_NEW(mca_coll_gpu_request_t))) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    OMPI_REQUEST_INIT(&request->super.super, persistent);
    request->super.super.req_type = OMPI_REQUEST_COLL;
    request->super.super.req_status.MPI_ERROR = OMPI_SUCCESS;
    request->super.super.req_free = free_request;
    request->super.super.req_mpi_object.comm = call->args.comm;
    request->call = *call;
    request->binding = binding;
    request->route = route;
    request->own_channel = (mca_coll_gpu_channel_t){0};
    request->tag = tag;
    request->below = NULL;
    request->question.exchange.rc = OMPI_SUCCESS;
    if (route.asks && NULL == route.channel) {
        request->route.channel = &request->own_channel;
    }
    mca_coll_gpu_args_retain(&call->args);

    int rc = keep_arrays(request) && keep_table(request) ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
    if (OMPI_SUCCESS == rc && MCA_COLL_GPU_ROUTE_CHANNEL != route.way) {
        rc = create_below(request, below);
    }
    if (OMPI_SUCCESS != rc) {
        recycle(request);
        return rc;
    }
    if (!persistent) {
        start(request);
    }
    *handle = &request->super.super;
    return OMPI_SUCCESS;
}

/* Opens the channel if any rank has seen device memory. */
static bool ask(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_route_t *route = &request->route;
    ompi_communicator_t *comm = request->call.args.comm;

    RESUMABLE (request->ask_at) {
        if (route->asks && !route->channel->hot) {
            AWAIT(mca_coll_gpu_logical_or(&request->question, comm, request->tag,
                                          &route->seen_device));
            AWAIT(!route->seen_device
                  || mca_coll_gpu_channel_open(route->channel, comm, request->tag));
        }
        route->asks = false;
    }
    return DONE;
}

static void choose(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_channel_t *channel = request->route.channel;
    mca_coll_gpu_call_t *call = &request->call;

    if (MCA_COLL_GPU_ROUTE_BELOW != request->route.way && NULL != channel) {
        call->outcome.reason = mca_coll_gpu_channel_unusable(channel, &call->args);
        if (call->may_cool && MCA_COLL_GPU_ROUTE_UNDECIDED == request->route.way
            && mca_coll_gpu_has_cooled(&channel->internode->cooling, &call->args,
                                       mca_coll_gpu_uses_device(call))) {
            call->outcome.reason = MCA_COLL_GPU_COOLED;
        }
    }
    request->by_channel = MCA_COLL_GPU_NO_REASON == call->outcome.reason;
    request->chosen = true;
    if (!request->by_channel) {
        mca_coll_gpu_observe_algorithm(call, MCA_COLL_GPU_BELOW);
    }
}

static int status_below(const mca_coll_gpu_request_t *request)
{
    opal_atomic_rmb(); /* pairs with the completion, which another thread may have made */
    return OMPI_SUCCESS != request->question.exchange.rc ? request->question.exchange.rc
                                                         : request->below->req_status.MPI_ERROR;
}

static bool step(mca_coll_gpu_active_t *active)
{
    mca_coll_gpu_request_t *request = request_of(active);
    mca_coll_gpu_channel_t *channel = request->route.channel;
    mca_coll_gpu_call_t *call = &request->call;
    const bool persistent = request->super.super.req_persistent;

    if (mca_coll_gpu_on_helper_thread && !suits_helper(request)) {
        return false;
    }
    RESUMABLE (request->at) {
        AWAIT(!request->route.asks_first || ask(request));

        /* Its channel may not have been open at its start. A rank without a GPU is worth a thread
         * too, since it can keep the other ranks' pools claimed. */
        if (suits_helper(request)
            && (!mca_coll_gpu_params.eager || mca_coll_gpu_runtime_started())) {
            mca_coll_gpu_helper_wake();
        }
        AWAIT(mca_coll_gpu_earlier_work_done(call));
        choose(request);
        AWAIT(request->by_channel || !mca_coll_gpu_on_helper_thread);
        if (!request->by_channel && mca_coll_gpu_has_bad_buffer(call)) {
            call->outcome.rc = mca_coll_gpu_report_bad_buffer(call);
        } else if (!request->by_channel && request->deferred) {
            AWAIT(mca_coll_gpu_host_copy_in(&request->host_copy, call));
            call->outcome.rc = mca_coll_gpu_below_start(&request->below, !persistent);
        }
        AWAIT(request->by_channel ? mca_coll_gpu_channel_run(channel, call, request->tag)
                                  : ask(request));
        if (NULL != channel) {
            mca_coll_gpu_end_turn(&channel->turns);
            ++channel->served;
        }
        if (!request->by_channel && OMPI_SUCCESS == call->outcome.rc) {
            AWAIT(REQUEST_COMPLETE(request->below));
            call->outcome.rc = status_below(request);
            AWAIT(OMPI_SUCCESS != call->outcome.rc
                  || mca_coll_gpu_host_copy_out(&request->host_copy, call));
        }
    }
    /* On the helper thread, this can be long before the program comes back to complete it. */
    if (NULL != call->observation) {
        mca_coll_gpu_end_observation(call);
    }
    return DONE;
}

void mca_coll_gpu_requests_open(void)
{
    OBJ_CONSTRUCT(&free_list, opal_list_t);
}

void mca_coll_gpu_requests_close(void)
{
    mca_coll_gpu_progress_close();
    OPAL_LIST_DESTRUCT(&free_list);
}
