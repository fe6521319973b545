#include "algorithms/float16.h"

enum {
    INFINITY_BITS = 0x7f800000,
    FLOAT16_BIAS = (127 - 15) << 23, /* between the two formats' exponents, in a float's bits */
};

typedef union {
    float value;
    uint32_t bits;
} word_t;

static float widen_float16(uint16_t half)
{
    const uint32_t exponent = half & 0x7c00, shifted = (uint32_t) (half & 0x7fff) << 13;
    word_t size = {.bits = 0x7c00 == exponent ? shifted | INFINITY_BITS : shifted + FLOAT16_BIAS};

    if (0 == exponent) {
        size.value = (float) (half & 0x3ff) * 0x1p-24F;
    }
    return 0 != (half & 0x8000) ? -size.value : size.value;
}

/* Drops that many bits, rounding to nearest and ties to even. */
static uint16_t round_off(uint32_t bits, int dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static uint16_t narrow_float16(word_t wide)
{
    const uint16_t sign = wide.bits >> 16 & 0x8000;
    const word_t size = {.bits = wide.bits & 0x7fffffff};

    if (!(size.value < 65520)) {
        return sign | (size.bits > INFINITY_BITS ? 0x7e00 : 0x7c00);
    }
    /* The last place of 0.5 is worth the smallest float16, so the addition rounds a subnormal. */
    if (size.value < 0x1p-14F) {
        return sign | (uint16_t) (word_t){size.value + 0.5F}.bits;
    }
    return sign | round_off(size.bits - FLOAT16_BIAS, 13);
}

static uint16_t narrow_bfloat16(word_t wide)
{
    return (wide.bits & 0x7fffffff) > INFINITY_BITS ? wide.bits >> 16 | 0x40
                                                    : round_off(wide.bits, 16);
}

static float apply(int op, float a, float b)
{
    switch (op) {
    case MCA_COLL_GPU_OP_SUM:
        return a + b;
    case MCA_COLL_GPU_OP_PROD:
        return a * b;
    case MCA_COLL_GPU_OP_MAX:
        return a > b ? a : b;
    default:
        return a < b ? a : b;
    }
}

void mca_coll_gpu_reduce_16_bit_floats(mca_coll_gpu_reduction_t reduction, uint16_t *output,
                                       const uint16_t *const *inputs, int input_count,
                                       size_t elements)
{
    const bool is_bfloat = MCA_COLL_GPU_BFLOAT16 == reduction.element;

    for (size_t at = 0; at < elements; ++at) {
        word_t total = {0};

        for (int i = 0; i < input_count; ++i) {
            const float next = is_bfloat ? (word_t){.bits = (uint32_t) inputs[i][at] << 16}.value
                                         : widen_float16(inputs[i][at]);

            total.value = 0 == i ? next : apply(reduction.op, total.value, next);
        }
        output[at] = is_bfloat ? narrow_bfloat16(total) : narrow_float16(total);
    }
}
