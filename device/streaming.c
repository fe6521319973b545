#include "device/streaming.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#    include <immintrin.h>
#endif

/* What is left of a copy. */
typedef struct {
    char *to;
    const char *from;
    size_t bytes;
} rest_t;

/*
 * Pairs with the GPU's release at the end of its work. Loads from write-combined memory are weakly
 * ordered, so they could pass the load that saw that end, or be served from a line that an earlier
 * copy fetched. On x86 the documented cure is MFENCE, which C11's fence need not be.
 */
static inline void fence(void)
{
#if defined(__x86_64__)
    _mm_mfence();
#elif defined(__aarch64__)
    __asm__ volatile("dmb osh" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

static inline bool is_aligned(const rest_t *rest, size_t width)
{
    return 0 == (uintptr_t) rest->from % width;
}

static inline bool can_load(const rest_t *rest, size_t width)
{
    return rest->bytes >= width && is_aligned(rest, width);
}

static inline void deliver(rest_t *rest, const void *loaded, size_t width)
{
    memcpy(rest->to, loaded, width);
    rest->to += width;
    rest->from += width;
    rest->bytes -= width;
}

/* Volatile, so that the compiler neither splits nor repeats a trip over the bus. */
#define MOVE(rest, type)                                                                           \
    do {                                                                                           \
        typedef __typeof__(type) __attribute__((may_alias)) word_t;                                \
        const type word = *(const volatile word_t *) (rest)->from;                                 \
        deliver(rest, &word, sizeof(word));                                                        \
    } while (0)

/* One ordinary load, the widest that is aligned and fits. */
static inline void move_word(rest_t *rest)
{
    if (can_load(rest, 8)) {
        MOVE(rest, uint64_t);
    } else if (can_load(rest, 4)) {
        MOVE(rest, uint32_t);
    } else if (can_load(rest, 2)) {
        MOVE(rest, uint16_t);
    } else {
        MOVE(rest, uint8_t);
    }
}

static void copy_portable(void *to, const void *from, size_t bytes)
{
    fence();
    for (rest_t rest = {to, from, bytes}; rest.bytes > 0;) {
        move_word(&rest);
    }
}

#ifdef __x86_64__

/* MOVNTDQA needs an aligned source, so each width leaves the ragged ends to the next narrower. */
__attribute__((target("sse4.1"))) static inline void move_up_to_16(rest_t *rest)
{
    if (can_load(rest, 16)) {
        const __m128i loaded = _mm_stream_load_si128((__m128i *) rest->from);
        deliver(rest, &loaded, sizeof(loaded));
    } else {
        move_word(rest);
    }
}

__attribute__((target("avx2"))) static inline void move_up_to_32(rest_t *rest)
{
    if (can_load(rest, 32)) {
        const __m256i loaded = _mm256_stream_load_si256((const __m256i *) rest->from);
        deliver(rest, &loaded, sizeof(loaded));
    } else {
        move_up_to_16(rest);
    }
}

__attribute__((target("avx512f"))) static inline void move_up_to_64(rest_t *rest)
{
    if (can_load(rest, 64)) {
        const __m512i loaded = _mm512_stream_load_si512((void *) rest->from);
        deliver(rest, &loaded, sizeof(loaded));
    } else {
        move_up_to_32(rest);
    }
}

__attribute__((target("sse4.1"))) static void copy_sse41(void *to, const void *from, size_t bytes)
{
    fence();
    for (rest_t rest = {to, from, bytes}; rest.bytes > 0;) {
        move_up_to_16(&rest);
    }
}

__attribute__((target("avx2"))) static void copy_avx2(void *to, const void *from, size_t bytes)
{
    fence();
    for (rest_t rest = {to, from, bytes}; rest.bytes > 0;) {
        move_up_to_32(&rest);
    }
}

__attribute__((target("avx512f"))) static void copy_avx512(void *to, const void *from, size_t bytes)
{
    fence();
    for (rest_t rest = {to, from, bytes}; rest.bytes > 0;) {
        move_up_to_64(&rest);
    }
}

#endif

const mca_coll_gpu_stream_form_t *mca_coll_gpu_stream_forms(void)
{
    static const mca_coll_gpu_stream_form_t forms[] = {
#ifdef __x86_64__
        {"avx512", copy_avx512},     {"avx2", copy_avx2}, {"sse4.1", copy_sse41},
#endif
        {"portable", copy_portable}, {NULL, NULL},
    };

#ifdef __x86_64__
    /* These also ask whether the system saves the registers. Each form uses those after it. */
    if (!__builtin_cpu_supports("sse4.1")) {
        return &forms[3];
    }
    if (!__builtin_cpu_supports("avx2")) {
        return &forms[2];
    }
    if (!__builtin_cpu_supports("avx512f")) {
        return &forms[1];
    }
#endif
    return forms;
}

void mca_coll_gpu_stream_from(void *to, const void *from, size_t bytes)
{
    mca_coll_gpu_stream_forms()->copy(to, from, bytes);
}
