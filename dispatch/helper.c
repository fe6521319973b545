#include "dispatch/helper.h"

#include "base/params.h"
#include "base/resume.h"
#include "dispatch/progress.h"
#include "node/claim.h"
#include "node/exports.h"
#include "node/workspace.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* In microseconds. */
enum {
    /* Between looks at requests that are left to us. It grows with the time since one has moved. */
    SHORTEST_NAP = 100,
    LONGEST_NAP = 4000,
    NAPS_IN_QUIET_TIME = 64,

    /* While the program drives them, or has only just finished them. Waking us would cost each
     * start a system call, so we look by ourselves for a while. */
    STANDBY_NAP = 1000,
    STANDBY_TIME = 50000,

    /* A free is seen in the owner's next sweep and in its peers' next, and they act on it in the
     * one after. Many programs reset their device right after their last frees, and no runtime call
     * of ours may be under way then. */
    BETWEEN_SWEEPS = 250000,
};

static atomic_bool started, stopping;
static atomic_bool attends = true; /* it will look at the requests soon, without being woken */
static sem_t alarm_clock;
static pthread_t thread;
static pid_t owner; /* a forked child has no such thread */

static void nap(double length)
{
    const double end = microseconds() + length;
    const time_t seconds = (time_t) (end / 1e6);

    sem_clockwait(&alarm_clock, CLOCK_MONOTONIC,
                  &(struct timespec){seconds, (long) ((end - 1e6 * (double) seconds) * 1e3)});
}

/* Closing a mapping waits for the GPU, and holds up the program's launches meanwhile. */
static void sweep(void)
{
    if (NULL == mca_coll_gpu_self) {
        return;
    }
    mca_coll_gpu_workspaces_watch();
    mca_coll_gpu_exports_retire_freed(true);
    if (mca_coll_gpu_streams_have_drained(mca_coll_gpu_self->process)) {
        mca_coll_gpu_workspaces_collect();
        if (mca_coll_gpu_try_claim()) {
            mca_coll_gpu_pool_close_overdue();
            mca_coll_gpu_release_claim();
        }
    }
}

static void *run(void *unused)
{
    double moved_at = microseconds(), swept_at = moved_at;

    (void) unused;
    mca_coll_gpu_on_helper_thread = true;
    pthread_setname_np(pthread_self(), "coll-gpu");
    while (!stopping) {
        const mca_coll_gpu_activity_t activity = mca_coll_gpu_drive_in_background();
        const double now = microseconds(), quiet = now - moved_at;

        if (now - swept_at >= BETWEEN_SWEEPS) {
            sweep();
            swept_at = microseconds();
        }
        if (MCA_COLL_GPU_REQUESTS_WAIT == activity) {
            nap(MIN(MAX(quiet / NAPS_IN_QUIET_TIME, SHORTEST_NAP), LONGEST_NAP));
        } else if (MCA_COLL_GPU_NO_REQUESTS != activity) {
            moved_at = now;
            nap(MCA_COLL_GPU_REQUESTS_MOVED == activity ? SHORTEST_NAP : STANDBY_NAP);
        } else if (quiet < STANDBY_TIME) {
            nap(STANDBY_NAP);
        } else if (attends) {
            attends = false; /* and look once more, for a start that has not seen this */
        } else {
            nap(swept_at + BETWEEN_SWEEPS - microseconds());
        }
    }
    return NULL;
}

/* Without a thread, requests move only inside MPI, which is all that MPI promises. */
void mca_coll_gpu_helper_start(void)
{
    sigset_t all, previous;

    if (started || !mca_coll_gpu_params.progress_thread || atomic_exchange(&started, true)) {
        return;
    }
    sem_init(&alarm_clock, 0, 0);

    /* The program's signals are for its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    stopping = false;
    owner = 0 == pthread_create(&thread, NULL, run, NULL) ? getpid() : 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    /* A program that skips MPI_Finalize must not unload the runtime under the thread. */
    atexit(mca_coll_gpu_helper_stop);
}

void mca_coll_gpu_helper_wake(void)
{
    mca_coll_gpu_helper_start();
    if (!attends && !atomic_exchange(&attends, true)) {
        sem_post(&alarm_clock);
    }
}

void mca_coll_gpu_helper_stop(void)
{
    if (getpid() == owner && !mca_coll_gpu_on_helper_thread) {
        stopping = true;
        sem_post(&alarm_clock);
        pthread_join(thread, NULL);
        owner = 0;
        attends = true;
        started = false;
    }
}
