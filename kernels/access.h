/*
 * Loads and stores of packs at any alignment. A mask has a bit for each byte of the pack, and no
 * byte outside it is read or written.
 */
#ifndef MCA_COLL_GPU_KERNELS_ACCESS_H
#define MCA_COLL_GPU_KERNELS_ACCESS_H

#include "kernels/kernels.h"
#include "kernels/platform.h"

namespace coll_gpu
{

enum : uint32_t {
    whole_pack = 0xffff,
    whole_word = 0xf
};

/* Addresses are integers, since a pack may begin before its buffer. */
struct place {
    uint64_t at;
    uint32_t mask;

    MCA_COLL_GPU_METHOD bool is_whole() const
    {
        return whole_pack == mask && 0 == at % sizeof(pack);
    }

    MCA_COLL_GPU_METHOD uint32_t bytes_of(int word) const
    {
        return (mask >> (4 * word)) & whole_word;
    }

    MCA_COLL_GPU_METHOD bool is_whole(int word) const
    {
        return whole_word == bytes_of(word) && 0 == at % 4;
    }

    template <typename T>
    MCA_COLL_GPU_METHOD T *as(uint32_t offset = 0) const
    {
        return reinterpret_cast<T *>(at + offset);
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

MCA_COLL_GPU_DEVICE uint32_t load_bytes(const place &from, int word)
{
    uint32_t value = 0;

    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t byte = 0; byte < 4; ++byte) {
        if (0 != (from.bytes_of(word) >> byte & 1)) {
            value |= uint32_t(load(from.as<const uint8_t>(4 * word + byte))) << (8 * byte);
        }
    }
    return value;
}

/* Calls body(0) to body(count - 1), with constants, so that the arrays they index stay in
 * registers. */
template <uint32_t Most, uint32_t Index = 0, typename Body>
MCA_COLL_GPU_DEVICE void unrolled(uint32_t count, const Body &body)
{
    if constexpr (Index < Most) {
        if (Index < count) {
            body(Index);
            unrolled<Most, Index + 1>(count, body);
        }
    }
}

/* Loads the packs at place_of(0) to place_of(count - 1). It goes over them once for each width,
 * so that no load waits for another of the same width. */
template <uint32_t Most, typename PlaceOf>
MCA_COLL_GPU_DEVICE void load_packs(pack (&value)[Most], uint32_t count, const PlaceOf &place_of)
{
    bool words = false, bytes = false;

    unrolled<Most>(Most, [&](uint32_t i) MCA_COLL_GPU_LAMBDA { value[i] = pack{}; });
    unrolled<Most>(count, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
        const place from = place_of(i);

        if (from.is_whole()) {
            value[i] = load(from.as<const pack>());
        }
        words |= !from.is_whole() && 0 != from.mask;
    });
    unrolled<Most>(words ? count : 0, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
        const place from = place_of(i);

        MCA_COLL_GPU_UNROLL
        for (int word = 0; word < 4; ++word) {
            if (!from.is_whole() && from.is_whole(word)) {
                value[i].word[word] = load(from.as<const uint32_t>(4 * word));
            }
            bytes |= !from.is_whole(word) && 0 != from.bytes_of(word);
        }
    });
    unrolled<Most>(bytes ? count : 0, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
        const place from = place_of(i);

        MCA_COLL_GPU_UNROLL
        for (int word = 0; word < 4; ++word) {
            if (!from.is_whole(word)) {
                value[i].word[word] = load_bytes(from, word);
            }
        }
    });
}

MCA_COLL_GPU_DEVICE void store_pack(const place &to, const pack &value)
{
    if (to.is_whole()) {
        store(to.as<pack>(), value);
        return;
    }
    MCA_COLL_GPU_UNROLL
    for (int word = 0; word < 4; ++word) {
        if (to.is_whole(word)) {
            store(to.as<uint32_t>(4 * word), value.word[word]);
            continue;
        }
        MCA_COLL_GPU_KEEP_ROLLED
        for (uint32_t left = to.bytes_of(word), byte = 0; 0 != left; left >>= 1, ++byte) {
            if (0 != (left & 1)) {
                store(to.as<uint8_t>(4 * word + byte), uint8_t(value.word[word] >> (8 * byte)));
            }
        }
    }
}

} // namespace coll_gpu

#endif
