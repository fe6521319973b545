/*
 * Hands out the moves of a long program to the blocks, a tile at a time, through an atomic counter.
 *
 * Blocks with fixed shares drift apart. Tiles in the order of their addresses keep few pages of
 * memory open, and let all blocks end together. Each begins at a multiple of 512 bytes in the
 * move's first output, since a store that covers only part of a cache line costs as much as a whole
 * one.
 */
#ifndef MCA_COLL_GPU_KERNELS_TILES_H
#define MCA_COLL_GPU_KERNELS_TILES_H

#include "kernels/move.h"

namespace coll_gpu
{

/* All threads of a block make the same calls. A block's first tile has the block's own number. */
struct tile_queue {
    uint32_t *tile_counter;
    uint32_t bits;
    uint32_t tile; /* counted from the first of the current move */
    uint32_t next_tile = 0, turn = 0, passed = 0;

    /* Returns false if the block's tile lies in a later move. Otherwise it requests the next one,
     * whose number arrives while this one is being moved. */
    MCA_COLL_GPU_METHOD bool open(const move &m, uint64_t output, window &part)
    {
        const uint32_t skew = (output - m.shape.lead) % row / sizeof(pack) * sizeof(pack);
        const uint32_t tiles = uint32_t((skew + m.shape.lead + m.bytes - 1) >> bits) + 1;

        if (tile >= tiles) {
            tile -= tiles;
            passed += tiles;
            return false;
        }
        part.begin = 0 == tile ? 0 : (uint64_t(tile) << bits) - skew;
        part.end = (uint64_t(tile + 1) << bits) - skew;
        if (0 == thread_index()) {
            next_tile = fetch_add(tile_counter, 1);
        }
        return true;
    }

    /* The two words alternate, so one barrier is enough. */
    MCA_COLL_GPU_METHOD void close()
    {
        uint32_t &broadcast = block_shared<uint32_t[2]>()[turn++ % 2];

        if (0 == thread_index()) {
            broadcast = next_tile;
        }
        barrier();
        tile = grid_blocks() + uniform(int(broadcast)) - passed;
    }

    /* After the last move. The counter was incremented once for each tile, and the block that got
     * its last value clears it. */
    MCA_COLL_GPU_METHOD void end() const
    {
        if (0 == thread_index() && grid_blocks() - 1 == tile) {
            store(tile_counter, 0U);
        }
    }
};

} // namespace coll_gpu

#endif
