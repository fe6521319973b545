/*
 * The one-shot exchange for the shortest messages.
 *
 * Each four bytes of data travel with a flag in one atomic 8-byte store, so no fence separates
 * data from flag. A thread pushes its pack to every peer, waits for theirs, and clears them for
 * the next call.
 */
#ifndef MCA_COLL_GPU_KERNELS_INWORD_H
#define MCA_COLL_GPU_KERNELS_INWORD_H

#include "kernels/access.h"
#include "kernels/operations.h"
#include "kernels/signals.h"

namespace coll_gpu
{

using args_t = mca_coll_gpu_inword_args_t;

constexpr uint64_t flag = uint64_t(1) << 32;
constexpr uint32_t row_cells = MCA_COLL_GPU_INWORD_ROW / sizeof(uint64_t);

/* Where a sender's pack at that offset goes in a rank's inbox. */
MCA_COLL_GPU_DEVICE uint64_t *cells(const args_t &args, uint32_t parity, uint32_t owner,
                                    uint32_t sender, uint32_t offset)
{
    return reinterpret_cast<uint64_t *>(args.of[owner].inbox - parity * MCA_COLL_GPU_INBOX_BYTES
                                        + sender * MCA_COLL_GPU_INWORD_ROW + 2 * offset);
}

/* On the program's stream a rank with no data sends one empty pack, to show that it has begun. */
template <bool OnStream>
MCA_COLL_GPU_DEVICE bool sends(const args_t &args, uint32_t rank, uint32_t offset)
{
    return offset < args.of[rank].bytes || (0 == offset && OnStream);
}

MCA_COLL_GPU_DEVICE void put(uint64_t *to, const pack &value, uint64_t with)
{
    store_relaxed_pair(to, with | value.word[0], with | value.word[1]);
    store_relaxed_pair(to + 2, with | value.word[2], with | value.word[3]);
}

MCA_COLL_GPU_DEVICE uint32_t mask_of(const args_t &args, uint32_t rank, uint32_t offset)
{
    return args.reduction.mask & mask_before(offset, args.of[rank].bytes);
}

MCA_COLL_GPU_DEVICE uint64_t output_of(const args_t &args, uint32_t rank, uint32_t offset)
{
    return reinterpret_cast<uint64_t>(args.of[rank].output) + offset;
}

/* Reads the packs of a batch of peers, a bit for each, with all loads in flight together. Returns
 * whether all had come. */
MCA_COLL_GPU_DEVICE bool peek(const uint64_t *from, uint32_t peers, pack (&value)[batch])
{
    pack cell[batch][2];
    uint32_t flags = 1;

    unrolled<2 * batch>(2 * batch, [&](uint32_t n) MCA_COLL_GPU_LAMBDA {
        cell[n / 2][n % 2] = {{0, 1, 0, 1}};
        load_relaxed_if(0 != (peers >> n / 2 & 1), from + n / 2 * row_cells + n % 2 * 2,
                        cell[n / 2][n % 2]);
    });
    unrolled<4 * batch>(4 * batch, [&](uint32_t n) MCA_COLL_GPU_LAMBDA {
        const uint32_t *pair = &cell[n / 4][n / 2 % 2].word[n % 2 * 2];

        value[n / 4].word[n % 4] = pair[0];
        flags &= pair[1];
    });
    return 0 != flags;
}

/* Each rank begins with the next one, so that they write to different peers at any moment. Returns
 * the peers that have a pack at that offset. */
template <bool OnStream>
MCA_COLL_GPU_DEVICE uint32_t push(const args_t &args, uint32_t parity, uint32_t offset,
                                  const pack &mine)
{
    const bool gives = sends<OnStream>(args, args.rank, offset);
    uint32_t peers = 0;

    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t turn = args.rank + 1; turn < args.rank + args.ranks; ++turn) {
        const uint32_t peer = turn < args.ranks ? turn : turn - args.ranks;

        if (gives) {
            put(cells(args, parity, peer, args.rank, offset), mine, flag);
        }
        peers |= sends<OnStream>(args, peer, offset) ? 1U << peer : 0;
    }
    return peers;
}

template <bool OnStream>
MCA_COLL_GPU_DEVICE bool exchange(const args_t &args, uint32_t parity, uint32_t offset)
{
    const bool reduces = MCA_COLL_GPU_OP_NONE != args.reduction.op;
    const pack mine = load_pack(reinterpret_cast<uint64_t>(args.input) + offset,
                                mask_of(args, args.rank, offset));
    const uint32_t peers = push<OnStream>(args, parity, offset, mine);
    accumulator sum{};

    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t first = 0; first < args.ranks; first += batch) {
        uint64_t *inbox = cells(args, parity, args.rank, first, offset);
        pack value[batch];

        if (!spin_until(args.signals, [&] { return peek(inbox, peers >> first, value); })) {
            return false;
        }
        unrolled<batch>(batch, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            if (first + i == args.rank) {
                value[i] = mine;
            }
            if (0 != (peers >> (first + i) & 1)) {
                put(inbox + i * row_cells, pack{}, 0);
            }
        });
        if (reduces) {
            folder<batch>{sum, value, args.ranks - first, 0 == first}.by(args.reduction);
            continue;
        }
        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t rank = first; rank < args.ranks && rank < first + batch; ++rank) {
            if (nullptr != args.of[rank].output) {
                store_pack(output_of(args, rank, offset), value[0], mask_of(args, rank, offset));
            }
            shift_in(value, pack{});
        }
    }
    if (reduces) {
        store_pack(output_of(args, 0, offset) - args.wanted_from, sum.result,
                   args.reduction.mask & mask_before(offset, args.wanted_to)
                       & ~mask_before(offset, args.wanted_from));
    }
    return true;
}

/* A blocking call is short enough to notice the branches for streams, so it has a kernel without.
 */
template <bool OnStream>
MCA_COLL_GPU_DEVICE void inword(const args_t &args)
{
    const mca_coll_gpu_counters_t counters = OnStream ? args.counters : mca_coll_gpu_counters_t{};
    const uint32_t step = grid_blocks() * block_threads() * sizeof(pack);
    bool finished = true;

    await_stream(counters);
    begin_block();
    const uint32_t parity = launch_parity(counters);

    if (OnStream) {
        release_earlier_work(); /* so that no peer writes an inbox before it has been cleared */
    }
    for (uint32_t offset = (block_index() * block_threads() + thread_index()) * sizeof(pack);
         offset < args.longest && finished; offset += step) {
        finished = exchange<OnStream>(args, parity, offset);
    }
    peers_have_begun(counters);
    end_block(counters, args.signals, finished);
}

} // namespace coll_gpu

#endif
