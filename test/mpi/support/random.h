/*
 * Seeded random numbers (SplitMix64). Ranks that use the same seed draw the same numbers.
 */
#ifndef TEST_MPI_RANDOM_H
#define TEST_MPI_RANDOM_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint64_t state;
} random_t;

static inline uint64_t random_next(random_t *random)
{
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* One of many unrelated sequences of a seed, such as one for each rank. */
static inline random_t random_stream(uint64_t seed, uint64_t stream)
{
    random_t random = {seed};
    random.state = random_next(&random) + stream;
    return (random_t){random_next(&random)};
}

static inline uint64_t random_below(random_t *random, uint64_t limit)
{
    return 0 == limit ? 0 : random_next(random) % limit;
}

static inline bool random_one_in(random_t *random, uint64_t times)
{
    return 0 == random_below(random, times);
}

/* From 0 to `most`, with each order of magnitude about as likely as the next. */
static inline uint64_t random_size(random_t *random, uint64_t most)
{
    int bits = 64 - __builtin_clzll(most | 1);
    return random_below(random, (most >> random_below(random, bits)) + 1);
}

static inline void random_fill(random_t *random, char *to, size_t bytes)
{
    for (; bytes >= sizeof(uint64_t); bytes -= sizeof(uint64_t), to += sizeof(uint64_t)) {
        uint64_t bits = random_next(random);
        memcpy(to, &bits, sizeof(bits));
    }
    uint64_t bits = random_next(random);
    memcpy(to, &bits, bytes);
}

/* Puts 0 to count - 1 in a random order. */
static inline void random_order(random_t *random, int *order, int count)
{
    for (int i = 0; i < count; i++) {
        int other = (int) random_below(random, i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

#endif
