/* Strided moves between mapped addresses, each spread over the whole grid. */
#include "kernels/barriers.h"
#include "kernels/strided.h"

namespace coll_gpu
{
namespace
{

MCA_COLL_GPU_DEVICE void strided_direct(const mca_coll_gpu_direct_args_t &args)
{
    await_stream(args.counters);

    const program words{args.near, args.far};
    const bool passed = 0 == args.members || entry_barrier(args, args.counters, words, args.words);
    thread_group grid{block_index() * block_threads() + thread_index(),
                      grid_blocks() * block_threads()};

    begin_block();
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t at = 0; passed && at < args.words;) {
        const strided_move m = strided_move_at(words, at);
        const auto places = [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            return place_at(words, m.operands_at + i * MCA_COLL_GPU_STRIDED_OPERAND_WORDS);
        };

        run_strided_move(words, m.shape, m.bytes, places, grid);
        at += m.shape.words;
    }
    end_direct_block(args, args.counters, words, passed);
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_strided_direct_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<mca_coll_gpu_direct_args_t, strided_direct, MCA_COLL_GPU_MAX_THREADS>();
}
