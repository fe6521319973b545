/*
 * MPI's predefined types and operations, computed on the host without MPI or the kernels' code.
 */
#ifndef TEST_MPI_REFERENCE_H
#define TEST_MPI_REFERENCE_H

#include "harness.h"
#include "random.h"

typedef enum {
    SUM,
    PROD,
    MAX,
    MIN,
    LAND,
    LOR,
    LXOR,
    BAND,
    BOR,
    BXOR,
    MAXLOC,
    MINLOC,
    OPERATIONS
} operation_t;

typedef struct {
    enum {
        ABSENT,
        SIGNED,
        UNSIGNED,
        BOOLEAN,
        REAL
    } form;
    size_t size, offset;
} field_t;

typedef struct {
    const char *name;
    MPI_Datatype type;
    unsigned operations; /* a bit for each that MPI allows */
    size_t extent;
    field_t value, second; /* the imaginary part, or the index */
} element_t;

extern const element_t elements[];
extern const int element_count;

const element_t *element_of(MPI_Datatype type);
const char *operation_name(operation_t operation);
MPI_Op operation_handle(operation_t operation);

static inline bool allows(const element_t *element, operation_t operation)
{
    return 0 != (element->operations & 1U << operation);
}

/* Writes inputs whose reduction over up to 15 ranks is exact in any order, unless `rounding` asks
 * for reals whose sum depends on it. Like the two below, it leaves padding alone. */
void reference_input(const element_t *element, operation_t operation, bool rounding,
                     random_t *random, char *to, int count);

void reference_copy(const element_t *element, char *to, const char *from, int count);

/* left = left OPERATION right */
void reference_fold(const element_t *element, operation_t operation, char *left, const char *right,
                    int count);

#endif
