/*
 * 16-bit floating point, as a named datatype. The reference finds each result by search among all
 * values of the format, so it shares no rounding code with the kernels.
 */
#include "test/mpi/support/both.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    int fraction_bits, bias;
} format_t;

static const format_t formats[] = {{"float16", 10, 15}, {"bfloat16", 7, 127}};
static const char *const names[] = {[SUM] = "sum", [PROD] = "prod", [MAX] = "max", [MIN] = "min"};

/* Infinity comes out as the next power of two, which is what rounding needs. */
static double value_of(const format_t *format, uint16_t bits)
{
    const int one = 1 << format->fraction_bits, exponent = (bits & 0x7fff) / one;
    const double size =
        ldexp(bits % one + (0 != exponent ? one : 0),
              (0 != exponent ? exponent : 1) - format->bias - format->fraction_bits);
    return bits & 0x8000 ? -size : size;
}

static uint16_t nearest(const format_t *format, float value)
{
    const double size = fabsf(value);
    int low = 0, high = (2 * format->bias + 1) << format->fraction_bits;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        *(value_of(format, middle) <= size ? &low : &high) = middle;
    }
    const double excess = size - value_of(format, low) - (value_of(format, high) - size);
    return (signbit(value) ? 0x8000 : 0) | (excess > 0 || (0 == excess && low % 2) ? high : low);
}

/* Mostly near 1, and every eighth element near the smallest or largest float16. */
static uint16_t input_of(const format_t *format, operation_t operation, int rank, int index)
{
    random_t random = random_stream(job.seed + index, rank);
    const int scale = PROD == operation ? 0 : 0 == index % 8 ? -16 : 4 == index % 8 ? 14 : 0;
    const float size = ldexpf(0.5F + (float) random_below(&random, 4096) / 2048, scale);
    return nearest(format, random_one_in(&random, 2) ? size : -size);
}

static uint16_t result_of(const format_t *format, operation_t operation, int index)
{
    float total = (float) value_of(format, input_of(format, operation, 0, index));
    for (int rank = 1; rank < job.ranks; rank++) {
        const float next = (float) value_of(format, input_of(format, operation, rank, index));
        total = SUM == operation    ? total + next
                : PROD == operation ? total * next
                : MAX == operation  ? fmaxf(total, next)
                                    : fminf(total, next);
    }
    return nearest(format, total);
}

static void never_called(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) left, (void) right, (void) count, (void) type;
    check(false, "the program's function was called");
}

/* By a named type, unless Open MPI has a native one. */
static void check_halves(const format_t *format, operation_t operation, int count, size_t skew,
                         MPI_Datatype native)
{
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Datatype type;
    MPI_Op op;
    snprintf(name, sizeof(name), "coll_gpu:%s:%s", format->name, names[operation]);
    MPI_Type_contiguous(2, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Type_set_name(type, name);
    MPI_Op_create(never_called, 1, &op);

    buffer_t send = buffer_open((place_t){.skew = skew}, count * sizeof(uint16_t));
    buffer_t receive = buffer_open((place_t){0}, send.bytes);
    for (int round = 0; round < 2; round++) {
        memset(receive.model, 0, receive.bytes);
        buffer_upload(&receive);
        for (int i = 0; i < count; i++) {
            const uint16_t input = input_of(format, operation, job.rank, i);
            const uint16_t result = result_of(format, operation, i);
            memcpy(send.model + 2 * i, &input, 2);
            memcpy(receive.model + 2 * i, &result, 2);
        }
        buffer_upload(&send);
        check(MPI_SUCCESS
                  == MPI_Allreduce(send.data, receive.data, count, NULL != native ? native : type,
                                   NULL != native ? operation_handle(operation) : op, job.comm),
              "%s failed", name);
        note_kernel_call("allreduce", send.bytes);
        buffer_check(&receive, "receive", name);
    }
    buffer_close(&send);
    buffer_close(&receive);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
}

CASE(halves, named_halves_are_accumulated_in_float_and_rounded_once)
{
    for (int f = 0; f < LENGTH(formats); f++) {
        for (operation_t operation = SUM; operation <= MIN; operation++) {
            check_halves(&formats[f], operation, 203, 2 * (size_t) job.rank, NULL);
        }
    }
    check_halves(&formats[job.seed % 2], SUM, 17001, 0, NULL);
}

CASE(halves, open_mpis_own_half_type_is_reduced_in_the_same_way)
{
#ifdef MPIX_C_FLOAT16
    for (operation_t operation = SUM; operation <= MIN; operation++) {
        check_halves(&formats[0], operation, 203, 0, MPIX_C_FLOAT16);
    }
#else
    skip_unless(false, "this Open MPI has none");
#endif
}
