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

/* Rank 1 starts a request with rank 0, which so claims its pool, and stays outside MPI until
 * `meanwhile` sets its flag on another rank. For a job of four ranks. */
static void while_rank_1_is_away(void (*meanwhile)(MPI_Comm, MPI_Comm, atomic_bool *))
{
    MPI_Comm halves = hot_part(job.rank / 2), alternate = hot_part(job.rank % 2);
    allreduce_t stalled = {.comm = halves, .form = NONBLOCKING, .count = 25};
    atomic_bool *through;
    MPI_Win window;

    MPI_Win_allocate_shared(0 == job.rank ? sizeof(*through) : 0, 1, MPI_INFO_NULL, job.comm,
                            &through, &window);
    MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &through);
    *through = false;
    allreduce_open(&stalled);
    allreduce_prepare(&stalled);
    MPI_Barrier(job.comm);

    usleep(100000 * (1 == job.rank ? 0 : 1 + job.rank));
    if (job.rank < 2) {
        allreduce_start(&stalled);
    }
    if (1 == job.rank) {
        check(await_flag(through, 20), "the others waited for rank 1");
    } else {
        meanwhile(alternate, halves, through);
    }
    if (job.rank < 2) {
        MPI_Wait(&stalled.request, MPI_STATUS_IGNORE);
        allreduce_verify(&stalled);
    }
    allreduce_close(&stalled);
    MPI_Win_free(&window);
    MPI_Comm_free(&halves);
    MPI_Comm_free(&alternate);
}

static void sum_on_host(MPI_Comm of_0_and_2, MPI_Comm of_2_and_3, atomic_bool *through)
{
    (void) of_2_and_3;
    if (3 != job.rank) {
        check_allreduce((allreduce_t){.comm = of_0_and_2,
                                      .form = NONBLOCKING,
                                      .count = 2,
                                      .from.memory = HOST,
                                      .to.memory = HOST},
                        1);
        *through = true;
    }
}

CASE(contention, a_short_host_request_does_not_wait_for_a_rank_of_another_communicator)
{
    while_rank_1_is_away(sum_on_host);
}

static void overtake(MPI_Comm of_0_and_2, MPI_Comm of_2_and_3, atomic_bool *through)
{
    allreduce_t queued = {.comm = of_0_and_2, .form = NONBLOCKING, .count = 25};

    allreduce_open(&queued);
    allreduce_prepare(&queued);
    if (3 != job.rank) {
        allreduce_start(&queued);
    }
    if (0 != job.rank) {
        check_allreduce((allreduce_t){.comm = of_2_and_3, .count = 25}, 1);
        *through = true;
    }
    if (3 != job.rank) {
        MPI_Wait(&queued.request, MPI_STATUS_IGNORE);
        allreduce_verify(&queued);
    }
    allreduce_close(&queued);
}

CASE(contention, a_call_that_waits_for_one_pool_does_not_keep_others_from_the_rest)
{
    while_rank_1_is_away(overtake);
}

typedef struct {
    allreduce_t request;
    atomic_bool completed;
} errand_t;

static void hold_stream(hipStream_t stream, hipError_t status, void *errand)
{
    (void) stream, (void) status;
    check(await_flag(&((errand_t *) errand)->completed, 20), "the request waited for the stream");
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
    thread = start_thread(complete_later, &errand);
    allreduce_call(&blocking);
    pthread_join(thread, NULL);
    allreduce_verify(&blocking);
    allreduce_verify(&errand.request);
    allreduce_close(&blocking);
    allreduce_close(&errand.request);
    MPI_Comm_free(&errand.request.comm);
}

static void nap(hipStream_t stream, hipError_t status, void *pending)
{
    (void) stream, (void) status;
    usleep(20000);
    --*(atomic_int *) pending;
}

static void *feed_stream(void *completed)
{
    atomic_int pending = 0;

    own_gpu();
    for (int naps = 0; !*(atomic_bool *) completed; usleep(1000)) {
        if (pending < 4) {
            pending++;
            GPU(hipStreamAddCallback(NULL, nap, &pending, 0));
            if (!check(++naps < 1000, "the call waited for later work")) {
                break;
            }
        }
    }
    GPU(hipStreamSynchronize(NULL));
    return NULL;
}

CASE(contention, a_call_ends_while_another_thread_keeps_the_default_stream_busy)
{
    allreduce_t call = {.count = 25};
    atomic_bool completed = false;
    pthread_t thread;

    allreduce_open(&call);
    allreduce_repeat(&call, 3);
    allreduce_prepare(&call);
    thread = start_thread(feed_stream, &completed);
    usleep(50000);
    allreduce_call(&call);
    completed = true;
    pthread_join(thread, NULL);
    allreduce_verify(&call);
    allreduce_close(&call);
}
