/*
 * The move, of which every algorithm is made: reduce some inputs in order, and write the result
 * to some outputs. A thread reads a pack from all inputs before it writes it, so an output may be
 * an input too.
 *
 * A short kernel's time is its chain of instructions and cache misses. So the host works out each
 * move's alignment, and a thread has all its loads in flight before it uses one.
 */
#ifndef MCA_COLL_GPU_KERNELS_MOVE_H
#define MCA_COLL_GPU_KERNELS_MOVE_H

#include "kernels/access.h"
#include "kernels/operations.h"

namespace coll_gpu
{

/* A kernel's program, wherever it is. */
struct program {
    const uint64_t *near, *far;

    MCA_COLL_GPU_METHOD uint64_t operator[](uint32_t index) const
    {
        return load_constant(near, far, index);
    }
};

struct move {
    uint64_t bytes;
    mca_coll_gpu_shape_t shape;
    uint32_t operands_at;

    MCA_COLL_GPU_METHOD uint32_t end() const
    {
        return operands_at + shape.inputs + shape.outputs;
    }
};

MCA_COLL_GPU_DEVICE move move_at(const program &words, uint32_t index)
{
    return {words[index], bits_as<mca_coll_gpu_shape_t>(words[index + 1]),
            index + MCA_COLL_GPU_MOVE_WORDS};
}

enum : uint32_t {
    row = MCA_COLL_GPU_ROW,
    warp = row / sizeof(pack),
    deep = MCA_COLL_GPU_DEEP,
    deep_copy = MCA_COLL_GPU_DEEP_COPY,
};

MCA_COLL_GPU_DEVICE bool has_few_inputs(const mca_coll_gpu_shape_t &shape)
{
    return shape.inputs <= MCA_COLL_GPU_FEW_INPUTS;
}

/* Whole packs of a move, counted from the start of its first. */
struct window {
    uint64_t begin = 0, end = UINT64_MAX;
};

/* The threads that share a series of moves. Each short move starts at the threads that the last
 * one left idle, so that the series runs side by side. */
struct thread_group {
    uint32_t thread, threads;

    MCA_COLL_GPU_METHOD void rotate(uint64_t bytes)
    {
        if (bytes < uint64_t(threads) * sizeof(pack)) {
            const uint32_t used = (uint32_t(bytes) + row - 1) / row * warp;

            thread += thread >= used ? -used : threads - used;
        }
    }
};

/* Moves one pack. Operands gives the address of each operand of the move. */
template <bool Streaming, typename Operands>
MCA_COLL_GPU_DEVICE void move_one(const mca_coll_gpu_shape_t &shape, const Operands &operands,
                                  uint64_t offset, uint32_t mask,
                                  const mca_coll_gpu_reduction_t &reduction)
{
    accumulator sum{};

    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t first = 0; first < shape.inputs; first += batch) {
        const uint32_t left = shape.inputs - first;
        uint64_t from[batch];
        pack value[batch];

        unrolled<batch>(batch, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            from[i] = operands(i < left ? first + i : 0) + offset;
        });
        load_packs<Streaming>(value, from, left, {shape.loads, mask});
        folder<batch>{sum, value, left, 0 == first}.by(reduction);
    }
    store_packs({sum.result}, 1, 0, {shape.stores, mask}, shape.outputs,
                [&](uint32_t o)
                    MCA_COLL_GPU_LAMBDA { return operands(shape.inputs + o) + offset; });
}

/* Moves `count` packs, `step` apart, from one or two inputs. */
template <bool Streaming, typename Operands>
MCA_COLL_GPU_DEVICE void move_several(const mca_coll_gpu_shape_t &shape, const Operands &operands,
                                      uint64_t offset, uint32_t step, uint32_t count, uint32_t mask,
                                      const mca_coll_gpu_reduction_t &reduction)
{
    const auto fetch = [&](pack(&packs)[deep], uint32_t input) MCA_COLL_GPU_LAMBDA {
        const uint64_t first = operands(input) + offset;
        uint64_t from[deep];

        unrolled<deep>(deep, [&](uint32_t i) MCA_COLL_GPU_LAMBDA { from[i] = first + i * step; });
        load_packs<Streaming>(packs, from, count, {shape.loads, mask});
    };
    pack value[deep];

    fetch(value, 0);
    if (2 == shape.inputs) {
        pack other[deep];

        fetch(other, 1);
        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t i = 0; i < deep; ++i) {
            accumulator sum{};
            pack pair[] = {value[0], other[0]};

            folder<2>{sum, pair, 2, true}.by(reduction);
            shift_in(value, sum.result);
            shift_in(other, pack{});
        }
    }
    store_packs(value, count, step, {shape.stores, mask}, shape.outputs,
                [&](uint32_t o)
                    MCA_COLL_GPU_LAMBDA { return operands(shape.inputs + o) + offset; });
}

/* Copies whole, aligned packs that lie `step` apart. A block's rate is the bytes that it has in
 * flight over the memory's latency, and with one input `deep` packs are too few. */
template <typename Operands>
MCA_COLL_GPU_DEVICE void copy_aligned(uint32_t outputs, const Operands &operands, uint64_t offset,
                                      uint32_t step)
{
    const uint64_t first = operands(0) + offset;
    const fit whole{0, whole_pack};
    uint64_t from[deep_copy];
    pack value[deep_copy];

    unrolled<deep_copy>(deep_copy,
                        [&](uint32_t i) MCA_COLL_GPU_LAMBDA { from[i] = first + i * step; });
    load_packs(value, from, deep_copy, whole);
    store_packs(value, deep_copy, step, whole, outputs,
                [&](uint32_t o) MCA_COLL_GPU_LAMBDA { return operands(1 + o) + offset; });
}

/* What a kernel's moves are tuned for. */
enum class moves {
    mapped, /* long copies are deep */
    lean,   /* none is */
    staged, /* none is, and streaming loads leave the cache to the slots that wait to be read */
};

/* Runs `bytes` of a move, or the part of them that lies in a window. */
template <moves Kind, typename Operands>
MCA_COLL_GPU_DEVICE void run_move(const mca_coll_gpu_shape_t &shape, uint64_t bytes,
                                  const Operands &operands, thread_group &by,
                                  const mca_coll_gpu_reduction_t &reduction, window part = {})
{
    const uint32_t step = by.threads * sizeof(pack);
    const uint64_t end = shape.lead + bytes < part.end ? shape.lead + bytes : part.end;
    const uint64_t whole_end = 0 == end % sizeof(pack) ? end : end / row * row;

    uint64_t at = part.begin + by.thread * sizeof(pack);

    if (moves::mapped == Kind && 1 == shape.inputs && (at >= row || 0 == shape.lead)
        && fit{uint32_t(shape.loads | shape.stores), reduction.mask}.by_pack()) {
        MCA_COLL_GPU_KEEP_ROLLED
        for (; at + (deep_copy - 1) * step < whole_end; at += deep_copy * step) {
            copy_aligned(shape.outputs, operands, at - shape.lead, step);
        }
    }
    MCA_COLL_GPU_KEEP_ROLLED
    while (at < end) {
        mca_coll_gpu_shape_t here = shape;
        uint32_t mask = reduction.mask, count = 1;

        if (at >= whole_end || (at < row && 0 != shape.lead)) {
            /* A warp would take the branches for whole and partial packs one after the other. */
            here.loads |= 4;
            here.stores |= 4;
            mask &= mask_before(at, end) & (whole_pack << (0 == at ? shape.lead : 0));
        } else if (has_few_inputs(shape)) {
            unrolled<deep - 1>(deep - 1, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
                count += at + (i + 1) * step < whole_end ? 1 : 0;
            });
        }
        if (has_few_inputs(shape)) {
            move_several<moves::staged == Kind>(here, operands, at - shape.lead, step, count, mask,
                                                reduction);
        } else {
            move_one<moves::staged == Kind>(here, operands, at - shape.lead, mask, reduction);
        }
        at += count * step;
    }
    by.rotate(end);
}

} // namespace coll_gpu

#endif
