/* The two 16-bit floating-point formats. They round to nearest, ties to even. */
#ifndef MCA_COLL_GPU_KERNELS_HALVES_H
#define MCA_COLL_GPU_KERNELS_HALVES_H

#include "kernels/platform.h"

namespace coll_gpu
{

template <typename To, typename From>
MCA_COLL_GPU_DEVICE To bits_as(From from)
{
    To to;

    __builtin_memcpy(&to, &from, sizeof(to));
    return to;
}

struct float16 {
    static MCA_COLL_GPU_METHOD float widen(uint16_t half)
    {
        return float_of_half(half);
    }

    static MCA_COLL_GPU_METHOD uint16_t narrow(float value)
    {
        return half_of_float(value);
    }
};

/* The upper half of a float. */
struct bfloat16 {
    static MCA_COLL_GPU_METHOD float widen(uint16_t half)
    {
        return bits_as<float>(uint32_t(half) << 16);
    }

    static MCA_COLL_GPU_METHOD uint16_t narrow(float value)
    {
        const uint32_t bits = bits_as<uint32_t>(value);
        const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;

        return uint16_t((is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
};

} // namespace coll_gpu

#endif
