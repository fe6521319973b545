/*
 * Loads and stores of packs at any alignment. Addresses are integers, since a pack may begin before
 * its buffer.
 */
#ifndef MCA_COLL_GPU_KERNELS_ACCESS_H
#define MCA_COLL_GPU_KERNELS_ACCESS_H

#include "kernels/kernels.h"
#include "kernels/platform.h"

namespace coll_gpu
{

enum : uint32_t {
    whole_pack = 0xffff
};

/* What several packs have in common, so that one branch chooses the width for all of them. */
struct fit {
    uint32_t low_bits; /* of their addresses, or-ed together */
    uint32_t mask;     /* a bit for each byte; no other is read or written */

    MCA_COLL_GPU_METHOD bool by_pack() const
    {
        return 0 == low_bits % sizeof(pack) && whole_pack == mask;
    }

    MCA_COLL_GPU_METHOD bool by_word() const
    {
        return 0 == low_bits % 4 && (mask & 0x1111) * 0xf == mask;
    }

    MCA_COLL_GPU_METHOD bool has(uint32_t byte) const
    {
        return 0 != (mask >> byte & 1);
    }
};

/* The bytes of the pack at `offset` that lie before `end`. */
MCA_COLL_GPU_DEVICE uint32_t mask_before(uint64_t offset, uint64_t end)
{
    if (offset + sizeof(pack) <= end) {
        return whole_pack;
    }
    return offset < end ? (1U << (end - offset)) - 1 : 0;
}

/* Calls body(0) to body(count - 1), with constants, so that the arrays they index stay in
 * registers. */
template <uint32_t Most, typename Body>
MCA_COLL_GPU_DEVICE void unrolled(uint32_t count, const Body &body)
{
    MCA_COLL_GPU_UNROLL
    for (uint32_t i = 0; i < Most; ++i) {
        if (i < count) {
            body(i);
        }
    }
}

/* Drops the first of an array and appends a value. A rolled loop goes through registers so. */
template <typename T, uint32_t Count>
MCA_COLL_GPU_DEVICE void shift_in(T (&values)[Count], T last)
{
    unrolled<Count>(Count - 1, [&](uint32_t i) MCA_COLL_GPU_LAMBDA { values[i] = values[i + 1]; });
    values[Count - 1] = last;
}

/* Loads the first `count` packs, all in flight together. */
template <bool Streaming = false, uint32_t Most>
MCA_COLL_GPU_DEVICE void load_packs(pack (&value)[Most], const uint64_t (&at)[Most], uint32_t count,
                                    const fit &how)
{
    unrolled<Most>(Most, [&](uint32_t i) MCA_COLL_GPU_LAMBDA { value[i] = pack{}; });
    if (how.by_pack()) {
        unrolled<Most>(Most, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            const auto *from = reinterpret_cast<const pack *>(at[i]);

            if (Streaming) {
                load_streaming_if(i < count, from, value[i]);
            } else {
                load_if(i < count, from, value[i]);
            }
        });
    } else if (how.by_word()) {
        unrolled<4 * Most>(4 * Most, [&](uint32_t n) MCA_COLL_GPU_LAMBDA {
            const uint32_t i = n / 4, word = n % 4;

            load_if(i < count && how.has(4 * word),
                    reinterpret_cast<const uint32_t *>(at[i]) + word, value[i].word[word]);
        });
    } else {
        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t first = 0; first < sizeof(pack); first += 4) {
            unrolled<Most>(count, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
                uint32_t word = 0;

                unrolled<4>(4, [&](uint32_t byte) MCA_COLL_GPU_LAMBDA {
                    const auto *from = reinterpret_cast<const uint8_t *>(at[i] + first + byte);

                    word |= how.has(first + byte) ? uint32_t(load(from)) << (8 * byte) : 0;
                });
                shift_in(value[i].word, word);
            });
        }
    }
}

MCA_COLL_GPU_DEVICE pack load_pack(uint64_t at, uint32_t mask)
{
    pack value[1];

    load_packs(value, {at}, 1, {uint32_t(at), mask});
    return value[0];
}

/* Stores the first `count` packs, `step` apart, at each of target(0) to target(targets - 1). */
template <uint32_t Most, typename Target>
MCA_COLL_GPU_DEVICE void store_packs(const pack (&value)[Most], uint32_t count, uint32_t step,
                                     const fit &how, uint32_t targets, const Target &target)
{
    const auto each_with = [&](const auto &put) MCA_COLL_GPU_LAMBDA {
        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t t = 0; t < targets; ++t) {
            const uint64_t first = target(t);

            unrolled<Most>(count, [&](uint32_t i)
                                      MCA_COLL_GPU_LAMBDA { put(first + i * step, value[i]); });
        }
    };

    if (how.by_pack()) {
        each_with([&](uint64_t at, const pack &whole)
                      MCA_COLL_GPU_LAMBDA { store(reinterpret_cast<pack *>(at), whole); });
    } else if (how.by_word()) {
        each_with([&](uint64_t at, const pack &part) MCA_COLL_GPU_LAMBDA {
            unrolled<4>(4, [&](uint32_t word) MCA_COLL_GPU_LAMBDA {
                if (how.has(4 * word)) {
                    store(reinterpret_cast<uint32_t *>(at) + word, part.word[word]);
                }
            });
        });
    } else {
        each_with([&](uint64_t at, pack part) MCA_COLL_GPU_LAMBDA {
            MCA_COLL_GPU_KEEP_ROLLED
            for (uint32_t first = 0; first < sizeof(pack); first += 4) {
                unrolled<4>(4, [&](uint32_t byte) MCA_COLL_GPU_LAMBDA {
                    if (how.has(first + byte)) {
                        store(reinterpret_cast<uint8_t *>(at + first + byte),
                              uint8_t(part.word[0] >> (8 * byte)));
                    }
                });
                shift_in(part.word, 0U);
            }
        });
    }
}

MCA_COLL_GPU_DEVICE void store_pack(uint64_t at, const pack &value, uint32_t mask)
{
    store_packs({value}, 1, 0, {uint32_t(at), mask}, 1,
                [&](uint32_t) MCA_COLL_GPU_LAMBDA { return at; });
}

} // namespace coll_gpu

#endif
