/*
 * MPI's predefined operations on packs.
 *
 * The operation is chosen by a branch that the whole grid takes alike, not by a template
 * argument: it costs little beside the memory traffic, and one kernel serves every type.
 */
#ifndef MCA_COLL_GPU_KERNELS_OPERATIONS_H
#define MCA_COLL_GPU_KERNELS_OPERATIONS_H

#include "kernels/access.h"
#include "kernels/halves.h"

namespace coll_gpu
{

template <typename T>
struct complex {
    T re, im;
};

template <typename Value, typename Index>
struct located {
    Value value;
    Index index;
};

/* Elements are taken from whole words by value. Through memory, the compiler would keep every pack
 * in the pieces of the narrowest type. */
template <uint32_t Count>
struct words {
    uint32_t word[Count];
};

template <typename T>
MCA_COLL_GPU_DEVICE T element_of(const pack &from, uint32_t index)
{
    if constexpr (sizeof(T) < 4) {
        return T(from.word[index * sizeof(T) / 4] >> (index * sizeof(T) % 4 * 8));
    } else {
        words<sizeof(T) / 4> bits;

        unrolled<sizeof(T) / 4>(sizeof(T) / 4, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            bits.word[i] = from.word[index * sizeof(T) / 4 + i];
        });
        return bits_as<T>(bits);
    }
}

/* Into a pack that is zero there. */
template <typename T>
MCA_COLL_GPU_DEVICE void put_element(pack &to, uint32_t index, T value)
{
    if constexpr (sizeof(T) < 4) {
        to.word[index * sizeof(T) / 4] |= (uint32_t(value) & ((1U << 8 * sizeof(T)) - 1))
                                          << (index * sizeof(T) % 4 * 8);
    } else {
        const auto bits = bits_as<words<sizeof(T) / 4>>(value);

        unrolled<sizeof(T) / 4>(sizeof(T) / 4, [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            to.word[index * sizeof(T) / 4 + i] = bits.word[i];
        });
    }
}

template <int Op, typename T>
MCA_COLL_GPU_DEVICE T apply(T a, T b)
{
    /* Narrow unsigned types would be promoted to int, whose overflow is undefined. */
    using wide = decltype(a + 0U);

    if constexpr (MCA_COLL_GPU_OP_SUM == Op) {
        return T(wide(a) + wide(b));
    } else if constexpr (MCA_COLL_GPU_OP_PROD == Op) {
        return T(wide(a) * wide(b));
    } else if constexpr (MCA_COLL_GPU_OP_MAX == Op) {
        return a > b ? a : b;
    } else if constexpr (MCA_COLL_GPU_OP_MIN == Op) {
        return a < b ? a : b;
    } else if constexpr (MCA_COLL_GPU_OP_LAND == Op) {
        return T(0 != a && 0 != b);
    } else if constexpr (MCA_COLL_GPU_OP_LOR == Op) {
        return T(0 != a || 0 != b);
    } else if constexpr (MCA_COLL_GPU_OP_LXOR == Op) {
        return T((0 != a) != (0 != b));
    } else if constexpr (MCA_COLL_GPU_OP_BAND == Op) {
        return a & b;
    } else if constexpr (MCA_COLL_GPU_OP_BOR == Op) {
        return a | b;
    } else {
        return a ^ b;
    }
}

template <int Op, typename T>
MCA_COLL_GPU_DEVICE complex<T> apply(complex<T> a, complex<T> b)
{
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <int Op, typename Value, typename Index>
MCA_COLL_GPU_DEVICE located<Value, Index> apply(located<Value, Index> a, located<Value, Index> b)
{
    const bool better = MCA_COLL_GPU_OP_MAXLOC == Op ? b.value > a.value : b.value < a.value;
    const bool earlier = b.value == a.value && b.index < a.index;

    return {better ? b.value : a.value, better || earlier ? b.index : a.index};
}

enum {
    batch = 8
}; /* inputs that a thread has in flight */

struct accumulator {
    pack result;
    float wide[8]; /* of halves, before they are rounded */
};

/* Folds the next batch of `count` packs into `sum`, from the left, and uses them up. With `first`,
 * `sum` holds nothing yet. */
template <uint32_t Most>
struct folder {
    accumulator &sum;
    pack (&in)[Most];
    uint32_t count;
    bool first;

    /* Narrow elements take many instructions each, and unrolled they would be most of a kernel. */
    template <bool Narrow, typename Body>
    MCA_COLL_GPU_METHOD void for_each_input(const Body &body) const
    {
        if constexpr (Narrow) {
            MCA_COLL_GPU_KEEP_ROLLED
            for (uint32_t i = 0; i < count && i < Most; ++i) {
                body(in[0], first && 0 == i);
                shift_in(in, in[0]);
            }
        } else {
            unrolled<Most>(count,
                           [&](uint32_t i) MCA_COLL_GPU_LAMBDA { body(in[i], first && 0 == i); });
        }
    }

    template <int Op, typename T>
    MCA_COLL_GPU_METHOD void with() const
    {
        constexpr uint32_t elements = sizeof(pack) / sizeof(T);

        for_each_input<sizeof(T) < 4>([&](const pack &next, bool starts) MCA_COLL_GPU_LAMBDA {
            pack total{};

            unrolled<elements>(elements, [&](uint32_t e) MCA_COLL_GPU_LAMBDA {
                put_element(total, e,
                            apply<Op>(element_of<T>(sum.result, e), element_of<T>(next, e)));
            });
            sum.result = starts ? next : total;
        });
    }

    template <typename Format, int Op>
    MCA_COLL_GPU_METHOD void widened() const
    {
        for_each_input<true>([&](const pack &next, bool starts) MCA_COLL_GPU_LAMBDA {
            unrolled<8>(8, [&](uint32_t e) MCA_COLL_GPU_LAMBDA {
                const float more = Format::widen(element_of<uint16_t>(next, e));

                sum.wide[e] = starts ? more : apply<Op>(sum.wide[e], more);
            });
        });
        sum.result = pack{};
        unrolled<8>(8, [&](uint32_t e) MCA_COLL_GPU_LAMBDA {
            put_element(sum.result, e, Format::narrow(sum.wide[e]));
        });
    }

    template <typename Format, int... Ops>
    MCA_COLL_GPU_METHOD bool half_among(int op) const
    {
        return ((Ops == op && (widened<Format, Ops>(), true)) || ...);
    }

    template <typename Format>
    MCA_COLL_GPU_METHOD bool half(int op) const
    {
        return half_among<Format, MCA_COLL_GPU_OP_SUM, MCA_COLL_GPU_OP_PROD, MCA_COLL_GPU_OP_MAX,
                          MCA_COLL_GPU_OP_MIN>(op);
    }

    /* Folds if `op` is among Ops, and tells whether it was. */
    template <typename T, int... Ops>
    MCA_COLL_GPU_METHOD bool among(int op) const
    {
        return ((Ops == op && (with<Ops, T>(), true)) || ...);
    }

    template <typename T>
    MCA_COLL_GPU_METHOD bool ordered(int op) const
    {
        return among<T, MCA_COLL_GPU_OP_MAX, MCA_COLL_GPU_OP_MIN>(op);
    }

    template <typename T>
    MCA_COLL_GPU_METHOD bool arithmetic(int op) const
    {
        return among<T, MCA_COLL_GPU_OP_SUM, MCA_COLL_GPU_OP_PROD>(op) || ordered<T>(op);
    }

    /* Only the order of integers depends on their sign. */
    template <typename Signed, typename Unsigned>
    MCA_COLL_GPU_METHOD bool integer(int op, bool is_signed) const
    {
        return (is_signed && ordered<Signed>(op)) || arithmetic<Unsigned>(op)
               || among<Unsigned, MCA_COLL_GPU_OP_LAND, MCA_COLL_GPU_OP_LOR, MCA_COLL_GPU_OP_LXOR>(
                   op);
    }

    template <typename T>
    MCA_COLL_GPU_METHOD bool complex_number(int op) const
    {
        return among<T, MCA_COLL_GPU_OP_SUM>(op) || among<complex<T>, MCA_COLL_GPU_OP_PROD>(op);
    }

    template <typename Value, typename Index>
    MCA_COLL_GPU_METHOD bool pair(int op) const
    {
        return among<located<Value, Index>, MCA_COLL_GPU_OP_MAXLOC, MCA_COLL_GPU_OP_MINLOC>(op);
    }

    MCA_COLL_GPU_METHOD bool by(const mca_coll_gpu_reduction_t &reduction) const
    {
        const int op = reduction.op;
        const int element = reduction.element;

        /* The commonest first. */
        if (MCA_COLL_GPU_FLOAT == element) {
            return arithmetic<float>(op);
        }
        if (MCA_COLL_GPU_DOUBLE == element) {
            return arithmetic<double>(op);
        }
        if (among<uint32_t, MCA_COLL_GPU_OP_BAND, MCA_COLL_GPU_OP_BOR, MCA_COLL_GPU_OP_BXOR>(op)) {
            return true;
        }
        switch (element) {
        case MCA_COLL_GPU_INT8:
        case MCA_COLL_GPU_UINT8:
            return integer<int8_t, uint8_t>(op, MCA_COLL_GPU_INT8 == element);
        case MCA_COLL_GPU_INT16:
        case MCA_COLL_GPU_UINT16:
            return integer<int16_t, uint16_t>(op, MCA_COLL_GPU_INT16 == element);
        case MCA_COLL_GPU_INT32:
        case MCA_COLL_GPU_UINT32:
            return integer<int32_t, uint32_t>(op, MCA_COLL_GPU_INT32 == element);
        case MCA_COLL_GPU_INT64:
        case MCA_COLL_GPU_UINT64:
            return integer<int64_t, uint64_t>(op, MCA_COLL_GPU_INT64 == element);
        case MCA_COLL_GPU_FLOAT16:
            return half<float16>(op);
        case MCA_COLL_GPU_BFLOAT16:
            return half<bfloat16>(op);
        case MCA_COLL_GPU_FLOAT_COMPLEX:
            return complex_number<float>(op);
        case MCA_COLL_GPU_DOUBLE_COMPLEX:
            return complex_number<double>(op);
        case MCA_COLL_GPU_INT16_INT:
            return pair<int16_t, int32_t>(op);
        case MCA_COLL_GPU_INT32_INT:
            return pair<int32_t, int32_t>(op);
        case MCA_COLL_GPU_INT64_INT:
            return pair<int64_t, int32_t>(op);
        case MCA_COLL_GPU_FLOAT_INT:
            return pair<float, int32_t>(op);
        case MCA_COLL_GPU_DOUBLE_INT:
            return pair<double, int32_t>(op);
        case MCA_COLL_GPU_FLOAT_FLOAT:
            return pair<float, float>(op);
        case MCA_COLL_GPU_DOUBLE_DOUBLE:
            return pair<double, double>(op);
        default:
            return false;
        }
    }
};

} // namespace coll_gpu

#endif
