/* Moves between mapped addresses. No staging, and no waiting. */
#include "kernels/move.h"
#include "kernels/signals.h"

namespace coll_gpu
{
namespace
{

using args_t = mca_coll_gpu_direct_args_t;

MCA_COLL_GPU_DEVICE void direct(const args_t &args)
{
    crew grid{block_index() * block_threads() + thread_index(), grid_blocks() * block_threads()};
    const program words = fetch_program(args);

    begin_block();
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t at = 0; at < args.words;) {
        const move m = move_at(words, at);

        run_move(
            m.shape, m.bytes, [&](uint32_t i) MCA_COLL_GPU_LAMBDA { return words[m.operands_at + i]; },
            grid, args.reduction);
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
