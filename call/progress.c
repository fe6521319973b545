#include "call/progress.h"

#include "call/report.h"

static atomic_bool registered;
static atomic_int active;
static _Atomic(mca_coll_gpu_request_t *) arrivals; /* the latest first */

/* A step may enter the progress loop again. The list goes with the flag. */
static atomic_flag driving = ATOMIC_FLAG_INIT;
static mca_coll_gpu_request_t *requests;

static void append_arrivals(void)
{
    mca_coll_gpu_request_t **end = &requests;

    while (NULL != *end) {
        end = &(*end)->next;
    }
    for (mca_coll_gpu_request_t *request = atomic_exchange(&arrivals, NULL), *earlier;
         NULL != request; request = earlier) {
        earlier = request->next;
        request->next = *end;
        *end = request;
    }
}

/* Open MPI raises a collective request's error on MPI_COMM_WORLD, and a message's on its own
 * communicator. */
static void complete(mca_coll_gpu_request_t *request)
{
    ompi_request_t *handle = &request->super.super;

    handle->req_status.MPI_ERROR = ompi_errcode_get_mpi_code(request->call.outcome.rc);
    if (MPI_SUCCESS != handle->req_status.MPI_ERROR) {
        handle->req_type = OMPI_REQUEST_PML;
    }
    ompi_request_complete(handle, true);
}

static int progress(void)
{
    int completed = 0;

    if (0 == active || atomic_flag_test_and_set(&driving)) {
        return 0;
    }
    if (NULL != arrivals) {
        append_arrivals();
    }
    for (mca_coll_gpu_request_t **link = &requests, *request; NULL != (request = *link);) {
        if (!mca_coll_gpu_request_step(request)) {
            link = &request->next;
            continue;
        }
        *link = request->next;
        mca_coll_gpu_report_count(&request->call);
        --active;
        ++completed;
        complete(request);
    }
    atomic_flag_clear(&driving);
    return completed;
}

void mca_coll_gpu_activate(mca_coll_gpu_request_t *request)
{
    if (!registered && !atomic_exchange(&registered, true)) {
        opal_progress_register(progress);
    }
    ++active;
    request->next = arrivals;
    while (!atomic_compare_exchange_weak(&arrivals, &request->next, request)) {
    }
    progress();
}

bool mca_coll_gpu_any_request_active(void)
{
    return 0 != active;
}

void mca_coll_gpu_progress_close(void)
{
    if (atomic_exchange(&registered, false)) {
        opal_progress_unregister(progress);
    }
}
