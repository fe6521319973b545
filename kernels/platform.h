/*
 * Everything in which HIP and CUDA kernels differ: how a kernel is declared, where a thread is,
 * and the memory primitives. Kernels reach memory through these primitives alone.
 */
#ifndef MCA_COLL_GPU_KERNELS_PLATFORM_H
#define MCA_COLL_GPU_KERNELS_PLATFORM_H

#include <stdint.h>

#if defined(__HIPCC__)
#    include <hip/hip_runtime.h>
#endif

#define MCA_COLL_GPU_DEVICE static __device__ __forceinline__
#define MCA_COLL_GPU_METHOD __device__ __forceinline__
#define MCA_COLL_GPU_LAMBDA __attribute__((always_inline))
#define MCA_COLL_GPU_UNROLL _Pragma("unroll")
#define MCA_COLL_GPU_KEEP_ROLLED _Pragma("unroll 1")

namespace coll_gpu
{

/* Sixteen bytes, the unit of work of a thread. */
struct alignas(16) pack {
    uint32_t word[4];
};

#if defined(__HIPCC__)

/* The arguments are read where they lie: indexing the parameter would copy it to scratch memory. */
template <typename Args, void Body(const Args &), int Threads>
__global__ void __launch_bounds__(Threads) kernel(const Args)
{
#    if defined(__HIP_DEVICE_COMPILE__)
    Body(*(const Args *) __builtin_amdgcn_kernarg_segment_ptr());
#    endif
}

/* A flat access might be to shared memory, so a wait for either kind would wait for both. */
template <typename T>
MCA_COLL_GPU_DEVICE auto in_global(T *at)
{
    return (__attribute__((address_space(1))) T *) at;
}

/* Word by word, the compiler would move a pack as twelve bytes and four. */
using pack_vector = uint32_t __attribute__((ext_vector_type(4)));

/* A word that no one changes while the kernel runs: of `far` if there is one, or else of `near`,
 * in the arguments. As a constant it takes a scalar load, which does not wait for the data's. */
MCA_COLL_GPU_DEVICE uint64_t load_constant(const uint64_t *near, const uint64_t *far,
                                           uint32_t index)
{
    return (
        (const __attribute__((address_space(4))) uint64_t *) (nullptr != far ? far : near))[index];
}

MCA_COLL_GPU_DEVICE uint32_t load_relaxed(const uint32_t *at)
{
    return __hip_atomic_load(in_global(at), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}

MCA_COLL_GPU_DEVICE void store_relaxed(uint32_t *at, uint32_t value)
{
    __hip_atomic_store(in_global(at), value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}

/* For a flag in our own memory that has had its last value. Nobody waits for the zero, so it needs
 * no release. */
MCA_COLL_GPU_DEVICE void clear_flag(uint32_t *at)
{
    __hip_atomic_store(in_global(at), 0U, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}

/* Atomic among the threads of this GPU. Returns the old value. */
MCA_COLL_GPU_DEVICE uint32_t fetch_add(uint32_t *at, uint32_t amount)
{
    return __hip_atomic_fetch_add(in_global(at), amount, __ATOMIC_RELAXED,
                                  __HIP_MEMORY_SCOPE_AGENT);
}

/* Two 8-byte words, each of them atomic. */
MCA_COLL_GPU_DEVICE void load_relaxed_if(bool wanted, const uint64_t *at, pack &pair)
{
    if (wanted) {
        const uint64_t words[] = {
            __hip_atomic_load(in_global(at), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM),
            __hip_atomic_load(in_global(at + 1), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM)};

        __builtin_memcpy(&pair, words, sizeof(pair));
    }
}

MCA_COLL_GPU_DEVICE void load_if(bool wanted, const pack *at, pack &value)
{
    /* Merged word by word after the branch, each load would be copied, and so awaited, at once.
     * Read word by word before it, Clang 21 reads into the next pack and puts both in scratch. */
    auto words = __builtin_bit_cast(pack_vector, value);

    if (wanted) {
        words = *in_global(reinterpret_cast<const pack_vector *>(at));
    }
    value = {{words.x, words.y, words.z, words.w}};
}

MCA_COLL_GPU_DEVICE void load_streaming_if(bool wanted, const pack *at, pack &value)
{
    load_if(wanted, at, value);
}

MCA_COLL_GPU_DEVICE void load_if(bool wanted, const uint32_t *at, uint32_t &value)
{
    if (wanted) {
        value = *in_global(at);
    }
}

MCA_COLL_GPU_DEVICE pack load(const pack *at)
{
    pack value{};

    load_if(true, at, value);
    return value;
}

MCA_COLL_GPU_DEVICE void store(pack *at, const pack &value)
{
    *in_global(reinterpret_cast<pack_vector *>(at)) =
        pack_vector{value.word[0], value.word[1], value.word[2], value.word[3]};
}

MCA_COLL_GPU_DEVICE void store_relaxed_pair(uint64_t *at, uint64_t first, uint64_t second)
{
    __hip_atomic_store(in_global(at), first, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
    __hip_atomic_store(in_global(at + 1), second, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}

MCA_COLL_GPU_DEVICE void acquire()
{
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "");
}

/* Clang 21 can drop the fence's own wait, and a flag could then overtake the write-back. */
MCA_COLL_GPU_DEVICE void release()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
    __builtin_amdgcn_s_waitcnt(0);
}

/* A barrier alone does not wait for a wavefront's stores to leave the compute unit, and another
 * wavefront's release would not cover them. Once they have reached the L2 cache, one release
 * writes them all back. Only CDNA counts stores in the counter that s_waitcnt waits for. */
MCA_COLL_GPU_DEVICE void drain()
{
#    if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_waitcnt(0);
#    else
    release();
#    endif
}

/* The end of a kernel may release at agent scope only. */
MCA_COLL_GPU_DEVICE void release_earlier_work()
{
    release();
}

/* Tells the compiler that all threads have this value, so that what depends on it stays scalar. */
MCA_COLL_GPU_DEVICE int uniform(int value)
{
    return __builtin_amdgcn_readfirstlane(value);
}

MCA_COLL_GPU_DEVICE void nap()
{
    __builtin_amdgcn_s_sleep(1);
}

/* Stores a word from which the host concludes nothing about data, so it needs no release. It has
 * one here all the same: the compiler may merge it with a flag's store, and the ISA's test then
 * could not tell them apart. */
MCA_COLL_GPU_DEVICE void report(uint32_t *at, uint32_t value)
{
    release();
    store_relaxed(at, value);
}

/* A kernel here never begins before the one ahead of it has ended. */
MCA_COLL_GPU_DEVICE void await_previous_kernel()
{
}

MCA_COLL_GPU_DEVICE void let_next_kernel_begin()
{
}

MCA_COLL_GPU_DEVICE float float_of_half(uint16_t bits)
{
    return __builtin_bit_cast(_Float16, bits);
}

MCA_COLL_GPU_DEVICE uint16_t half_of_float(float value)
{
    return __builtin_bit_cast(uint16_t, _Float16(value));
}

#else

template <typename Args, void Body(const Args &), int Threads>
__global__ void __launch_bounds__(Threads, 1) kernel(const __grid_constant__ Args args)
{
    Body(args);
}

/* Tells the compiler that an address is not in shared or local memory. */
template <typename T>
MCA_COLL_GPU_DEVICE T *in_global(T *at)
{
    return static_cast<T *>(__cvta_global_to_generic(reinterpret_cast<size_t>(at)));
}

MCA_COLL_GPU_DEVICE uint64_t load_constant(const uint64_t *near, const uint64_t *far,
                                           uint32_t index)
{
    return nullptr != far ? *in_global(far + index) : near[index];
}

MCA_COLL_GPU_DEVICE uint32_t load_relaxed(const uint32_t *at)
{
    uint32_t value;
    asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    return value;
}

MCA_COLL_GPU_DEVICE void store_relaxed(uint32_t *at, uint32_t value)
{
    asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(at), "r"(value) : "memory");
}

MCA_COLL_GPU_DEVICE void clear_flag(uint32_t *at)
{
    store_relaxed(at, 0);
}

MCA_COLL_GPU_DEVICE void report(uint32_t *at, uint32_t value)
{
    store_relaxed(at, value);
}

MCA_COLL_GPU_DEVICE uint32_t fetch_add(uint32_t *at, uint32_t amount)
{
    uint32_t old;
    asm volatile("atom.relaxed.gpu.global.add.u32 %0, [%1], %2;"
                 : "=r"(old)
                 : "l"(at), "r"(amount)
                 : "memory");
    return old;
}

/* The conditions are inside the assembly. Around a branch nvcc copies what was loaded, and so waits
 * for each load before it issues the next. */
MCA_COLL_GPU_DEVICE void load_relaxed_if(bool wanted, const uint64_t *at, pack &pair)
{
    asm volatile("{ .reg .pred p; .reg .b64 a, b; setp.ne.u32 p, %5, 0;"
                 " mov.b64 a, {%0, %1}; mov.b64 b, {%2, %3};"
                 " @p ld.relaxed.sys.global.v2.u64 {a, b}, [%4];"
                 " mov.b64 {%0, %1}, a; mov.b64 {%2, %3}, b; }"
                 : "+r"(pair.word[0]), "+r"(pair.word[1]), "+r"(pair.word[2]), "+r"(pair.word[3])
                 : "l"(at), "r"(uint32_t(wanted))
                 : "memory");
}

MCA_COLL_GPU_DEVICE void load_if(bool wanted, const pack *at, pack &value)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.v4.u32 {%0, %1, %2, %3}, [%4]; }"
        : "+r"(value.word[0]), "+r"(value.word[1]), "+r"(value.word[2]), "+r"(value.word[3])
        : "l"(at), "r"(uint32_t(wanted))
        : "memory");
}

/* For data that is not read again, so the cache may evict it first. */
MCA_COLL_GPU_DEVICE void load_streaming_if(bool wanted, const pack *at, pack &value)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4]; }"
        : "+r"(value.word[0]), "+r"(value.word[1]), "+r"(value.word[2]), "+r"(value.word[3])
        : "l"(at), "r"(uint32_t(wanted))
        : "memory");
}

MCA_COLL_GPU_DEVICE void load_if(bool wanted, const uint32_t *at, uint32_t &value)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u32 %0, [%1]; }"
                 : "+r"(value)
                 : "l"(at), "r"(uint32_t(wanted))
                 : "memory");
}

MCA_COLL_GPU_DEVICE void store_relaxed_pair(uint64_t *at, uint64_t first, uint64_t second)
{
    asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(at), "l"(first), "l"(second)
                 : "memory");
}

MCA_COLL_GPU_DEVICE void acquire()
{
#    if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    asm volatile("fence.acquire.sys;" ::: "memory");
#    else
    asm volatile("fence.acq_rel.sys;" ::: "memory");
#    endif
}

MCA_COLL_GPU_DEVICE void release()
{
    asm volatile("fence.acq_rel.sys;" ::: "memory");
}

/* A release after a barrier covers the whole block's stores. */
MCA_COLL_GPU_DEVICE void drain()
{
}

/* Work that has completed has released its writes to the whole system. */
MCA_COLL_GPU_DEVICE void release_earlier_work()
{
}

MCA_COLL_GPU_DEVICE int uniform(int value)
{
    return value;
}

MCA_COLL_GPU_DEVICE void nap()
{
}

/* From Hopper on, a kernel may be launched while the one ahead of it on its stream is still
 * running. It must then call this before it touches memory. */
MCA_COLL_GPU_DEVICE void await_previous_kernel()
{
#    if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#    endif
}

/* Such a launch can take place once every block has called this, or has ended. */
MCA_COLL_GPU_DEVICE void let_next_kernel_begin()
{
#    if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#    endif
}

MCA_COLL_GPU_DEVICE float float_of_half(uint16_t bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

MCA_COLL_GPU_DEVICE uint16_t half_of_float(float value)
{
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

#endif

/* What hipLaunchKernel takes to run Body, in blocks of at most Threads threads. */
template <typename Args, void Body(const Args &), int Threads>
const void *kernel_address()
{
    return reinterpret_cast<const void *>(kernel<Args, Body, Threads>);
}

MCA_COLL_GPU_DEVICE uint32_t thread_index()
{
    return threadIdx.x;
}

MCA_COLL_GPU_DEVICE uint32_t block_threads()
{
    return blockDim.x;
}

MCA_COLL_GPU_DEVICE uint32_t block_index()
{
    return blockIdx.x;
}

MCA_COLL_GPU_DEVICE uint32_t grid_blocks()
{
    return gridDim.x;
}

MCA_COLL_GPU_DEVICE void barrier()
{
    __syncthreads();
}

/* A barrier that tells every thread whether any of them passed true. */
MCA_COLL_GPU_DEVICE bool barrier_any(bool mine)
{
    return 0 != uniform(__syncthreads_or(mine ? 1 : 0));
}

/* The block's one instance of T, uninitialised at first. */
template <typename T>
MCA_COLL_GPU_DEVICE T &block_shared()
{
    __shared__ T instance;
    return instance;
}

/* Ordinary accesses. The address must be aligned to T. */
template <typename T>
MCA_COLL_GPU_DEVICE T load(const T *at)
{
    return *in_global(at);
}

template <typename T>
MCA_COLL_GPU_DEVICE void store(T *at, const T &value)
{
    *in_global(at) = value;
}

} // namespace coll_gpu

#endif
