#include "device/aside.h"

#include "device/runtime.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    mca_coll_gpu_runtime_call_t call;
    void *argument;
    mca_coll_gpu_context_t context;
    atomic_int users; /* the thread and its creator. The last of them frees this. */
    int rc;
    char cause[MCA_COLL_GPU_CAUSE_BYTES];
} job_t;

static void release(job_t *job)
{
    if (0 == --job->users) {
        free(job);
    }
}

static void *run(void *argument)
{
    job_t *job = argument;
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(job->context);

    job->rc = guard.failed ? OMPI_ERROR : job->call(job->argument);
    snprintf(job->cause, sizeof(job->cause), "%s", mca_coll_gpu_cause());
    mca_coll_gpu_pop_context(guard);
    release(job);
    return NULL;
}

/* NULL if there is no memory or no thread. */
static job_t *start(mca_coll_gpu_runtime_call_t call, void *argument, pthread_t *thread)
{
    job_t *job = malloc(sizeof(*job));

    if (NULL == job) {
        return NULL;
    }
    *job = (job_t){call, argument, mca_coll_gpu_current_context(), .users = 2};
    if (0 != pthread_create(thread, NULL, run, job)) {
        free(job);
        return NULL;
    }
    return job;
}

/* On CUDA we have a copy of the runtime to ourselves, and so errors of our own. */
int mca_coll_gpu_call_keeping_error(mca_coll_gpu_runtime_call_t call, void *argument)
{
    pthread_t thread;
    job_t *job = MCA_COLL_GPU_CUDA || hipSuccess == hipPeekAtLastError()
                     ? NULL
                     : start(call, argument, &thread);

    if (NULL == job) {
        return call(argument);
    }
    pthread_join(thread, NULL);
    const int rc = job->rc;

    if (OMPI_SUCCESS != rc) {
        mca_coll_gpu_fail("%s", job->cause);
    }
    release(job);
    return rc;
}

bool mca_coll_gpu_call_with_timeout(mca_coll_gpu_runtime_call_t call, void *argument,
                                    double timeout)
{
    struct timespec deadline;
    pthread_t thread;
    job_t *job = start(call, argument, &thread);

    if (NULL == job) {
        call(argument);
        return true;
    }
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += (long) (timeout * 1e3);
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;

    const bool ended = 0 == pthread_timedjoin_np(thread, NULL, &deadline);

    if (!ended) {
        pthread_detach(thread);
    }
    release(job);
    return ended;
}
