/* Moves between mapped addresses. No staging, and no waiting. */
#include "kernels/move.h"
#include "kernels/signals.h"

namespace coll_gpu
{
namespace
{

using args_t = mca_coll_gpu_direct_args_t;

struct addresses {
    const args_t &args;
    const move &m;

    MCA_COLL_GPU_METHOD uint64_t input(uint32_t i) const
    {
        return word_at(args, m.operands_at + i);
    }

    MCA_COLL_GPU_METHOD uint64_t output(uint32_t i) const
    {
        return input(m.inputs + i);
    }
};

MCA_COLL_GPU_DEVICE void direct(const args_t &args)
{
    crew grid{block_index() * block_threads() + thread_index(), grid_blocks() * block_threads()};

    begin_block();
    for (uint32_t at = 0; at < args.words;) {
        const move m = move_at(args, at);

        run_move(m, m.bytes, addresses{args, m}, grid, args.reduction);
        at = m.end();
    }
    end_block(args.signals, true);
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_direct_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, direct, MCA_COLL_GPU_MAX_THREADS, MCA_COLL_GPU_BLOCKS_PER_UNIT>();
}
