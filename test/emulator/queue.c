/*
 * Runs the queues, and orders the null stream against the blocking ones.
 */
#include "queue.h"

#include <sched.h>
#include <unistd.h>

#define TURNS_BEFORE_SLEEP 2000

struct job {
    struct job *next;
    struct emu_mark after[EMU_QUEUES];
    emu_work *work;
    _Alignas(64) char argument[];
};

struct emu_queue {
    bool started;
    pthread_cond_t wake;
    struct job *first, *last;
    _Atomic uint64_t submitted, done;
    uint64_t last_blocking; /* the latest job of a blocking stream, the null stream included */
};

struct ihipStream_t {
    int gpu, queue, priority;
    unsigned flags;
    uint64_t last;
    hipStream_t next;
};

static struct gpu {
    struct emu_queue queues[EMU_QUEUES];
    struct ihipStream_t null_stream; /* on queue 0 */
    unsigned streams_made;
} gpus[EMU_MAX_GPUS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hipStream_t streams;

bool emu_reached(struct emu_mark mark)
{
    return NULL == mark.queue || mark.queue->done >= mark.number;
}

void emu_pause(unsigned *turns)
{
    if (*turns < TURNS_BEFORE_SLEEP) {
        ++*turns;
        sched_yield();
    } else {
        usleep(50);
    }
}

void emu_await(struct emu_mark mark)
{
    for (unsigned turns = 0; !emu_reached(mark);) {
        emu_pause(&turns);
    }
}

static void await_tail(struct emu_queue *queue)
{
    emu_await((struct emu_mark){queue, queue->submitted});
}

void emu_drain(uint64_t mask)
{
    for (int gpu = 0; gpu < emu_config()->gpus; gpu++) {
        for (int i = 0; i < EMU_QUEUES && 0 != (mask & EMU_BIT(gpu)); i++) {
            await_tail(&gpus[gpu].queues[i]);
        }
    }
}

hipStream_t emu_create_stream(unsigned flags, int priority)
{
    hipStream_t stream = emu_new(sizeof(*stream));
    stream->gpu = emu_current_gpu();
    stream->flags = flags;
    stream->priority = priority;
    emu_use_gpu(stream->gpu);
    pthread_mutex_lock(&lock);
    stream->queue = (int) (++gpus[stream->gpu].streams_made % EMU_QUEUES);
    stream->next = streams;
    streams = stream;
    pthread_mutex_unlock(&lock);
    return stream;
}

/* Jobs do not refer to their stream, so they outlive it. */
static void destroy_matching(hipStream_t stream, int gpu)
{
    pthread_mutex_lock(&lock);
    for (hipStream_t *link = &streams; NULL != *link;) {
        hipStream_t each = *link;
        if (each == stream || each->gpu == gpu) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

void emu_destroy_stream(hipStream_t stream)
{
    destroy_matching(stream, -1);
}

void emu_destroy_streams(int gpu)
{
    destroy_matching(NULL, gpu);
}

hipError_t emu_resolve(hipStream_t *stream)
{
    EMU_REQUIRE(NULL != *stream || !emu_null_stream_breaks_capture(),
                hipErrorStreamCaptureImplicit);
    pthread_mutex_lock(&lock);
    hipStream_t found = streams;
    if (NULL == *stream || hipStreamPerThread == *stream) {
        found = &gpus[emu_current_gpu()].null_stream;
        found->gpu = emu_current_gpu();
    } else {
        while (NULL != found && found != *stream) {
            found = found->next;
        }
    }
    pthread_mutex_unlock(&lock);
    EMU_REQUIRE(NULL != found, hipErrorInvalidHandle);
    *stream = found;
    return hipSuccess;
}

int emu_stream_gpu(hipStream_t stream)
{
    return stream->gpu;
}

unsigned emu_stream_flags(hipStream_t stream)
{
    return stream->flags;
}

int emu_stream_priority(hipStream_t stream)
{
    return stream->priority;
}

/* Its own work, and for the null stream that of all blocking streams. */
static void own_marks(hipStream_t stream, struct emu_mark marks[EMU_QUEUES])
{
    struct gpu *gpu = &gpus[stream->gpu];
    for (int i = 0; i < EMU_QUEUES; i++) {
        marks[i].queue = &gpu->queues[i];
        marks[i].number = stream == &gpu->null_stream ? gpu->queues[i].last_blocking
                          : i == stream->queue        ? stream->last
                                                      : 0;
    }
}

/* What the stream's next job waits for in other queues. */
static void prior_marks(hipStream_t stream, struct emu_mark marks[EMU_QUEUES])
{
    own_marks(stream, marks);
    if (hipStreamNonBlocking != stream->flags && 0 != stream->queue) {
        marks[0].number = gpus[stream->gpu].null_stream.last;
    }
}

void emu_stream_marks(hipStream_t stream, struct emu_mark marks[EMU_QUEUES])
{
    pthread_mutex_lock(&lock);
    own_marks(stream, marks);
    pthread_mutex_unlock(&lock);
}

void emu_await_turn(hipStream_t stream)
{
    struct emu_mark marks[EMU_QUEUES];
    pthread_mutex_lock(&lock);
    prior_marks(stream, marks);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < EMU_QUEUES; i++) {
        emu_await(marks[i]);
    }
    await_tail(marks[stream->queue].queue);
}

static void *serve(void *argument)
{
    struct emu_queue *queue = argument;
    /* A batch thread does not preempt its waker, so work is not done before its call returns. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    pthread_setname_np(pthread_self(), "gpu-queue");
    for (;;) {
        pthread_mutex_lock(&lock);
        while (NULL == queue->first) {
            pthread_cond_wait(&queue->wake, &lock);
        }
        struct job *job = queue->first;
        queue->first = job->next;
        pthread_mutex_unlock(&lock);

        for (int i = 0; i < EMU_QUEUES; i++) {
            emu_await(job->after[i]);
        }
        job->work(job->argument);
        free(job);
        queue->done++;
    }
    return NULL;
}

static void start(struct emu_queue *queue)
{
    pthread_t thread;
    pthread_cond_init(&queue->wake, NULL);
    if (0 != pthread_create(&thread, NULL, serve, queue)) {
        EMU_ABORT("cannot start a thread for a queue");
    }
    pthread_detach(thread);
    queue->started = true;
}

struct emu_mark emu_submit(hipStream_t stream, emu_work *work, const void *argument, size_t size)
{
    if (emu_capture(stream, work, argument, size)) {
        return (struct emu_mark){0};
    }
    struct job *job = aligned_alloc(64, EMU_ROUND_UP(sizeof(*job) + size, 64));
    if (NULL == job) {
        EMU_ABORT("the host is out of memory");
    }
    job->next = NULL;
    job->work = work;
    memcpy(job->argument, argument, size);

    struct emu_queue *queue = &gpus[stream->gpu].queues[stream->queue];
    pthread_mutex_lock(&lock);
    if (!queue->started) {
        start(queue);
    }
    prior_marks(stream, job->after);
    *(NULL == queue->first ? &queue->first : &queue->last->next) = job;
    queue->last = job;
    struct emu_mark mark = {queue, ++queue->submitted};
    stream->last = mark.number;
    if (hipStreamNonBlocking != stream->flags) {
        queue->last_blocking = mark.number;
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&queue->wake);
    return mark;
}
