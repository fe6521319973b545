/*
 * The emulator's stand-in for kernels/platform.h: the same names, for a host compiler.
 */
#ifndef MCA_COLL_GPU_KERNELS_PLATFORM_H
#define MCA_COLL_GPU_KERNELS_PLATFORM_H

#include <stdint.h>

#include "../emu_kernel.h"

#define MCA_COLL_GPU_DEVICE static inline
#define MCA_COLL_GPU_METHOD inline
#define MCA_COLL_GPU_LAMBDA
#define MCA_COLL_GPU_UNROLL
#define MCA_COLL_GPU_KEEP_ROLLED

namespace coll_gpu
{

struct alignas(16) pack {
    uint32_t word[4];
};

template <typename Args, void Body(const Args &), int Threads>
const void *kernel_address()
{
    static const emu_kernel kernel = {
        EMU_KERNEL_MAGIC,
        __PRETTY_FUNCTION__,
        [](const void *args) { Body(*static_cast<const Args *>(args)); },
        sizeof(Args),
        Threads,
        false,
    };
    return &kernel;
}

MCA_COLL_GPU_DEVICE uint32_t load_relaxed(const uint32_t *at)
{
    return __atomic_load_n(static_cast<const uint32_t *>(emu_load_relaxed(at, sizeof(*at))),
                           __ATOMIC_RELAXED);
}

MCA_COLL_GPU_DEVICE void store_relaxed(uint32_t *at, uint32_t value)
{
    emu_store_relaxed(at, &value, sizeof(value));
}

/* All of a grid runs on one CPU thread. */
MCA_COLL_GPU_DEVICE void report(uint32_t *at, uint32_t value)
{
    store_relaxed(at, value);
}

MCA_COLL_GPU_DEVICE void await_previous_kernel()
{
}

MCA_COLL_GPU_DEVICE void let_next_kernel_begin()
{
}

MCA_COLL_GPU_DEVICE uint32_t fetch_add(uint32_t *at, uint32_t amount)
{
    const uint32_t old = load_relaxed(at);

    store_relaxed(at, old + amount);
    return old;
}

MCA_COLL_GPU_DEVICE void load_relaxed_if(bool wanted, const uint64_t *at, pack &pair)
{
    if (wanted) {
        const auto *from = static_cast<const uint64_t *>(emu_load_relaxed(at, sizeof(pair)));
        const uint64_t words[] = {__atomic_load_n(from, __ATOMIC_RELAXED),
                                  __atomic_load_n(from + 1, __ATOMIC_RELAXED)};
        __builtin_memcpy(&pair, words, sizeof(pair));
    }
}

MCA_COLL_GPU_DEVICE void store_relaxed_pair(uint64_t *at, uint64_t first, uint64_t second)
{
    const uint64_t pair[2] = {first, second};
    emu_store_relaxed(at, pair, sizeof(pair));
}

MCA_COLL_GPU_DEVICE void clear_flag(uint32_t *at)
{
    store_relaxed(at, 0);
}

MCA_COLL_GPU_DEVICE void acquire()
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

MCA_COLL_GPU_DEVICE void release()
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

/* All of a block runs on one CPU thread. */
MCA_COLL_GPU_DEVICE void drain()
{
}

MCA_COLL_GPU_DEVICE void release_earlier_work()
{
    release();
}

MCA_COLL_GPU_DEVICE int uniform(int value)
{
    return value;
}

MCA_COLL_GPU_DEVICE void nap()
{
    emu_nap();
}

/* Not every host compiler has a half type. */
MCA_COLL_GPU_DEVICE float float_of_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = 31 == exponent  ? (0 != fraction ? __builtin_nanf("") : __builtin_inff())
                       : 0 == exponent ? __builtin_ldexpf(float(fraction), -24)
                                       : __builtin_ldexpf(float(fraction + 1024), exponent - 25);
    return 0 != bits >> 15 ? -size : size;
}

MCA_COLL_GPU_DEVICE uint16_t half_of_float(float value)
{
    const int sign = __builtin_signbit(value) ? 0x8000 : 0;
    const float size = __builtin_fabsf(value);
    if (!(size < 65520)) {
        return uint16_t(sign | (__builtin_isnan(value) ? 0x7e00 : 0x7c00));
    }
    const int exponent = size < 0x1p-14F ? -14 : __builtin_ilogbf(size);
    return uint16_t(sign
                    | (((exponent + 14) << 10)
                       + int(__builtin_nearbyintf(__builtin_ldexpf(size, 10 - exponent)))));
}

MCA_COLL_GPU_DEVICE uint32_t thread_index()
{
    return emu_position_now()->thread.x;
}

MCA_COLL_GPU_DEVICE uint32_t block_threads()
{
    return emu_position_now()->block_size.x;
}

MCA_COLL_GPU_DEVICE uint32_t block_index()
{
    return emu_position_now()->block.x;
}

MCA_COLL_GPU_DEVICE uint32_t grid_blocks()
{
    return emu_position_now()->grid_size.x;
}

MCA_COLL_GPU_DEVICE void barrier()
{
    emu_barrier(false);
}

MCA_COLL_GPU_DEVICE bool barrier_any(bool mine)
{
    return emu_barrier(mine);
}

template <typename T>
MCA_COLL_GPU_DEVICE T &block_shared()
{
    static char key;
    return *static_cast<T *>(emu_block_shared(&key, sizeof(T)));
}

template <typename T>
MCA_COLL_GPU_DEVICE T load(const T *at)
{
    T value;
    __builtin_memcpy(static_cast<void *>(&value), emu_load(at, sizeof(T), alignof(T)), sizeof(T));
    return value;
}

MCA_COLL_GPU_DEVICE uint64_t load_constant(const uint64_t *near, const uint64_t *far,
                                           uint32_t index)
{
    return nullptr != far ? load(far + index) : near[index];
}

template <typename T>
MCA_COLL_GPU_DEVICE void load_if(bool wanted, const T *at, T &value)
{
    if (wanted) {
        value = load(at);
    }
}

MCA_COLL_GPU_DEVICE void load_streaming_if(bool wanted, const pack *at, pack &value)
{
    load_if(wanted, at, value);
}

template <typename T>
MCA_COLL_GPU_DEVICE void store(T *at, const T &value)
{
    emu_store(at, &value, sizeof(T), alignof(T));
}

} // namespace coll_gpu

#endif
