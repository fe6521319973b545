#include "coll_gpu_bench_kernels.h"

#include "kernels/platform.h"

using namespace coll_gpu;

/* A thread has the same elements in every copy of one length. */
MCA_COLL_GPU_DEVICE void copy(uint32_t *to, const uint32_t *from, uint32_t words)
{
    const uint32_t me = block_index() * block_threads() + thread_index();
    const uint32_t packs = words / 4;

    for (uint32_t i = me; i < packs; i += grid_blocks() * block_threads()) {
        store(reinterpret_cast<pack *>(to) + i, load(reinterpret_cast<const pack *>(from) + i));
    }
    if (me < words % 4) {
        store(to + 4 * packs + me, load(from + 4 * packs + me));
    }
}

MCA_COLL_GPU_DEVICE void empty(const probe_args_t &args)
{
    store_relaxed(args.flags, args.epoch);
}

MCA_COLL_GPU_DEVICE void deliver(const probe_args_t &args)
{
    copy(args.output, args.staging, args.words);
    drain();
    barrier();
    if (0 == thread_index()) {
        release(); /* pairs with the host's load of the flag */
        store_relaxed(args.flags + block_index(), args.epoch);
    }
}

MCA_COLL_GPU_DEVICE void relay(const probe_args_t &args)
{
    copy(args.staging, args.input, args.words);
    barrier(); /* or the compiler would pass the data on in registers */
    deliver(args);
}

/* The epoch is 0, which the compiler does not know. */
MCA_COLL_GPU_DEVICE void rewrite(const probe_args_t &args)
{
    for (uint32_t i = block_index() * block_threads() + thread_index(); i < args.words;
         i += grid_blocks() * block_threads()) {
        store(args.output + i, load(args.output + i) ^ args.epoch);
    }
}

/* Four chains keep the arithmetic units busy. They never reach 0, which the compiler does not know.
 */
MCA_COLL_GPU_DEVICE void compute(const probe_args_t &args)
{
    float values[] = {1, 2, 3, float(thread_index() + 1)};

    for (uint32_t round = 0; round < args.words / 4; ++round) {
        for (float &value : values) {
            value = value * 0.999F + 0.5F;
        }
    }
    if (0 == values[0] + values[1] + values[2] + values[3]) {
        store(args.output, 0U);
    }
}

const void *probe_kernel_compute(void)
{
    return kernel_address<probe_args_t, compute, PROBE_THREADS>();
}

const void *probe_kernel_rewrite(void)
{
    return kernel_address<probe_args_t, rewrite, PROBE_THREADS>();
}

const void *probe_kernel_empty(void)
{
    return kernel_address<probe_args_t, empty, PROBE_THREADS>();
}

const void *probe_kernel_deliver(void)
{
    return kernel_address<probe_args_t, deliver, PROBE_THREADS>();
}

const void *probe_kernel_relay(void)
{
    return kernel_address<probe_args_t, relay, PROBE_THREADS>();
}
