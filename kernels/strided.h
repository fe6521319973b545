/*
 * The move of the strided kernels: copies packed bytes from one operand to some others, or swaps
 * two. Adjacent threads take adjacent packed bytes, so their accesses merge as far as a run goes.
 */
#ifndef MCA_COLL_GPU_KERNELS_STRIDED_H
#define MCA_COLL_GPU_KERNELS_STRIDED_H

#include "kernels/move.h"

namespace coll_gpu
{

struct strided_move {
    uint64_t bytes;
    mca_coll_gpu_strided_shape_t shape;
    uint32_t operands_at;
};

MCA_COLL_GPU_DEVICE strided_move strided_move_at(const program &words, uint32_t index)
{
    return {words[index], bits_as<mca_coll_gpu_strided_shape_t>(words[index + 1]),
            index + MCA_COLL_GPU_MOVE_WORDS};
}

/* The units that a thread moves together: `count` of them, `step` packed bytes apart. */
struct units {
    uint64_t first;
    uint32_t step, count, bytes;
};

/* An operand as the kernel sees it. With strides, the units count from `skipped` packed bytes on.
 */
struct place {
    uint64_t base, skipped;
    uint32_t strides_at;
};

MCA_COLL_GPU_DEVICE place place_at(const program &words, uint32_t index)
{
    const uint64_t second = words[index + 1];

    return {words[index], second & ((uint64_t(1) << MCA_COLL_GPU_STRIDES_SHIFT) - 1),
            uint32_t(second >> MCA_COLL_GPU_STRIDES_SHIFT)};
}

MCA_COLL_GPU_DEVICE void find_addresses(uint64_t (&at)[deep], const program &words,
                                        const place &where, const units &which)
{
    uint64_t index[deep]; /* of each unit, in steps of `stride` */
    uint64_t stride = 1;

    unrolled<deep>(deep, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
        index[i] = where.skipped + which.first + i * which.step;
        at[i] = where.base;
    });
    /* A run is the innermost dimension, with a stride of 1. */
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t word = where.strides_at; 0 != word && 0 != words[word]; word += 2) {
        const uint64_t count = words[word];

        unrolled<deep>(which.count, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            const uint64_t outer = index[i] / count;

            at[i] += (index[i] - outer * count) * stride;
            index[i] = outer;
        });
        stride = words[word + 1];
    }
    unrolled<deep>(deep, [&](uint32_t i) MCA_COLL_GPU_LAMBDA { at[i] += index[i] * stride; });
}

template <typename Narrow>
MCA_COLL_GPU_DEVICE void load_narrow(pack (&value)[deep], const uint64_t (&at)[deep],
                                     uint32_t count)
{
    unrolled<deep>(count, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
        const uint64_t bits = load(reinterpret_cast<const Narrow *>(at[i]));

        value[i].word[0] = uint32_t(bits);
        value[i].word[1] = uint32_t(bits >> 32);
    });
}

template <typename Narrow>
MCA_COLL_GPU_DEVICE void store_narrow(const pack (&value)[deep], const uint64_t (&at)[deep],
                                      uint32_t count)
{
    unrolled<deep>(count, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
        store(reinterpret_cast<Narrow *>(at[i]),
              Narrow(value[i].word[0] | uint64_t(value[i].word[1]) << 32));
    });
}

MCA_COLL_GPU_DEVICE void load_units(pack (&value)[deep], const uint64_t (&at)[deep],
                                    const units &which)
{
    unrolled<deep>(deep, [&](uint32_t i) MCA_COLL_GPU_LAMBDA { value[i] = pack{}; });
    if (sizeof(pack) == which.bytes) {
        unrolled<deep>(deep, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            load_if(i < which.count, reinterpret_cast<const pack *>(at[i]), value[i]);
        });
    } else if (sizeof(uint64_t) == which.bytes) {
        load_narrow<uint64_t>(value, at, which.count);
    } else if (sizeof(uint32_t) == which.bytes) {
        load_narrow<uint32_t>(value, at, which.count);
    } else {
        load_narrow<uint8_t>(value, at, which.count);
    }
}

MCA_COLL_GPU_DEVICE void store_units(const pack (&value)[deep], const uint64_t (&at)[deep],
                                     const units &which)
{
    if (sizeof(pack) == which.bytes) {
        unrolled<deep>(which.count, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            store(reinterpret_cast<pack *>(at[i]), value[i]);
        });
    } else if (sizeof(uint64_t) == which.bytes) {
        store_narrow<uint64_t>(value, at, which.count);
    } else if (sizeof(uint32_t) == which.bytes) {
        store_narrow<uint32_t>(value, at, which.count);
    } else {
        store_narrow<uint8_t>(value, at, which.count);
    }
}

/* Runs `bytes` of a move. Places gives each of its operands. */
template <typename Places>
MCA_COLL_GPU_DEVICE void run_strided_move(const program &words,
                                          const mca_coll_gpu_strided_shape_t &shape, uint64_t bytes,
                                          const Places &places, thread_group &by)
{
    units which{by.thread * shape.unit, by.threads * shape.unit, 0, shape.unit};

    MCA_COLL_GPU_KEEP_ROLLED
    for (; which.first < bytes; which.first += deep * which.step) {
        uint64_t from[deep], to[deep];
        pack value[deep];

        which.count = 0;
        unrolled<deep>(deep, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            which.count += which.first + i * which.step < bytes ? 1 : 0;
        });
        find_addresses(from, words, places(0), which);
        load_units(value, from, which);
        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t output = 1; output < shape.operands; ++output) {
            find_addresses(to, words, places(output), which);
            if (0 != shape.swaps) {
                pack old[deep];

                load_units(old, to, which);
                store_units(old, from, which);
            }
            store_units(value, to, which);
        }
    }
    /* The next move begins with the threads that this one has left idle. */
    by.rotate(bytes * (sizeof(pack) / shape.unit));
}

} // namespace coll_gpu

#endif
