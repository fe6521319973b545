/*
 * The one-shot exchange for the shortest messages.
 *
 * Each four bytes of data travel with a flag in one atomic 8-byte store, so no fence separates
 * data from flag. A thread pushes its pack to every peer, waits for theirs, and clears them for
 * the next call.
 */
#include "kernels/access.h"
#include "kernels/operations.h"
#include "kernels/signals.h"

namespace coll_gpu
{
namespace
{

using args_t = mca_coll_gpu_inword_args_t;

constexpr uint64_t flag = uint64_t(1) << 32;

MCA_COLL_GPU_DEVICE uint64_t *cells(const args_t &args, uint32_t owner, uint32_t sender,
                                    uint32_t offset)
{
    return reinterpret_cast<uint64_t *>(args.of[owner].inbox + sender * MCA_COLL_GPU_INWORD_ROW
                                        + 2 * offset);
}

MCA_COLL_GPU_DEVICE void put(uint64_t *to, const pack &value, uint64_t with)
{
    store_relaxed_pair(to, with | value.word[0], with | value.word[1]);
    store_relaxed_pair(to + 2, with | value.word[2], with | value.word[3]);
}

MCA_COLL_GPU_DEVICE place place_in(const args_t &args, const char *buffer, uint32_t rank,
                                   uint32_t offset)
{
    return {reinterpret_cast<uint64_t>(buffer) + offset,
            args.reduction.mask & mask_before(offset, args.of[rank].bytes)};
}

MCA_COLL_GPU_DEVICE bool expects(const args_t &args, uint32_t rank, uint32_t offset)
{
    return rank < args.ranks && rank != args.rank && offset < args.of[rank].bytes;
}

/* Reads a batch of peers' packs, all loads in flight together. Returns whether all had come. */
MCA_COLL_GPU_DEVICE bool peek(const args_t &args, uint32_t first, uint32_t offset,
                              pack (&value)[batch])
{
    uint64_t cell[batch][4];
    uint64_t flags = flag;

    MCA_COLL_GPU_UNROLL
    for (uint32_t i = 0; i < batch; ++i) {
        cell[i][0] = cell[i][1] = cell[i][2] = cell[i][3] = flag;
        if (expects(args, first + i, offset)) {
            const uint64_t *from = cells(args, args.rank, first + i, offset);

            load_relaxed_pair(from, cell[i][0], cell[i][1]);
            load_relaxed_pair(from + 2, cell[i][2], cell[i][3]);
        }
    }
    MCA_COLL_GPU_UNROLL
    for (uint32_t i = 0; i < batch; ++i) {
        MCA_COLL_GPU_UNROLL
        for (int word = 0; word < 4; ++word) {
            flags &= cell[i][word];
            value[i].word[word] = uint32_t(cell[i][word]);
        }
    }
    return 0 != flags;
}

MCA_COLL_GPU_DEVICE void push(const args_t &args, uint32_t offset, pack (&mine)[1])
{
    load_packs(mine, 1, [&](uint32_t) { return place_in(args, args.input, args.rank, offset); });
    if (offset >= args.of[args.rank].bytes) {
        return;
    }
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t peer = 0; peer < args.ranks; ++peer) {
        if (peer != args.rank) {
            put(cells(args, peer, args.rank, offset), mine[0], flag);
        }
    }
}

MCA_COLL_GPU_DEVICE bool exchange(const args_t &args, uint32_t offset)
{
    const bool reduces = MCA_COLL_GPU_OP_NONE != args.reduction.op;
    pack mine[1];
    accumulator sum{};

    push(args, offset, mine);
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t first = 0; first < args.ranks; first += batch) {
        pack value[batch];

        if (!spin_until(args.signals, [&] { return peek(args, first, offset, value); })) {
            return false;
        }
        unrolled<batch>(args.ranks - first, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            const uint32_t rank = first + i;

            if (rank == args.rank) {
                value[i] = mine[0];
            } else if (expects(args, rank, offset)) {
                put(cells(args, args.rank, rank, offset), pack{}, 0);
            }
            if (!reduces && offset < args.of[rank].bytes) {
                store_pack(place_in(args, args.of[rank].output, rank, offset), value[i]);
            }
        });
        if (reduces) {
            folder{sum, value, args.ranks - first, 0 == first}.by(args.reduction);
        }
    }
    if (reduces) {
        store_pack(place_in(args, args.of[0].output, 0, offset), sum.result);
    }
    return true;
}

MCA_COLL_GPU_DEVICE void inword(const args_t &args)
{
    const uint32_t step = grid_blocks() * block_threads() * sizeof(pack);
    bool finished = true;

    begin_block();
    for (uint32_t offset = (block_index() * block_threads() + thread_index()) * sizeof(pack);
         offset < args.longest && finished; offset += step) {
        finished = exchange(args, offset);
    }
    end_block(args.signals, finished);
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_inword_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, inword, MCA_COLL_GPU_INWORD_THREADS,
                          MCA_COLL_GPU_BLOCKS_PER_UNIT>();
}
