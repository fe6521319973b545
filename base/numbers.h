/* Sets of up to 64 small numbers, rounding, and a clock. */
#ifndef MCA_COLL_GPU_NUMBERS_H
#define MCA_COLL_GPU_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>

#define MCA_COLL_GPU_COUNT(array) ((int) (sizeof(array) / sizeof((array)[0])))

/* Runs over the members of a set, lowest first. */
#define MCA_COLL_GPU_FOREACH_BIT(i, set)                                                           \
    for (uint64_t i##_left = (set), i##_go = 1; i##_go; i##_go = 0)                                \
        for (int i /* NOLINT(bugprone-macro-parentheses) */;                                       \
             0 != i##_left && ((i) = lowest(i##_left), true); i##_left &= i##_left - 1)

/* The same from `start` up, and then round from 0. */
#define MCA_COLL_GPU_FOREACH_BIT_FROM(i, set, start)                                               \
    for (uint64_t i##_from = (start), i##_left = rotated(set, i##_from), i##_go = 1; i##_go;       \
         i##_go = 0)                                                                               \
        for (int i /* NOLINT(bugprone-macro-parentheses) */;                                       \
             0 != i##_left && ((i) = (int) ((lowest(i##_left) + i##_from) % 64), true);            \
             i##_left &= i##_left - 1)

static inline uint64_t rotated(uint64_t set, uint64_t by)
{
    return set >> by % 64 | set << (64 - by) % 64;
}

static inline uint64_t bit(int i)
{
    return UINT64_C(1) << (i & 63);
}

static inline bool has(uint64_t set, int i)
{
    return 0 != (set & bit(i));
}

/* The set of 0 to count - 1. */
static inline uint64_t first_bits(int count)
{
    return count >= 64 ? UINT64_MAX : bit(count) - 1;
}

static inline int lowest(uint64_t set)
{
    return __builtin_ctzll(set);
}

static inline int count_bits(uint64_t set)
{
    return __builtin_popcountll(set);
}

/* Of a positive number. */
static inline int floor_log2(uint64_t value)
{
    return 63 - __builtin_clzll(value);
}

static inline int ceil_log2(uint64_t value)
{
    return value <= 1 ? 0 : floor_log2(value - 1) + 1;
}

static inline size_t divide_up(size_t value, size_t by)
{
    return (value + by - 1) / by;
}

static inline size_t round_up(size_t value, size_t to)
{
    return divide_up(value, to) * to;
}

typedef struct {
    size_t at, bytes;
} mca_coll_gpu_range_t;

/* Part `index` of `parts` nearly equal parts, which begin at multiples of `unit` within the whole.
 * None is longer than part 0, and the last ones may be empty. */
static inline mca_coll_gpu_range_t part_of(mca_coll_gpu_range_t whole, size_t index, size_t parts,
                                           size_t unit)
{
    const size_t each = divide_up(whole.bytes, parts * unit) * unit;
    const size_t at = MIN(index * each, whole.bytes);

    return (mca_coll_gpu_range_t){whole.at + at, MIN(each, whole.bytes - at)};
}

/* The bytes that two ranges have in common. */
static inline mca_coll_gpu_range_t overlap_of(mca_coll_gpu_range_t a, mca_coll_gpu_range_t b)
{
    const size_t at = MAX(a.at, b.at);
    const size_t end = MIN(a.at + a.bytes, b.at + b.bytes);

    return (mca_coll_gpu_range_t){at, end > at ? end - at : 0};
}

/* One step of FNV-1a, a word at a time. */
static inline uint64_t hash_in(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * UINT64_C(0x100000001b3);
}

static inline uint64_t hash_of_bytes(const void *data, size_t bytes)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < bytes; ++i) {
        hash = hash_in(hash, ((const unsigned char *) data)[i]);
    }
    return hash;
}

static inline double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double) now.tv_sec * 1e6 + (double) now.tv_nsec * 1e-3;
}

#endif
