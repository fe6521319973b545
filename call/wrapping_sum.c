#include "call/wrapping_sum.h"

#include <string.h>

ompi_op_t mca_coll_gpu_wrapping_sum;

typedef uint8_t vector_8_t __attribute__((vector_size(16)));
typedef uint16_t vector_16_t __attribute__((vector_size(16)));

/* Adds at most one vector's bytes. Signed and unsigned sums have the same bits. */
static inline void add_vector(char *sum, const char *a, const char *b, size_t bytes, size_t size)
{
    vector_8_t x = {0}, y = {0};

    memcpy(&x, a, bytes);
    memcpy(&y, b, bytes);
    x = 1 == size ? x + y : (vector_8_t) ((vector_16_t) x + (vector_16_t) y);
    memcpy(sum, &x, bytes);
}

static void add_apart(const void *a, const void *b, void *sum, int *count, ompi_datatype_t **type,
                      ompi_op_base_module_t *module)
{
    const size_t size = (*type)->super.size, bytes = *count * size;
    size_t at = 0;

    (void) module;
    for (; at + sizeof(vector_8_t) <= bytes; at += sizeof(vector_8_t)) {
        add_vector((char *) sum + at, (const char *) a + at, (const char *) b + at,
                   sizeof(vector_8_t), size);
    }
    if (at < bytes) {
        add_vector((char *) sum + at, (const char *) a + at, (const char *) b + at, bytes - at,
                   size);
    }
}

static void add_in_place(const void *input, void *sum, int *count, ompi_datatype_t **type,
                         ompi_op_base_module_t *module)
{
    add_apart(input, sum, sum, count, type, module);
}

/* It stays a predefined operation, so that nobody counts references to it or frees it. */
void mca_coll_gpu_wrapping_sum_init(void)
{
    static const int narrow[] = {OMPI_OP_BASE_TYPE_INT8_T, OMPI_OP_BASE_TYPE_UINT8_T,
                                 OMPI_OP_BASE_TYPE_INT16_T, OMPI_OP_BASE_TYPE_UINT16_T};

    mca_coll_gpu_wrapping_sum = *MPI_SUM;
    for (size_t i = 0; i < sizeof(narrow) / sizeof(*narrow); ++i) {
        mca_coll_gpu_wrapping_sum.o_func.intrinsic.fns[narrow[i]] = add_in_place;
        mca_coll_gpu_wrapping_sum.o_3buff_intrinsic.fns[narrow[i]] = add_apart;
    }
}
