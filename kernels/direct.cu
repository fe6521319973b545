/* Moves between mapped addresses. Nothing is staged. */
#include "kernels/barriers.h"
#include "kernels/move.h"
#include "kernels/tiles.h"

namespace coll_gpu
{
namespace
{

using args_t = mca_coll_gpu_direct_args_t;

MCA_COLL_GPU_DEVICE void direct(const args_t &args)
{
    await_stream(args.counters);

    const program words{args.near, args.far};
    const bool passed = 0 == args.members || entry_barrier(args, words, args.words);
    const bool tiled = passed && nullptr != args.tile_counter;
    thread_group by = tiled ? thread_group{thread_index(), block_threads()}
                            : thread_group{block_index() * block_threads() + thread_index(),
                                           grid_blocks() * block_threads()};
    tile_queue tiles{args.tile_counter, args.tile_bits, block_index()};

    begin_block();
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t at = 0; passed && at < args.words;) {
        const move m = move_at(words, at);
        const auto operands = [&](uint32_t i)
                                  MCA_COLL_GPU_LAMBDA { return words[m.operands_at + i]; };
        window part;

        if (tiled && !tiles.open(m, operands(m.shape.inputs), part)) {
            at = m.end();
            continue;
        }
        run_move(m.shape, m.bytes, operands, by, args.reduction, part);
        if (tiled) {
            tiles.close();
        } else {
            at = m.end();
        }
    }
    if (tiled) {
        tiles.end();
    }
    end_direct_block(args, words, passed);
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_direct_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, direct, MCA_COLL_GPU_MAX_THREADS>();
}
