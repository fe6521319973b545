#include "call/request.h"

#include "base/resume.h"
#include "call/earlier.h"
#include "call/progress.h"

#include <stdlib.h>

/* Not an opal_free_list_t, whose inline code needs the compiler flags that Open MPI was built with.
 */
static opal_list_t spare;
static opal_mutex_t spare_lock = OPAL_MUTEX_STATIC_INIT;

static bool started_below(const mca_coll_gpu_request_t *request)
{
    return NULL != request->below && !request->deferred;
}

static void start(mca_coll_gpu_request_t *request)
{
    ompi_request_t *handle = &request->super.super;

    handle->req_complete = REQUEST_PENDING;
    handle->req_state = OMPI_REQUEST_ACTIVE;
    handle->req_status.MPI_ERROR = OMPI_SUCCESS;
    request->call.outcome.rc = OMPI_SUCCESS;
    if (!started_below(request)) {
        mca_coll_gpu_mark_earlier_work(&request->call);
    }
    if (NULL != request->passage.channel) {
        request->turn = request->passage.channel->issued++;
    }
    mca_coll_gpu_activate(request);
}

static int start_all(size_t count, ompi_request_t **handles)
{
    for (size_t i = 0; i < count; ++i) {
        mca_coll_gpu_request_t *request = (mca_coll_gpu_request_t *) handles[i];

        if (!REQUEST_COMPLETE(handles[i])) {
            return MPI_ERR_REQUEST;
        }
        request->call.astray = false;
        mca_coll_gpu_locate_again(&request->call);
        start(request);
    }
    return OMPI_SUCCESS;
}

/* A request outlives the handles that the program frees. */
static void for_each_object(const mca_coll_gpu_args_t *args, void (*act)(opal_object_t *))
{
    if (NULL != args->op && !ompi_op_is_intrinsic(args->op)) {
        act(&args->op->super);
    }
    if (!ompi_datatype_is_predefined(args->type)) {
        act(&args->type->super.super);
    }
    if (NULL == args->op && MPI_IN_PLACE != args->send
        && !ompi_datatype_is_predefined(args->send_type)) {
        act(&args->send_type->super.super);
    }
    act((opal_object_t *) args->comm);
}

static void retain(opal_object_t *object)
{
    OBJ_RETAIN(object);
}

static void release(opal_object_t *object)
{
    OBJ_RELEASE(object);
}

static void discard(mca_coll_gpu_request_t *request)
{
    if (NULL != request->below) {
        mca_coll_gpu_below_free(&request->below);
        mca_coll_gpu_shadow_drop(&request->shadow);
    }
    mca_coll_gpu_channel_close(&request->own_channel);
    for_each_object(&request->call.args, release);
    OMPI_REQUEST_FINI(&request->super.super);
    OPAL_THREAD_SCOPED_LOCK(&spare_lock, opal_list_prepend(&spare, (opal_list_item_t *) request));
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
        retain(comm);
    }
    discard((mca_coll_gpu_request_t *) *handle);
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
    request->counts = NULL;
    request->displacements = NULL;
    request->array_room = 0;
    request->at = request->ask_at = request->poll.at = 0;
}

static void destruct(mca_coll_gpu_request_t *request)
{
    free(request->counts);
    free(request->displacements);
}

static OBJ_CLASS_INSTANCE(mca_coll_gpu_request_t, ompi_coll_base_nbc_request_t, construct,
                          destruct);

/* libnbc is done with the arrays when a call returns, and programs come to rely on that. */
static bool keep_arrays(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_args_t *args = &request->call.args;
    const size_t shares = 0 != args->counts ? mca_coll_gpu_shares(args) : 0;

    if (shares > request->array_room) {
        destruct(request);
        request->counts = calloc(shares, sizeof(*request->counts));
        request->displacements = calloc(shares, sizeof(*request->displacements));
        request->array_room =
            NULL != request->counts && NULL != request->displacements ? shares : 0;
    }
    if (0 == shares || 0 == request->array_room) {
        return 0 == shares;
    }
    for (size_t i = 0; i < shares; ++i) {
        request->counts[i] = MCA_COLL_GPU_COUNT_IN(args->counts, i);
        request->displacements[i] =
            0 != args->displacements ? MCA_COLL_GPU_DISPLACEMENT_IN(args->displacements, i) : 0;
    }
    args->counts = MCA_COLL_GPU_COUNTS_OF(request->counts);
    if (0 != args->displacements) {
        args->displacements = MCA_COLL_GPU_DISPLACEMENTS_OF(request->displacements);
        request->call.buffers[MCA_COLL_GPU_OUTPUT].counts = args->counts;
        request->call.buffers[MCA_COLL_GPU_OUTPUT].displacements = args->displacements;
    }
    return true;
}

/* Only the input is needed yet. A step waits for the output. */
static void fill_at_once(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_call_t *call = &request->call;

    mca_coll_gpu_mark_earlier_work(call);
    while (mca_coll_gpu_on_device(&call->buffers[MCA_COLL_GPU_INPUT])
           && !mca_coll_gpu_earlier_work_done(call)) {
    }
    while (!mca_coll_gpu_shadow_fill(&request->shadow, call)) {
    }
}

static int book_below(mca_coll_gpu_request_t *request, mca_coll_gpu_below_t *below)
{
    mca_coll_gpu_shadow_t *shadow = &request->shadow;

    mca_coll_gpu_shadow_cast(shadow, &request->call);
    request->deferred =
        MCA_COLL_GPU_EITHER == request->passage.way
        || (0 != mca_coll_gpu_call_context(&request->call) && mca_coll_gpu_below_can_defer(below));
    if (!request->deferred) {
        fill_at_once(request);
    } else if (MCA_COLL_GPU_PERSISTENT != shadow->args.form) {
        shadow->args.form = MCA_COLL_GPU_PERSISTENT;
        shadow->args.info = MPI_INFO_NULL;
    }
    const int rc = mca_coll_gpu_hand_down(below, &shadow->args, &request->below);
    if (OMPI_SUCCESS != rc) {
        request->below = NULL;
        mca_coll_gpu_shadow_drop(shadow);
    }
    return rc;
}

int mca_coll_gpu_request_new(const mca_coll_gpu_call_t *call, mca_coll_gpu_below_t *below,
                             mca_coll_gpu_passage_t passage, int tag, ompi_request_t **handle)
{
    mca_coll_gpu_request_t *request = NULL;
    const bool persistent = MCA_COLL_GPU_PERSISTENT == call->args.form;

    OPAL_THREAD_SCOPED_LOCK(&spare_lock, request = (void *) opal_list_remove_first(&spare));
    if (NULL == request && NULL == (request = OBJ_NEW(mca_coll_gpu_request_t))) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    OMPI_REQUEST_INIT(&request->super.super, persistent);
    request->super.super.req_type = OMPI_REQUEST_COLL;
    request->super.super.req_status.MPI_ERROR = OMPI_SUCCESS;
    request->super.super.req_free = free_request;
    request->super.super.req_mpi_object.comm = call->args.comm;
    request->call = *call;
    request->passage = passage;
    request->own_channel = (mca_coll_gpu_channel_t){0};
    request->tag = tag;
    request->below = NULL;
    request->poll.exchange.rc = OMPI_SUCCESS;
    if (passage.asks && NULL == passage.channel) {
        request->passage.channel = &request->own_channel;
    }
    for_each_object(&call->args, retain);

    int rc = keep_arrays(request) ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
    if (OMPI_SUCCESS == rc && MCA_COLL_GPU_BY_CHANNEL != passage.way) {
        rc = book_below(request, below);
    }
    if (OMPI_SUCCESS != rc) {
        discard(request);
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
    mca_coll_gpu_passage_t *passage = &request->passage;
    ompi_communicator_t *comm = request->call.args.comm;

    RESUMABLE (request->ask_at) {
        if (passage->asks && !passage->channel->hot) {
            AWAIT(
                mca_coll_gpu_logical_or(&request->poll, comm, request->tag, &passage->seen_device));
            AWAIT(!passage->seen_device
                  || mca_coll_gpu_channel_open(passage->channel, comm, request->tag));
        }
        passage->asks = false;
    }
    return DONE;
}

static void choose(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_outcome_t *outcome = &request->call.outcome;

    if (MCA_COLL_GPU_GOES_BELOW != request->passage.way && NULL != request->passage.channel) {
        outcome->reason = mca_coll_gpu_channel_obstacle(request->passage.channel);
    }
    request->by_channel = MCA_COLL_GPU_NO_REASON == outcome->reason;
}

static int status_below(const mca_coll_gpu_request_t *request)
{
    opal_atomic_rmb(); /* pairs with the completion, which another thread may have made */
    return OMPI_SUCCESS != request->poll.exchange.rc ? request->poll.exchange.rc
                                                     : request->below->req_status.MPI_ERROR;
}

/* A persistent request goes by the answer to its own question. A nonblocking one cannot, since
 * other ranks may have started it below already. */
bool mca_coll_gpu_request_step(mca_coll_gpu_request_t *request)
{
    mca_coll_gpu_channel_t *channel = request->passage.channel;
    mca_coll_gpu_call_t *call = &request->call;
    const bool persistent = request->super.super.req_persistent;

    RESUMABLE (request->at) {
        AWAIT(NULL == channel || request->turn == channel->served);
        AWAIT(!persistent || ask(request));
        AWAIT(mca_coll_gpu_earlier_work_done(call));
        choose(request);
        if (!request->by_channel && request->deferred) {
            AWAIT(mca_coll_gpu_shadow_fill(&request->shadow, call));
            call->outcome.rc = mca_coll_gpu_below_start(&request->below, !persistent);
        }
        AWAIT(request->by_channel ? mca_coll_gpu_channel_serve(channel, call, request->tag)
                                  : ask(request));
        if (NULL != channel) {
            ++channel->served;
        }
        if (!request->by_channel && OMPI_SUCCESS == call->outcome.rc) {
            AWAIT(REQUEST_COMPLETE(request->below));
            call->outcome.rc = status_below(request);
            AWAIT(OMPI_SUCCESS != call->outcome.rc
                  || mca_coll_gpu_shadow_deliver(&request->shadow, call));
        }
    }
    return DONE;
}

void mca_coll_gpu_requests_open(void)
{
    OBJ_CONSTRUCT(&spare, opal_list_t);
}

void mca_coll_gpu_requests_close(void)
{
    mca_coll_gpu_progress_close();
    OPAL_LIST_DESTRUCT(&spare);
}
