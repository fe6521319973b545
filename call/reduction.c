#include "call/reduction.h"

#include "base/numbers.h"

#include <string.h>

/* A kind and a size make an element. */
typedef enum {
    UNKNOWN,
    SIGNED,
    UNSIGNED,
    REAL,
    COMPLEX,
    INTEGER_AND_INT,
    REAL_AND_INT,
    TWO_REALS,
} kind_t;

/* Other types, such as MPI_INT, MPI_CHAR and MPI_INTEGER8, have the id of one of these. */
static const struct {
    MPI_Datatype type;
    kind_t kind;
} types[] = {
    {MPI_INT8_T, SIGNED},
    {MPI_INT16_T, SIGNED},
    {MPI_INT32_T, SIGNED},
    {MPI_INT64_T, SIGNED},
    {MPI_LONG, SIGNED},
    {MPI_AINT, SIGNED},
    {MPI_OFFSET, SIGNED},
    {MPI_COUNT, SIGNED},
    {MPI_INTEGER, SIGNED},
    {MPI_UINT8_T, UNSIGNED},
    {MPI_UINT16_T, UNSIGNED},
    {MPI_UINT32_T, UNSIGNED},
    {MPI_UINT64_T, UNSIGNED},
    {MPI_UNSIGNED_LONG, UNSIGNED},
    {MPI_C_BOOL, UNSIGNED},
    {MPI_CXX_BOOL, UNSIGNED},
    {MPI_LOGICAL, UNSIGNED},
    {MPI_CHARACTER, UNSIGNED},
    {MPI_FLOAT, REAL},
    {MPI_DOUBLE, REAL},
    {MPI_REAL, REAL},
    {MPI_DOUBLE_PRECISION, REAL},
    {MPI_C_COMPLEX, COMPLEX},
    {MPI_C_FLOAT_COMPLEX, COMPLEX},
    {MPI_C_DOUBLE_COMPLEX, COMPLEX},
    {MPI_CXX_FLOAT_COMPLEX, COMPLEX},
    {MPI_CXX_DOUBLE_COMPLEX, COMPLEX},
    {MPI_COMPLEX, COMPLEX},
    {MPI_DOUBLE_COMPLEX, COMPLEX},
#if OMPI_HAVE_FORTRAN_REAL4
    {MPI_COMPLEX8, COMPLEX},
#endif
#if OMPI_HAVE_FORTRAN_REAL8
    {MPI_COMPLEX16, COMPLEX},
#endif
    {MPI_SHORT_INT, INTEGER_AND_INT},
    {MPI_2INT, INTEGER_AND_INT},
    {MPI_LONG_INT, INTEGER_AND_INT},
    {MPI_2INTEGER, INTEGER_AND_INT},
    {MPI_FLOAT_INT, REAL_AND_INT},
    {MPI_DOUBLE_INT, REAL_AND_INT},
    {MPI_2REAL, TWO_REALS},
    {MPI_2DOUBLE_PRECISION, TWO_REALS},
};

static const struct {
    kind_t kind;
    uint8_t size, extent, element;
    uint16_t mask;
} elements[] = {
    {SIGNED, 1, 1, MCA_COLL_GPU_INT8, 0xffff},
    {SIGNED, 2, 2, MCA_COLL_GPU_INT16, 0xffff},
    {SIGNED, 4, 4, MCA_COLL_GPU_INT32, 0xffff},
    {SIGNED, 8, 8, MCA_COLL_GPU_INT64, 0xffff},
    {UNSIGNED, 1, 1, MCA_COLL_GPU_UINT8, 0xffff},
    {UNSIGNED, 2, 2, MCA_COLL_GPU_UINT16, 0xffff},
    {UNSIGNED, 4, 4, MCA_COLL_GPU_UINT32, 0xffff},
    {UNSIGNED, 8, 8, MCA_COLL_GPU_UINT64, 0xffff},
    {REAL, 2, 2, MCA_COLL_GPU_FLOAT16, 0xffff},
    {REAL, 4, 4, MCA_COLL_GPU_FLOAT, 0xffff},
    {REAL, 8, 8, MCA_COLL_GPU_DOUBLE, 0xffff},
    {COMPLEX, 8, 8, MCA_COLL_GPU_FLOAT_COMPLEX, 0xffff},
    {COMPLEX, 16, 16, MCA_COLL_GPU_DOUBLE_COMPLEX, 0xffff},
    {INTEGER_AND_INT, 6, 8, MCA_COLL_GPU_INT16_INT, 0xf3f3},
    {INTEGER_AND_INT, 8, 8, MCA_COLL_GPU_INT32_INT, 0xffff},
    {INTEGER_AND_INT, 12, 16, MCA_COLL_GPU_INT64_INT, 0x0fff},
    {REAL_AND_INT, 8, 8, MCA_COLL_GPU_FLOAT_INT, 0xffff},
    {REAL_AND_INT, 12, 16, MCA_COLL_GPU_DOUBLE_INT, 0x0fff},
    {TWO_REALS, 8, 8, MCA_COLL_GPU_FLOAT_FLOAT, 0xffff},
    {TWO_REALS, 16, 16, MCA_COLL_GPU_DOUBLE_DOUBLE, 0xffff},
};

static const uint8_t operations[OMPI_OP_NUM_OF_TYPES] = {
    [OMPI_OP_SUM] = MCA_COLL_GPU_OP_SUM,       [OMPI_OP_PROD] = MCA_COLL_GPU_OP_PROD,
    [OMPI_OP_MAX] = MCA_COLL_GPU_OP_MAX,       [OMPI_OP_MIN] = MCA_COLL_GPU_OP_MIN,
    [OMPI_OP_LAND] = MCA_COLL_GPU_OP_LAND,     [OMPI_OP_LOR] = MCA_COLL_GPU_OP_LOR,
    [OMPI_OP_LXOR] = MCA_COLL_GPU_OP_LXOR,     [OMPI_OP_BAND] = MCA_COLL_GPU_OP_BAND,
    [OMPI_OP_BOR] = MCA_COLL_GPU_OP_BOR,       [OMPI_OP_BXOR] = MCA_COLL_GPU_OP_BXOR,
    [OMPI_OP_MAXLOC] = MCA_COLL_GPU_OP_MAXLOC, [OMPI_OP_MINLOC] = MCA_COLL_GPU_OP_MINLOC,
};

static mca_coll_gpu_reduction_t by_id[OMPI_DATATYPE_MPI_MAX_PREDEFINED];

static mca_coll_gpu_reduction_t element_of(const ompi_datatype_t *type, kind_t kind)
{
    for (int i = 0; i < MCA_COLL_GPU_COUNT(elements); ++i) {
        if (kind == elements[i].kind && type->super.size == elements[i].size
            && type->super.ub - type->super.lb == elements[i].extent) {
            return (mca_coll_gpu_reduction_t){.element = elements[i].element,
                                              .extent = elements[i].extent,
                                              .mask = elements[i].mask};
        }
    }
    return (mca_coll_gpu_reduction_t){0};
}

static bool has_id(const ompi_datatype_t *type)
{
    return ompi_datatype_is_predefined(type) && type->id >= 0
           && type->id < MCA_COLL_GPU_COUNT(by_id);
}

void mca_coll_gpu_reductions_init(void)
{
    const ompi_datatype_t *half = mca_coll_gpu_short_float();

    if (NULL != half && has_id(half)) {
        by_id[half->id] = element_of(half, REAL);
    }
    for (int i = 0; i < MCA_COLL_GPU_COUNT(types); ++i) {
        if (has_id(types[i].type) && 0 != types[i].type->super.size) {
            by_id[types[i].type->id] = element_of(types[i].type, types[i].kind);
        }
    }
}

/* MPI has no 16-bit floating-point type, and allows only user-defined operations on a derived one.
 * So the type's name says what it holds, and what that operation does. */
static mca_coll_gpu_reduction_t named_half(const ompi_datatype_t *type)
{
    static const char prefix[] = "coll_gpu:";
    static const char *const formats[] = {
        [MCA_COLL_GPU_FLOAT16] = "float16:", [MCA_COLL_GPU_BFLOAT16] = "bfloat16:"};
    static const char *const names[] = {[MCA_COLL_GPU_OP_SUM] = "sum",
                                        [MCA_COLL_GPU_OP_PROD] = "prod",
                                        [MCA_COLL_GPU_OP_MAX] = "max",
                                        [MCA_COLL_GPU_OP_MIN] = "min"};
    const char *name = type->name + strlen(prefix);

    if (2 != type->super.size || !opal_datatype_is_contiguous_memory_layout(&type->super, 2)
        || 0 != strncmp(type->name, prefix, strlen(prefix))) {
        return (mca_coll_gpu_reduction_t){0};
    }
    for (int element = MCA_COLL_GPU_FLOAT16; element <= MCA_COLL_GPU_BFLOAT16; ++element) {
        const size_t length = strlen(formats[element]);

        for (int op = MCA_COLL_GPU_OP_SUM; op <= MCA_COLL_GPU_OP_MIN; ++op) {
            if (0 == strncmp(name, formats[element], length)
                && 0 == strcmp(name + length, names[op])) {
                return (mca_coll_gpu_reduction_t){op, element, 2, 0xffff};
            }
        }
    }
    return (mca_coll_gpu_reduction_t){0};
}

mca_coll_gpu_reduction_t mca_coll_gpu_reduction_of(ompi_op_t *op, const ompi_datatype_t *type)
{
    if (!ompi_op_is_intrinsic(op)) {
        return named_half(type);
    }
    mca_coll_gpu_reduction_t reduction =
        has_id(type) ? by_id[type->id] : (mca_coll_gpu_reduction_t){0};

    if (MCA_COLL_GPU_ELEMENT_NONE != reduction.element) {
        reduction.op = operations[op->op_type];
    }
    return reduction;
}
