/* Moves between mapped addresses. Nothing is staged. */
#ifndef MCA_COLL_GPU_KERNELS_DIRECT_H
#define MCA_COLL_GPU_KERNELS_DIRECT_H

#include "kernels/barriers.h"
#include "kernels/move.h"
#include "kernels/tiles.h"

namespace coll_gpu
{

using args_t = mca_coll_gpu_direct_args_t;

/* A short call notices the code for streams, tiles and deep copies even if it runs none of it. So
 * there is a lean form of the kernel without them. */
template <bool Lean>
MCA_COLL_GPU_DEVICE void direct(const args_t &args)
{
    const mca_coll_gpu_counters_t counters = Lean ? mca_coll_gpu_counters_t{} : args.counters;

    await_stream(counters);

    const program words{args.near, args.far};
    const bool passed = 0 == args.members || entry_barrier(args, counters, words, args.words);
    const bool tiled = !Lean && passed && nullptr != args.tile_counter;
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
        run_move<Lean ? moves::lean : moves::mapped>(m.shape, m.bytes, operands, by, args.reduction,
                                                     part);
        if (tiled) {
            tiles.close();
        } else {
            at = m.end();
        }
    }
    if (tiled) {
        tiles.end();
    }
    end_direct_block(args, counters, words, passed);
}

} // namespace coll_gpu

#endif
