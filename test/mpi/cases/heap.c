/*
 * A call on host memory leaves the heap alone. This bites where UCX is loaded, which hooks sbrk.
 */
#include "test/mpi/support/both.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK = 60000, /* too short for malloc to map it */
    BLOCKS = 64,
    ROUNDS = 100,
};

typedef struct {
    long one, sum, calls;
    atomic_bool stop;
} counter_t;

static void *count(void *argument)
{
    counter_t *counter = argument;
    for (; !counter->stop; counter->calls++) {
        MPI_Reduce_local(&counter->one, &counter->sum, 1, MPI_LONG, MPI_SUM);
    }
    return NULL;
}

/* Returns how many blocks lost their contents. */
static int grow_and_shrink_heap(void)
{
    char *volatile blocks[BLOCKS];
    int lost = 0;
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = malloc(BLOCK);
        memset(blocks[i], 1, BLOCK);
    }
    for (int i = BLOCKS - 1; i >= 0; i--) {
        lost += NULL != memchr(blocks[i], 0, BLOCK);
        free(blocks[i]);
    }
    return lost;
}

CASE(threads, the_heap_may_grow_while_another_thread_passes_buffers_in_it)
{
    int lost = 0;
    if (skip_without_threads()) {
        return;
    }
    counter_t *counter = allocate(sizeof(*counter));
    counter->one = 1;
    const pthread_t thread = start_thread(count, counter);
    for (int round = 0; round < ROUNDS; round++) {
        lost += grow_and_shrink_heap();
    }
    counter->stop = true;
    pthread_join(thread, NULL);
    check(0 == lost, "%d blocks lost their contents", lost);
    check(counter->sum == counter->calls, "%ld calls gave %ld", counter->calls, counter->sum);
    free(counter);
}
