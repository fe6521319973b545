#include "dispatch/progress.h"

#include "base/compat.h"
#include "opal/runtime/opal_progress.h"

#include <stdatomic.h>

static atomic_bool registered;
static atomic_int active_count;
static _Atomic(mca_coll_gpu_active_t *) newly_started; /* the latest first */

/* Only the thread that has set this flag touches the list. It also keeps out a step that enters the
 * progress loop again. */
static atomic_flag driving = ATOMIC_FLAG_INIT;
static mca_coll_gpu_active_t *requests;

static void append_newly_started(void)
{
    mca_coll_gpu_active_t **end = &requests;

    while (NULL != *end) {
        end = &(*end)->next;
    }
    for (mca_coll_gpu_active_t *request = atomic_exchange(&newly_started, NULL), *earlier;
         NULL != request; request = earlier) {
        earlier = request->next;
        request->next = *end;
        *end = request;
    }
}

static int progress(void)
{
    int completed = 0;

    if (0 == active_count || atomic_flag_test_and_set(&driving)) {
        return 0;
    }
    if (NULL != newly_started) {
        append_newly_started();
    }
    for (mca_coll_gpu_active_t **link = &requests, *request; NULL != (request = *link);) {
        if (!request->step(request)) {
            link = &request->next;
            continue;
        }
        *link = request->next;

        --active_count;
        ++completed;
        request->finish(request);
    }
    atomic_flag_clear(&driving);
    return completed;
}

void mca_coll_gpu_activate(mca_coll_gpu_active_t *request)
{
    if (!registered && !atomic_exchange(&registered, true)) {
        opal_progress_register(progress);
    }
    ++active_count;
    request->next = newly_started;
    while (!atomic_compare_exchange_weak(&newly_started, &request->next, request)) {
    }
    progress();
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
