#include "reference.h"

#include <limits.h>

enum {
    ARITHMETIC = 1 << SUM | 1 << PROD,
    ORDERED = ARITHMETIC | 1 << MAX | 1 << MIN,
    LOGICAL = 1 << LAND | 1 << LOR | 1 << LXOR,
    BITWISE = 1 << BAND | 1 << BOR | 1 << BXOR,
    LOCATING = 1 << MAXLOC | 1 << MINLOC,
};

/* clang-format off */
#define SCALAR(name, operations, form, type) \
    {#name, MPI_##name, operations, sizeof(type), {form, sizeof(type), 0}, {ABSENT, 0, 0}}
#define C_INTEGER(name, form, type) SCALAR(name, ORDERED | LOGICAL | BITWISE, form, type)
#define INTEGER(name, type) SCALAR(name, ORDERED | BITWISE, SIGNED, type)
#define TWO_FIELDS(name, operations, form, type, second_form, second_type) \
    {#name, MPI_##name, operations, sizeof(struct { type a; second_type b; }), \
     {form, sizeof(type), 0}, \
     {second_form, sizeof(second_type), offsetof(struct { type a; second_type b; }, b)}}
#define COMPLEX(name, type) TWO_FIELDS(name, ARITHMETIC, REAL, type, REAL, type)
#define PAIR(name, ...) TWO_FIELDS(name, LOCATING, __VA_ARGS__)
/* clang-format on */

const element_t elements[] = {
    C_INTEGER(CHAR, CHAR_MIN < 0 ? SIGNED : UNSIGNED, char),
    C_INTEGER(SIGNED_CHAR, SIGNED, signed char),
    C_INTEGER(UNSIGNED_CHAR, UNSIGNED, unsigned char),
    C_INTEGER(SHORT, SIGNED, short),
    C_INTEGER(UNSIGNED_SHORT, UNSIGNED, unsigned short),
    C_INTEGER(INT, SIGNED, int),
    C_INTEGER(UNSIGNED, UNSIGNED, unsigned),
    C_INTEGER(LONG, SIGNED, long),
    C_INTEGER(UNSIGNED_LONG, UNSIGNED, unsigned long),
    C_INTEGER(LONG_LONG, SIGNED, long long),
    C_INTEGER(UNSIGNED_LONG_LONG, UNSIGNED, unsigned long long),
    C_INTEGER(INT8_T, SIGNED, int8_t),
    C_INTEGER(UINT8_T, UNSIGNED, uint8_t),
    C_INTEGER(INT16_T, SIGNED, int16_t),
    C_INTEGER(UINT16_T, UNSIGNED, uint16_t),
    C_INTEGER(INT32_T, SIGNED, int32_t),
    C_INTEGER(UINT32_T, UNSIGNED, uint32_t),
    C_INTEGER(INT64_T, SIGNED, int64_t),
    C_INTEGER(UINT64_T, UNSIGNED, uint64_t),
    INTEGER(AINT, MPI_Aint),
    INTEGER(OFFSET, MPI_Offset),
    INTEGER(COUNT, MPI_Count),
    SCALAR(BYTE, BITWISE, UNSIGNED, char),
    SCALAR(C_BOOL, LOGICAL, BOOLEAN, bool),
    SCALAR(CXX_BOOL, LOGICAL, BOOLEAN, bool),
    SCALAR(FLOAT, ORDERED, REAL, float),
    SCALAR(DOUBLE, ORDERED, REAL, double),
    COMPLEX(C_FLOAT_COMPLEX, float),
    COMPLEX(C_DOUBLE_COMPLEX, double),
    COMPLEX(CXX_FLOAT_COMPLEX, float),
    COMPLEX(CXX_DOUBLE_COMPLEX, double),
    PAIR(SHORT_INT, SIGNED, short, SIGNED, int),
    PAIR(2INT, SIGNED, int, SIGNED, int),
    PAIR(LONG_INT, SIGNED, long, SIGNED, int),
    PAIR(FLOAT_INT, REAL, float, SIGNED, int),
    PAIR(DOUBLE_INT, REAL, double, SIGNED, int),
#if OMPI_HAVE_FORTRAN_INTEGER4
    INTEGER(INTEGER, MPI_Fint),
    INTEGER(INTEGER1, int8_t),
    INTEGER(INTEGER2, int16_t),
    INTEGER(INTEGER4, int32_t),
    INTEGER(INTEGER8, int64_t),
    SCALAR(LOGICAL, LOGICAL, BOOLEAN, MPI_Fint),
    SCALAR(REAL, ORDERED, REAL, float),
    SCALAR(REAL4, ORDERED, REAL, float),
    SCALAR(REAL8, ORDERED, REAL, double),
    SCALAR(DOUBLE_PRECISION, ORDERED, REAL, double),
    COMPLEX(COMPLEX, float),
    COMPLEX(COMPLEX8, float),
    COMPLEX(COMPLEX16, double),
    COMPLEX(DOUBLE_COMPLEX, double),
    PAIR(2INTEGER, SIGNED, MPI_Fint, SIGNED, MPI_Fint),
    PAIR(2REAL, REAL, float, REAL, float),
    PAIR(2DOUBLE_PRECISION, REAL, double, REAL, double),
#endif
};
const int element_count = LENGTH(elements);

const element_t *element_of(MPI_Datatype type)
{
    for (int i = 0; i < element_count; i++) {
        if (elements[i].type == type) {
            return &elements[i];
        }
    }
    bail_out("element_of", "the type is not in the table");
}

static const struct {
    const char *name;
    MPI_Op handle;
} operations[OPERATIONS] = {
    {"SUM", MPI_SUM},   {"PROD", MPI_PROD}, {"MAX", MPI_MAX},       {"MIN", MPI_MIN},
    {"LAND", MPI_LAND}, {"LOR", MPI_LOR},   {"LXOR", MPI_LXOR},     {"BAND", MPI_BAND},
    {"BOR", MPI_BOR},   {"BXOR", MPI_BXOR}, {"MAXLOC", MPI_MAXLOC}, {"MINLOC", MPI_MINLOC},
};

const char *operation_name(operation_t operation)
{
    return operations[operation].name;
}

MPI_Op operation_handle(operation_t operation)
{
    return operations[operation].handle;
}

/* Fields lie at any address. Integers are little-endian, and are widened to 64 bits. */

static uint64_t get_integer(const field_t *field, const char *element)
{
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * field->size - 1);
    memcpy(&bits, element + field->offset, field->size);
    return SIGNED == field->form ? (bits ^ sign) - sign : bits;
}

static void put_integer(const field_t *field, char *element, uint64_t bits)
{
    memcpy(element + field->offset, &bits, field->size);
}

static double get_number(const field_t *field, const char *element)
{
    float narrow;
    double wide;
    if (REAL != field->form) {
        return (double) (int64_t) get_integer(field, element);
    }
    if (sizeof(float) == field->size) {
        memcpy(&narrow, element + field->offset, sizeof(narrow));
        return narrow;
    }
    memcpy(&wide, element + field->offset, sizeof(wide));
    return wide;
}

/* A sum or product of two floats, made in double and rounded here, is the one made in float. */
static void put_number(const field_t *field, char *element, double value)
{
    float narrow = (float) value;
    if (REAL != field->form) {
        put_integer(field, element, (uint64_t) (int64_t) value);
    } else if (sizeof(float) == field->size) {
        memcpy(element + field->offset, &narrow, sizeof(narrow));
    } else {
        memcpy(element + field->offset, &value, sizeof(value));
    }
}

static uint64_t integer_input(const element_t *element, operation_t operation, uint64_t bits)
{
    const field_t *field = &element->value;
    int width = 8 * (int) field->size;
    if (0 != (LOGICAL & 1 << operation)) {
        /* Skewed, or many ranks would nearly always give the same result. Any one bit is true. */
        bool truth = (0 == bits % 4) != (LAND == operation);
        return (uint64_t) truth << (BOOLEAN == field->form ? 0 : (bits >> 8) % width);
    }
    if (SUM == operation && width > 16) {
        /* Narrower sums wrap. These stay in range, since C leaves their overflow undefined. */
        return (bits >> (68 - width)) - (SIGNED == field->form ? UINT64_C(1) << (width - 5) : 0);
    }
    if ((MPI_OFFSET == element->type || MPI_UNSIGNED_LONG == element->type)
        && (MAX == operation || MIN == operation)) {
        return bits >> 1; /* Open MPI 4.1 gets the sign of these two wrong */
    }
    return PROD == operation ? bits | 1 : bits;
}

static double real_input(operation_t operation, bool rounding, uint64_t bits)
{
    static const double factors[] = {1, -1, 2, -2, 0.5, -0.5, 3, -3};
    if (rounding) {
        return (double) (int64_t) bits * 0x1p-63 / (double) (1 << bits % 16);
    }
    return PROD == operation ? factors[bits % 8] : (double) (bits % 2001) - 1000;
}

void reference_input(const element_t *element, operation_t operation, bool rounding,
                     random_t *random, char *to, int count)
{
    /* No product of these has a zero part, whose sign would depend on the order. */
    static const double turns[][2] = {{2, 1}, {-1, 2}, {-2, -1}, {1, -2}};
    const field_t *value = &element->value, *second = &element->second;

    for (int i = 0; i < count; i++, to += element->extent) {
        uint64_t bits = random_next(random);
        if (LOCATING == element->operations) {
            /* Few values make ties, and indices do not rise with the rank. */
            put_number(value, to, (double) (bits % 4) - 2);
            put_number(second, to, (double) (bits >> 48) - 1000);
        } else if (ABSENT != second->form) {
            bool turn = PROD == operation;
            put_number(value, to, turn ? turns[bits % 4][0] : real_input(SUM, rounding, bits));
            put_number(second, to, turn ? turns[bits % 4][1] : real_input(SUM, rounding, ~bits));
        } else if (REAL == value->form) {
            put_number(value, to, real_input(operation, rounding, bits));
        } else {
            put_integer(value, to, integer_input(element, operation, bits));
        }
    }
}

void reference_copy(const element_t *element, char *to, const char *from, int count)
{
    const field_t *second = &element->second;
    if (element->value.size + second->size == element->extent) {
        memcpy(to, from, count * element->extent);
        return;
    }
    for (int i = 0; i < count; i++, to += element->extent, from += element->extent) {
        memcpy(to, from, element->value.size);
        memcpy(to + second->offset, from + second->offset, second->size);
    }
}

static void fold_integers(const field_t *field, operation_t operation, char *left,
                          const char *right)
{
    uint64_t a = get_integer(field, left), b = get_integer(field, right);
    bool less = SIGNED == field->form ? (int64_t) a < (int64_t) b : a < b;
    const uint64_t results[OPERATIONS] = {
        [SUM] = a + b,   [PROD] = a * b, [MAX] = less ? b : a, [MIN] = less ? a : b,
        [LAND] = a && b, [LOR] = a || b, [LXOR] = !a != !b,    [BAND] = a & b,
        [BOR] = a | b,   [BXOR] = a ^ b,
    };
    put_integer(field, left, results[operation]);
}

static void fold_reals(const field_t *field, operation_t operation, char *left, const char *right)
{
    double a = get_number(field, left), b = get_number(field, right);
    double extreme = (a < b) == (MAX == operation) ? b : a;
    put_number(field, left, SUM == operation ? a + b : PROD == operation ? a * b : extreme);
}

static void fold_pairs(const element_t *element, operation_t operation, char *left,
                       const char *right)
{
    double a = get_number(&element->value, left), b = get_number(&element->second, left);
    double c = get_number(&element->value, right), d = get_number(&element->second, right);
    if (SUM == operation || PROD == operation) {
        put_number(&element->value, left, SUM == operation ? a + c : a * c - b * d);
        put_number(&element->second, left, SUM == operation ? b + d : a * d + b * c);
    } else if (a == c ? d < b : (a < c) == (MAXLOC == operation)) {
        reference_copy(element, left, right, 1);
    }
}

void reference_fold(const element_t *element, operation_t operation, char *left, const char *right,
                    int count)
{
    for (int i = 0; i < count; i++, left += element->extent, right += element->extent) {
        if (ABSENT != element->second.form) {
            fold_pairs(element, operation, left, right);
        } else if (REAL == element->value.form) {
            fold_reals(&element->value, operation, left, right);
        } else {
            fold_integers(&element->value, operation, left, right);
        }
    }
}
