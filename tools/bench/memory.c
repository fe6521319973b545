/*
 * Patterns are made and compared on the host, in long chunks: no kernel has to wait for its turn
 * on a shared GPU. Every function returns with the device idle.
 */
#include "coll_gpu_bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first two count floats. Four poison bytes make a negative float, which no pattern holds. */
enum {
    CHUNK = 1 << 20,
    GUARD = 16,
    POISON = 0xc7,
    LARGE_PAGE = 2 << 20
};

static float *transfer; /* pinned, unless the buffers are on the host */
static float *expected;

static bool on_host(void)
{
    return MEMORY_HOST == options.memory;
}

static size_t guarded_bytes(int count)
{
    return ((size_t) count + GUARD) * sizeof(float);
}

void memory_open(void)
{
    expected = job_malloc(CHUNK * sizeof(float));
    if (!on_host()) {
        GPU(hipHostMalloc((void **) &transfer, CHUNK * sizeof(float), hipHostMallocDefault));
    }
}

void memory_close(void)
{
    free(expected);
    arena_close();
    if (!on_host()) {
        GPU(hipHostFree(transfer));
    }
}

float *memory_allocate(int count)
{
    void *buffer = NULL;
    switch (options.memory) {
    case MEMORY_DEVICE:
        GPU(hipMalloc(&buffer, guarded_bytes(count)));
        break;
    case MEMORY_ROUNDED:
        GPU(hipMalloc(&buffer, (guarded_bytes(count) + LARGE_PAGE - 1) / LARGE_PAGE * LARGE_PAGE));
        break;
    case MEMORY_ARENA:
    case MEMORY_VIRTUAL:
        buffer = arena_allocate(guarded_bytes(count));
        break;
    case MEMORY_POOL:
        GPU(hipMallocAsync(&buffer, guarded_bytes(count), job.stream));
        GPU(hipStreamSynchronize(job.stream));
        break;
    case MEMORY_HOST:
        buffer = job_malloc(guarded_bytes(count));
        break;
    }
    return buffer;
}

void memory_free(float *buffer)
{
    switch (options.memory) {
    case MEMORY_DEVICE:
    case MEMORY_ROUNDED:
        GPU(hipFree(buffer));
        break;
    case MEMORY_ARENA:
    case MEMORY_VIRTUAL:
        arena_free();
        break;
    case MEMORY_POOL:
        GPU(hipFreeAsync(buffer, job.stream));
        GPU(hipStreamSynchronize(job.stream));
        break;
    case MEMORY_HOST:
        free(buffer);
        break;
    }
}

void memory_poison(float *buffer, int count)
{
    if (on_host()) {
        memset(buffer, POISON, guarded_bytes(count));
    } else {
        GPU(hipMemsetAsync(buffer, POISON, guarded_bytes(count), job.stream));
        GPU(hipStreamSynchronize(job.stream));
    }
}

void memory_fill(float *buffer, int count, pattern_fn *pattern, const problem_t *problem,
                 unsigned seed)
{
    if (on_host()) {
        pattern(problem, seed, 0, count, buffer);
        return;
    }
    for (int first = 0, length; first < count; first += length) {
        length = count - first < CHUNK ? count - first : CHUNK;
        pattern(problem, seed, first, length, transfer);
        GPU(hipMemcpyAsync(buffer + first, transfer, length * sizeof(float), hipMemcpyHostToDevice,
                           job.stream));
        GPU(hipStreamSynchronize(job.stream));
    }
}

/* Compares part of a buffer with expected[]. */
static bool matches(const float *buffer, int first, int length, int count)
{
    const float *found = buffer + first;
    size_t bytes = length * sizeof(float);

    if (!on_host()) {
        GPU(hipMemcpyAsync(transfer, found, bytes, hipMemcpyDeviceToHost, job.stream));
        GPU(hipStreamSynchronize(job.stream));
        found = transfer;
    }
    if (0 == memcmp(found, expected, bytes)) {
        return true;
    }
    int at = 0;
    while (at < length - 1 && found[at] == expected[at]) {
        ++at;
    }
    fprintf(stderr, "rank %d: element %ld of a result of %d is %g, not %g\n", job.rank,
            (long) first + at, count, found[at], expected[at]);
    return false;
}

bool memory_check(const float *buffer, int count, pattern_fn *pattern, const problem_t *problem,
                  unsigned seed)
{
    for (int first = 0, length; first < count; first += length) {
        length = count - first < CHUNK ? count - first : CHUNK;
        pattern(problem, seed, first, length, expected);
        if (!matches(buffer, first, length, count)) {
            return false;
        }
    }
    memset(expected, POISON, GUARD * sizeof(float));
    return matches(buffer, count, GUARD, count);
}
