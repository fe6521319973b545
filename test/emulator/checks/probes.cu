/*
 * The kernels of probes.h, written over the same primitives as the component's.
 */
#include "probes.h"

#include "kernels/platform.h"

namespace
{

using namespace coll_gpu;

struct operands {
    uint32_t *to;
    const uint32_t *from;
};

void copy(const operands &args)
{
    store(args.to + thread_index(), load(args.from + thread_index()));
}

/* The emulator switches threads only at a barrier or a nap, so this needs no atomics. */
void roll_call(const operands &args)
{
    const uint32_t length = load(args.to) + 1;
    store(args.to + length, block_index());
    store(args.to, length);
}

void wait(const operands &args)
{
    while (0 == load_relaxed(args.from)) {
        nap();
    }
}

void split_barrier(const operands &)
{
    if (0 == thread_index()) {
        barrier();
    }
}

template <void Body(const operands &)>
hipError_t launch(operands args, uint32_t blocks, uint32_t threads, hipStream_t stream = nullptr)
{
    void *arguments[] = {&args};
    return hipLaunchKernel(kernel_address<operands, Body, 64>(), blocks, threads, arguments, 0,
                           stream);
}

} // namespace

hipError_t launch_copy(uint32_t *to, const uint32_t *from, uint32_t words)
{
    return launch<copy>({to, from}, 1, words);
}

hipError_t launch_roll_call(uint32_t *log, uint32_t blocks)
{
    return launch<roll_call>({log, nullptr}, blocks, 1);
}

hipError_t launch_wait(uint32_t *flag, hipStream_t stream)
{
    return launch<wait>({nullptr, flag}, 1, 1, stream);
}

hipError_t launch_split_barrier(void)
{
    return launch<split_barrier>({}, 1, 2);
}
