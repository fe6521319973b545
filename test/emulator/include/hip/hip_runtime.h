/*
 * Lets a host compiler build ordinary HIP source for the emulator. Such kernels use raw pointers,
 * so their pointer arguments are checked and translated at launch, and their accesses are not.
 */
#ifndef EMU_HIP_RUNTIME_H
#define EMU_HIP_RUNTIME_H

/* This also defines __global__, __device__ and __host__ as nothing. */
#include <hip/hip_runtime_api.h>

#ifdef __cplusplus

#    include <math.h>
#    include <type_traits>

#    include "../emu_kernel.h"

/* A queue's thread runs one block of such a kernel at a time. */
#    undef __shared__
#    define __shared__ static thread_local
#    define __launch_bounds__(...)

#    define threadIdx (emu_position_now()->thread)
#    define blockIdx (emu_position_now()->block)
#    define blockDim (emu_position_now()->block_size)
#    define gridDim (emu_position_now()->grid_size)

#    define HIP_KERNEL_NAME(...) __VA_ARGS__
#    define hipLaunchKernelGGL(kernel, ...) emu::launch(#    kernel, kernel, __VA_ARGS__)

inline void __syncthreads()
{
    emu_barrier(false);
}

inline void __threadfence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

template <typename T>
T atomicAdd(T *at, std::common_type_t<T> value)
{
    T seen, sum;
    __atomic_load(at, &seen, __ATOMIC_RELAXED);
    do {
        sum = seen + value;
    } while (!__atomic_compare_exchange(at, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return seen;
}

namespace emu
{

template <typename T>
T translate(T argument, [[maybe_unused]] const char *kernel)
{
    if constexpr (std::is_pointer_v<T>) {
        return static_cast<T>(emu_alias(argument, kernel));
    } else {
        return argument;
    }
}

template <typename Call>
void enqueue(const char *name, dim3 grid, dim3 block, size_t shared, hipStream_t stream, Call call)
{
    static_assert(std::is_trivially_copyable_v<Call>, "kernel arguments are copied as bytes");
    const auto run = [](const void *copy) { (*static_cast<const Call *>(copy))(); };
    const emu_kernel kernel = {EMU_KERNEL_MAGIC, name, run, sizeof(call), 1024, true};
    void *arguments[] = {&call};
    /* As in HIP, the caller learns of a failure from hipGetLastError. */
    (void) hipLaunchKernel(&kernel, grid, block, arguments, shared, stream);
}

template <typename... Parameters>
void launch(const char *name, void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared,
            hipStream_t stream, std::common_type_t<Parameters>... arguments)
{
    ((arguments = translate(arguments, name)), ...);
    enqueue(name, grid, block, shared, stream, [=] { kernel(arguments...); });
}

} // namespace emu

#endif

#endif
