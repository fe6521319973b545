/*
 * The move, of which every algorithm is made: reduce some inputs in order, and write the result
 * to some outputs. A thread reads a pack from all inputs before it writes it, so an output may be
 * an input too.
 */
#ifndef MCA_COLL_GPU_KERNELS_MOVE_H
#define MCA_COLL_GPU_KERNELS_MOVE_H

#include "kernels/access.h"
#include "kernels/operations.h"

namespace coll_gpu
{

/* Reads a kernel's program, wherever it is. */
template <typename Args>
MCA_COLL_GPU_DEVICE uint64_t word_at(const Args &args, uint32_t index)
{
    return nullptr != args.far ? load(args.far + index) : args.near[index];
}

struct move {
    uint64_t bytes;
    uint32_t inputs, outputs, skew;
    uint32_t operands_at;

    MCA_COLL_GPU_METHOD uint32_t end() const
    {
        return operands_at + inputs + outputs;
    }
};

template <typename Args>
MCA_COLL_GPU_DEVICE move move_at(const Args &args, uint32_t index)
{
    const uint64_t shape = word_at(args, index + 1);

    return {word_at(args, index), uint16_t(shape), uint16_t(shape >> 16), uint32_t(shape >> 32),
            index + MCA_COLL_GPU_MOVE_WORDS};
}

/* The threads that share a series of moves. Each short move starts at the threads that the last
 * one left idle, so that the series runs side by side. */
struct crew {
    uint32_t thread, threads;

    MCA_COLL_GPU_METHOD void pass_on(uint64_t bytes)
    {
        constexpr uint32_t warp = 32;

        if (bytes < uint64_t(threads) * sizeof(pack)) {
            const uint32_t used =
                (uint32_t(bytes) + warp * sizeof(pack) - 1) / (warp * sizeof(pack)) * warp;
            thread += thread >= used ? -used : threads - used;
        }
    }
};

/* The bytes of a move as packs that are aligned with its first output. */
struct span {
    uint32_t shift; /* bytes of the first pack that lie before the move */
    uint64_t end;
    uint32_t data;

    MCA_COLL_GPU_METHOD uint32_t mask(uint64_t offset) const
    {
        return data & mask_before(offset, end) & (0 == offset ? whole_pack << shift : whole_pack);
    }
};

template <typename Operands>
MCA_COLL_GPU_DEVICE void copy(const move &m, const Operands &operands, const span &packs,
                              const crew &by)
{
    constexpr uint32_t deep = 4;
    const uint64_t step = uint64_t(by.threads) * sizeof(pack);
    const uint64_t input = operands.input(0) - packs.shift;

    for (uint64_t at = uint64_t(by.thread) * sizeof(pack); at < packs.end; at += deep * step) {
        pack value[deep];
        uint32_t mask[deep];
        uint32_t count = 0;

        MCA_COLL_GPU_UNROLL
        for (uint32_t i = 0; i < deep; ++i) {
            mask[i] = packs.mask(at + i * step);
            count += at + i * step < packs.end ? 1 : 0;
        }
        load_packs(value, count, [&](uint32_t i) { return place{input + at + i * step, mask[i]}; });
        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t o = 0; o < m.outputs; ++o) {
            const uint64_t output = operands.output(o) - packs.shift;

            MCA_COLL_GPU_UNROLL
            for (uint32_t i = 0; i < deep; ++i) {
                if (i < count) {
                    store_pack({output + at + i * step, mask[i]}, value[i]);
                }
            }
        }
    }
}

template <typename Operands>
MCA_COLL_GPU_DEVICE void reduce(const move &m, const Operands &operands, const span &packs,
                                const crew &by, const mca_coll_gpu_reduction_t &reduction)
{
    const uint64_t step = uint64_t(by.threads) * sizeof(pack);

    for (uint64_t at = uint64_t(by.thread) * sizeof(pack); at < packs.end; at += step) {
        const uint32_t mask = packs.mask(at);
        const uint64_t offset = at - packs.shift;
        accumulator sum{};

        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t first = 0; first < m.inputs; first += batch) {
            pack value[batch];

            load_packs(value, m.inputs - first, [&](uint32_t i) {
                return place{operands.input(first + i) + offset, mask};
            });
            folder{sum, value, m.inputs - first, 0 == first}.by(reduction);
        }
        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t o = 0; o < m.outputs; ++o) {
            store_pack({operands.output(o) + offset, mask}, sum.result);
        }
    }
}

/* Runs `bytes` of a move. Operands has input(i) and output(i), the addresses of those bytes. */
template <typename Operands>
MCA_COLL_GPU_DEVICE void run_move(const move &m, uint64_t bytes, const Operands &operands, crew &by,
                                  const mca_coll_gpu_reduction_t &reduction)
{
    if (uint64_t(by.thread) * sizeof(pack) < bytes + sizeof(pack)) {
        /* A pack must hold whole elements. */
        const uint32_t misaligned = operands.output(0) % sizeof(pack);
        const uint32_t shift = 0 == (misaligned & (reduction.extent - 1U)) ? misaligned : 0;
        const span packs{shift, shift + bytes, reduction.mask};

        if (1 == m.inputs) {
            copy(m, operands, packs, by);
        } else {
            reduce(m, operands, packs, by, reduction);
        }
    }
    by.pass_on(bytes);
}

} // namespace coll_gpu

#endif
