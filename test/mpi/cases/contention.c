/*
 * Calls on different channels that want a process's pool at the same time.
 */
#include "test/mpi/support/both.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* They are polled seldom, so the polls count rounds of votes, and not time. */
CASE(contention, requests_that_start_in_another_order_on_each_rank_take_a_few_polls_each)
{
    enum {
        REQUESTS = 100,
        MOST_POLLS = 30 * REQUESTS
    };
    static allreduce_t calls[REQUESTS];
    random_t own = random_stream(job.seed, job.rank);
    MPI_Request requests[REQUESTS];
    int order[REQUESTS], polls = 0;

    random_order(&own, order, REQUESTS);
    for (int i = 0; i < REQUESTS; i++) {
        calls[i] = (allreduce_t){.form = PERSISTENT, .count = 25, .seed = 10 * i};
        allreduce_open(&calls[i]);
        allreduce_repeat(&calls[i], 1);
        allreduce_prepare(&calls[i]);
        requests[order[i]] = calls[i].request;
    }
    MPI_Barrier(job.comm);
    MPI_Startall(REQUESTS, requests);
    for (int done = 0; !done; polls++) {
        usleep(2000);
        MPI_Testall(REQUESTS, requests, &done, MPI_STATUSES_IGNORE);
    }
    check(polls < MOST_POLLS, "they took %d polls", polls);
    for (int i = 0; i < REQUESTS; i++) {
        allreduce_verify(&calls[i]);
        allreduce_close(&calls[i]);
    }
}

static MPI_Comm hot_part(int colour)
{
    MPI_Comm comm;

    MPI_Comm_split(job.comm, colour, 0, &comm);
    check_allreduce((allreduce_t){.comm = comm, .form = NONBLOCKING, .count = 25}, 3);
    return comm;
}

/* Returns whether the flag was set before a deadlock had to be assumed. It makes no MPI call. */
static bool await_flag(const atomic_bool *flag)
{
    for (int i = 0; i < 20000 && !*flag; i++) {
        usleep(1000);
    }
    return *flag;
}

CASE(contention, a_short_host_request_does_not_wait_for_a_rank_of_another_communicator)
{
    MPI_Comm with_1 = hot_part(job.rank > 1), without_1 = hot_part(1 == job.rank);
    allreduce_t device = {.comm = with_1, .form = NONBLOCKING, .count = 25};
    atomic_bool *summed;
    MPI_Win window;

    MPI_Win_allocate_shared(0 == job.rank ? sizeof(*summed) : 0, 1, MPI_INFO_NULL, job.comm,
                            &summed, &window);
    MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &summed);
    *summed = false;
    allreduce_open(&device);
    allreduce_prepare(&device);
    MPI_Barrier(job.comm);

    /* Rank 0 meets rank 1, which has left MPI, and so has the pool. */
    usleep(1 != job.rank ? 100000 : 0);
    allreduce_start(&device);
    if (1 == job.rank) {
        check(await_flag(summed), "the others waited for rank 1");
    } else {
        check_allreduce((allreduce_t){.comm = without_1,
                                      .form = NONBLOCKING,
                                      .count = 2,
                                      .from.memory = HOST,
                                      .to.memory = HOST},
                        1);
        *summed = true;
    }
    MPI_Wait(&device.request, MPI_STATUS_IGNORE);
    allreduce_verify(&device);
    allreduce_close(&device);
    MPI_Win_free(&window);
    MPI_Comm_free(&with_1);
    MPI_Comm_free(&without_1);
}

typedef struct {
    allreduce_t request;
    atomic_bool completed;
} errand_t;

static void hold_stream(hipStream_t stream, hipError_t status, void *errand)
{
    (void) stream, (void) status;
    check(await_flag(&((errand_t *) errand)->completed), "the request waited for the stream");
}

static void *complete_later(void *argument)
{
    errand_t *errand = argument;

    own_gpu();
    usleep(200000);
    if (0 != job.rank) {
        allreduce_start(&errand->request);
    }
    MPI_Wait(&errand->request.request, MPI_STATUS_IGNORE);
    errand->completed = true;
    return NULL;
}

/* On rank 0, the stream goes on only once another thread's earlier request has completed. */
CASE(contention, a_call_that_waits_for_the_default_stream_leaves_the_pool_to_others)
{
    errand_t errand = {{.comm = hot_part(0), .form = NONBLOCKING, .count = 25}, false};
    allreduce_t blocking = {.count = 25};
    pthread_t thread;

    allreduce_open(&errand.request);
    allreduce_repeat(&errand.request, 2);
    allreduce_prepare(&errand.request);
    allreduce_open(&blocking);
    allreduce_repeat(&blocking, 2);
    allreduce_prepare(&blocking);
    if (0 == job.rank) {
        allreduce_start(&errand.request);
        GPU(hipStreamAddCallback(NULL, hold_stream, &errand, 0));
    }
    if (0 != pthread_create(&thread, NULL, complete_later, &errand)) {
        bail_out("pthread_create", "failed");
    }
    allreduce_call(&blocking);
    pthread_join(thread, NULL);
    allreduce_verify(&blocking);
    allreduce_verify(&errand.request);
    allreduce_close(&blocking);
    allreduce_close(&errand.request);
    MPI_Comm_free(&errand.request.comm);
}
