/*
 * Bursts of back-to-back calls of random size, type and algorithm, with ranks late at random. A
 * round is 500 calls.
 */
#include "test/mpi/support/both.h"

#include <malloc.h>
#include <unistd.h>

enum {
    KEPT = 5, /* calls of each collective in a burst */
    BURSTS_A_ROUND = 50,
    HOST_ALGORITHM = 3,
};

/* Algorithms have numbers, of which 0 is auto. */
static void force(const char *parameter, int algorithm)
{
    MPI_T_cvar_handle handle;
    int index, count;
    check(MPI_SUCCESS == MPI_T_cvar_get_index(parameter, &index)
              && MPI_SUCCESS == MPI_T_cvar_handle_alloc(index, NULL, &handle, &count)
              && MPI_SUCCESS == MPI_T_cvar_write(handle, &algorithm)
              && MPI_SUCCESS == MPI_T_cvar_handle_free(&handle),
          "%s cannot be set", parameter);
}

static void open_any(allreduce_t *sum, allgatherv_t *gather, random_t *random)
{
    *sum = (allreduce_t){.seed = random_next(random), .any_route = true};
    do {
        sum->element = &elements[random_below(random, element_count)];
        sum->operation = (operation_t) random_below(random, OPERATIONS);
    } while (!allows(sum->element, sum->operation));
    sum->count = 1 + (int) random_size(random, job.max_bytes / sum->element->extent);
    sum->in_place = random_one_in(random, 3);
    allreduce_open(sum);

    *gather = (allgatherv_t){.seed = random_next(random), .any_route = true};
    gather->in_place = random_one_in(random, 3);
    const int total = 2 + (int) random_size(random, job.max_bytes / 4);
    allgatherv_divide(gather, (shape_t) random_below(random, SHAPES), total, random);
    allgatherv_open(gather);
}

static void burst(allreduce_t *sums, allgatherv_t *gathers, random_t *random)
{
    for (int i = 0; i < KEPT; i++) {
        allreduce_prepare(&sums[i]);
        allgatherv_prepare(&gathers[i]);
    }
    for (int i = 0; i < KEPT; i++) {
        force("coll_gpu_allreduce_algorithm", (int) random_below(random, 5));
        force("coll_gpu_allgatherv_algorithm", (int) random_below(random, 6));
        if ((int) random_below(random, 64 * (uint64_t) job.ranks) == job.rank) {
            usleep(200);
        }
        allreduce_call(&sums[i]);
        allgatherv_call(&gathers[i]);
    }
    for (int i = 0; i < KEPT; i++) {
        allreduce_verify(&sums[i]);
        allgatherv_verify(&gathers[i]);
    }
}

static size_t heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void soak(int rounds, random_t *random)
{
    allreduce_t sums[KEPT];
    allgatherv_t gathers[KEPT];
    for (int i = 0; i < KEPT; i++) {
        open_any(&sums[i], &gathers[i], random);
    }
    for (int i = 0; i < rounds * BURSTS_A_ROUND; i++) {
        burst(sums, gathers, random);
        if (random_one_in(random, 24)) {
            const size_t replaced = random_below(random, KEPT);
            allreduce_close(&sums[replaced]);
            allgatherv_close(&gathers[replaced]);
            open_any(&sums[replaced], &gathers[replaced], random);
        }
    }
    for (int i = 0; i < KEPT; i++) {
        allreduce_close(&sums[i]);
        allgatherv_close(&gathers[i]);
    }
}

/* Where the host algorithm is forced, a type with padding goes below. The buffers for that have a
 * fixed size, but are allocated at their first use, which must not count as growth. */
static void use_every_type_on_the_host(void)
{
    force("coll_gpu_allreduce_algorithm", HOST_ALGORITHM);
    for (int i = 0; i < element_count * OPERATIONS; i++) {
        const allreduce_t sum = {.element = &elements[i / OPERATIONS],
                                 .operation = (operation_t) (i % OPERATIONS),
                                 .count = 25,
                                 .any_route = true};

        if (allows(sum.element, sum.operation)) {
            check_allreduce(sum, 1);
        }
    }
}

/* After a call that lets the peers drop what was freed. */
static size_t free_device_memory(void)
{
    size_t bytes = 0, total;
    check_both((allreduce_t){.count = 25, .any_route = true}, 1);
    MPI_Barrier(job.comm);
    GPU(hipMemGetInfo(&bytes, &total));
    MPI_Barrier(job.comm);
    return bytes;
}

CASE(soak, any_algorithm_may_follow_any_other_and_memory_stays_flat)
{
    random_t random = {job.seed};
    int level;
    if (skip_unless(own_gpu() >= 0, "it needs a GPU")) {
        return;
    }
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    use_every_type_on_the_host();
    soak(1, &random);
    const size_t device = free_device_memory(), heap = heap_in_use();

    soak(job.rounds, &random);
    check(free_device_memory() + 16 * MIB >= device, "device memory has grown");
    check(heap_in_use() <= heap + 4 * MIB, "the heap grew from %zu to %zu", heap, heap_in_use());
    force("coll_gpu_allreduce_algorithm", 0);
    force("coll_gpu_allgatherv_algorithm", 0);
    MPI_T_finalize();
}

CASE(soak, ranks_that_force_different_algorithms_get_an_error)
{
    allreduce_t call = {.count = 25};
    int level;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    allreduce_open(&call);
    allreduce_repeat(&call, 1);
    force("coll_gpu_allreduce_algorithm", 0 == job.rank ? 1 : HOST_ALGORITHM);
    check(MPI_SUCCESS
              != MPI_Allreduce(call.send.data, call.receive.data, 25, MPI_FLOAT, MPI_SUM, job.comm),
          "the call succeeded");
    force("coll_gpu_allreduce_algorithm", 0);
    allreduce_close(&call);
    MPI_T_finalize();
}
