#include "dispatch/progress.h"

#include "base/compat.h"
#include "opal/runtime/opal_progress.h"

#include <stdatomic.h>

static atomic_bool registered;
static atomic_int active_count;
static _Atomic(mca_coll_gpu_active_t *) newly_started; /* the latest first */

/* Only the thread that has set this flag touches what follows, or any turns. It also keeps out a
 * step that enters the progress loop again. */
static atomic_flag driving = ATOMIC_FLAG_INIT;
static mca_coll_gpu_active_list_t running, ended;
static bool started, polled; /* since the helper thread last looked */

static void append(mca_coll_gpu_active_list_t *list, mca_coll_gpu_active_t *request)
{
    request->next = NULL;
    *(NULL != list->first ? &list->last->next : &list->first) = request;
    list->last = request;
}

/* NULL if the list is empty. */
static mca_coll_gpu_active_t *take_first(mca_coll_gpu_active_list_t *list)
{
    mca_coll_gpu_active_t *request = list->first;

    list->first = NULL != request ? request->next : NULL;
    return request;
}

/* Returns whether the request has its turn. If not, it now waits for it. */
static bool ask_for_turn(mca_coll_gpu_active_t *request)
{
    mca_coll_gpu_turns_t *turns = request->turns;

    started = true;
    if (NULL != turns && turns->taken) {
        append(&turns->waiting, request);
        return false;
    }
    if (NULL != turns) {
        turns->taken = true;
    }
    return true;
}

void mca_coll_gpu_end_turn(mca_coll_gpu_turns_t *turns)
{
    turns->taken = NULL != turns->waiting.first;
    if (turns->taken) {
        append(&running, take_first(&turns->waiting));
    }
}

static void admit_newly_started(void)
{
    mca_coll_gpu_active_list_t in_order = {0};

    for (mca_coll_gpu_active_t *request = atomic_exchange(&newly_started, NULL), *earlier;
         NULL != request; request = earlier) {
        earlier = request->next;
        request->next = in_order.first;
        in_order.first = request;
    }
    for (mca_coll_gpu_active_t *request; NULL != (request = take_first(&in_order));) {
        if (ask_for_turn(request)) {
            append(&running, request);
        }
    }
}

static bool begin_driving(void)
{
    if (atomic_flag_test_and_set(&driving)) {
        return false;
    }
    if (NULL != newly_started) {
        admit_newly_started();
    }
    return true;
}

/* For a request that is in no list. Returns whether it has ended. */
static bool step(mca_coll_gpu_active_t *request)
{
    const bool done = request->step(request);

    append(done ? &ended : &running, request);
    return done;
}

/* Returns whether any request has ended. */
static bool step_all(void)
{
    mca_coll_gpu_active_list_t all = running;
    bool any = false;

    running.first = NULL;
    for (mca_coll_gpu_active_t *request; NULL != (request = take_first(&all));) {
        any |= step(request);
    }
    return any;
}

static int finish_ended(void)
{
    int count = 0;

    for (mca_coll_gpu_active_t *request; NULL != (request = take_first(&ended)); ++count) {
        --active_count;
        request->finish(request);
    }
    return count;
}

static int progress(void)
{
    if (0 == active_count || !begin_driving()) {
        return 0;
    }
    polled = true;
    while (step_all()) {
    }
    const int count = finish_ended();

    atomic_flag_clear(&driving);
    return count;
}

/* A start steps one request, so that it takes the same time however many are active. */
void mca_coll_gpu_activate(mca_coll_gpu_active_t *request)
{
    if (!registered && !atomic_exchange(&registered, true)) {
        opal_progress_register(progress);
    }
    ++active_count;
    if (!begin_driving()) {
        request->next = newly_started;
        while (!atomic_compare_exchange_weak(&newly_started, &request->next, request)) {
        }
        return;
    }
    polled = false; /* the program may be about to leave MPI */
    if (ask_for_turn(request)) {
        bool done;

        while (!(done = request->step(request)) && request->lingers(request)) {
        }
        append(done ? &ended : &running, request);
    } else if (NULL != running.first) {
        step(take_first(&running));
    }
    finish_ended();
    atomic_flag_clear(&driving);
}

mca_coll_gpu_activity_t mca_coll_gpu_drive_in_background(void)
{
    if (!begin_driving()) {
        return MCA_COLL_GPU_DRIVEN_BY_PROGRAM;
    }
    mca_coll_gpu_activity_t activity = polled                  ? MCA_COLL_GPU_DRIVEN_BY_PROGRAM
                                       : started               ? MCA_COLL_GPU_REQUESTS_MOVED
                                       : NULL != running.first ? MCA_COLL_GPU_REQUESTS_WAIT
                                                               : MCA_COLL_GPU_NO_REQUESTS;

    while (!polled && step_all()) {
        activity = MCA_COLL_GPU_REQUESTS_MOVED;
    }
    started = polled = false;
    atomic_flag_clear(&driving);
    return activity;
}

bool mca_coll_gpu_any_request_active(void)
{
    return 0 != active_count;
}

void mca_coll_gpu_progress_close(void)
{
    if (atomic_exchange(&registered, false)) {
        opal_progress_unregister(progress);
    }
}
