/*
 * Predefined and user operations, and the order of addition.
 */
#include "test/mpi/support/both.h"

#include <math.h>
#include <stdlib.h>

CASE(every_type, every_predefined_operation_works_on_every_type_that_allows_it)
{
    for (const element_t *element = elements; element < elements + element_count; element++) {
        allreduce_t call = {.element = element, .count = 67, .in_place = (element - elements) % 2};
        allreduce_open(&call);
        for (call.operation = 0; call.operation < OPERATIONS; call.operation++) {
            allreduce_repeat(&call, allows(element, call.operation) ? 1 : 0);
        }
        allreduce_close(&call);
    }
}

CASE(operations, maxloc_gives_ties_to_the_lowest_index_and_spares_padding)
{
    const MPI_Datatype padded[] = {MPI_SHORT_INT, MPI_DOUBLE_INT};
    for (int i = 0; i < LENGTH(padded); i++) {
        allreduce_t call = {.element = element_of(padded[i]), .operation = MAXLOC, .count = 9};
        check_allreduce(call, 1);
        call.count = long_count() / 4;
        check_allreduce(call, 2);
    }
}

/* Runs a reduction of `count` elements whose models the caller has filled. */
static void check_own_reduction(buffer_t *send, buffer_t *receive, int count, MPI_Datatype type,
                                MPI_User_function *function, bool commutes)
{
    MPI_Op operation;
    MPI_Op_create(function, commutes, &operation);
    MPI_Type_commit(&type);
    int status = MPI_Allreduce(send->data, receive->data, count, type, operation, job.comm);
    check(MPI_SUCCESS == status, "Allreduce with a user operation returned %d", status);
    buffer_check(receive, "receive", "Allreduce with a user operation");
    buffer_check(send, "send", "Allreduce with a user operation");
    MPI_Op_free(&operation);
    MPI_Type_free(&type);
    buffer_close(send);
    buffer_close(receive);
}

/* x -> scale * x + shift. Composing these is associative, but does not commute. */
typedef struct {
    uint32_t scale, shift;
} affine_t;

static void compose(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    const affine_t *first = left;
    affine_t *then = right;
    for (int i = 0; i < *count; i++) {
        then[i] = (affine_t){then[i].scale * first[i].scale,
                             then[i].scale * first[i].shift + then[i].shift};
    }
}

static affine_t affine_of(int rank, int i)
{
    return (affine_t){2 * (i + 7 * rank) + 3, i + 1000 * rank + 1};
}

CASE(operations, a_user_operation_that_does_not_commute_is_applied_in_rank_order)
{
    const int counts[] = {5, long_count() / 2};
    for (int c = 0; c < LENGTH(counts); c++) {
        buffer_t send = buffer_open((place_t){0}, counts[c] * sizeof(affine_t));
        buffer_t receive = buffer_open((place_t){0}, send.bytes);
        buffer_upload(&receive);
        for (int i = 0; i < counts[c]; i++) {
            /* A map is fixed by its values at 0 and 1. */
            uint32_t at_zero = 0, at_one = 1;
            for (int rank = 0; rank < job.ranks; rank++) {
                affine_t map = affine_of(rank, i);
                at_zero = map.scale * at_zero + map.shift;
                at_one = map.scale * at_one + map.shift;
            }
            ((affine_t *) send.model)[i] = affine_of(job.rank, i);
            ((affine_t *) receive.model)[i] = (affine_t){at_one - at_zero, at_zero};
        }
        buffer_upload(&send);

        MPI_Datatype type;
        MPI_Type_contiguous(2, MPI_UINT32_T, &type);
        check_own_reduction(&send, &receive, counts[c], type, compose, false);
    }
}

/* Half precision holds the whole numbers from 1 to 2047 exactly, and these need no others. */
static uint16_t to_half(unsigned value)
{
    int exponent = 31 - __builtin_clz(value);
    return (uint16_t) ((exponent + 15) << 10 | (value << (10 - exponent) & 0x3ff));
}

static unsigned from_half(uint16_t half)
{
    return (0x400U | (half & 0x3ff)) >> (25 - (half >> 10));
}

static void add_halves(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    uint16_t *in = left, *sum = right;
    for (int i = 0; i < *count; i++) {
        sum[i] = to_half(from_half(in[i]) + from_half(sum[i]));
    }
}

CASE(operations, half_precision_works_as_a_derived_type_with_a_user_operation)
{
    int count = 333;
    buffer_t send = buffer_open((place_t){0}, count * sizeof(uint16_t));
    buffer_t receive = buffer_open((place_t){0}, send.bytes);
    buffer_upload(&receive);
    for (int i = 0; i < count; i++) {
        unsigned sum = 0;
        for (int rank = 0; rank < job.ranks; rank++) {
            sum += 1 + (i + rank) % 13;
        }
        ((uint16_t *) send.model)[i] = to_half(1 + (i + job.rank) % 13);
        ((uint16_t *) receive.model)[i] = to_half(sum);
    }
    buffer_upload(&send);

    MPI_Datatype type;
    MPI_Type_contiguous(2, MPI_BYTE, &type);
    check_own_reduction(&send, &receive, count, type, add_halves, true);
}

/* Each element is one int, then a gap of two. */
static void add_spaced_ints(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count; i++) {
        ((int *) right)[3 * i] += ((int *) left)[3 * i];
    }
}

CASE(operations, a_reduction_of_a_type_with_gaps_leaves_them_alone)
{
    int count = 1001;
    random_t noise = random_stream(job.seed, job.rank);
    buffer_t send = buffer_open((place_t){0}, 3 * count * sizeof(int));
    buffer_t receive = buffer_open((place_t){0}, send.bytes);
    buffer_scramble(&send, &noise);
    buffer_scramble(&receive, &noise);
    buffer_upload(&receive);
    for (int i = 0; i < count; i++) {
        ((int *) send.model)[3 * i] = i + job.rank;
        ((int *) receive.model)[3 * i] = job.ranks * i + job.ranks * (job.ranks - 1) / 2;
    }
    buffer_upload(&send);

    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, 3 * sizeof(int), &type);
    check_own_reduction(&send, &receive, count, type, add_spaced_ints, true);
}

/* By value: a long double's padding may hold anything. */
CASE(operations, long_double_keeps_its_precision)
{
    long double values[33], base = 1 + 0x1p-55L;
    memory_t memory = memory_available(DEVICE);
    char *data = memory_allocate(memory, sizeof(values));
    memset(values, 0, sizeof(values));
    for (int i = 0; i < LENGTH(values); i++) {
        values[i] = base * (i % 3);
    }
    memory_copy(memory, data, values, sizeof(values));
    MPI_Allreduce(MPI_IN_PLACE, data, LENGTH(values), MPI_LONG_DOUBLE, MPI_SUM, job.comm);
    memory_copy(memory, values, data, sizeof(values));
    for (int i = 0; i < LENGTH(values); i++) {
        check(values[i] == base * (i % 3) * job.ranks, "element %d is %La", i, values[i]);
    }
    memory_free(memory, data, sizeof(values));
}

/* The buffers are new in the first run and known in the others, and must give the same bits. */
static void check_reproducible(int count)
{
    allreduce_t call = {.count = count, .rounding = true};
    allreduce_open(&call);
    float *first = allocate(call.receive.bytes);
    for (int run = 0; run < 3; run++) {
        call.seed = job.seed;
        allreduce_prepare(&call);
        allreduce_call(&call);
        if (0 == run) {
            memory_copy(call.receive.place.memory, first, call.receive.data, call.receive.bytes);
            MPI_Bcast(first, count, MPI_FLOAT, 0, MPI_COMM_WORLD);
            allreduce_predict(&call);
            /* Inputs are at most 1, which bounds what each addition can round away. */
            for (int i = 0; i < count; i++) {
                float error = fabsf(first[i] - ((float *) call.receive.model)[i]);
                check(error <= 0x1p-23 * job.ranks * job.ranks, "sum %d is off by %g", i, error);
            }
        }
        memcpy(call.receive.model, first, call.receive.bytes);
        buffer_check(&call.receive, "receive", "a sum that rounds, against rank 0's first");
    }
    free(first);
    allreduce_close(&call);
}

CASE(operations, sums_that_round_have_the_same_bits_on_every_rank_and_in_every_run)
{
    check_reproducible(101);
    check_reproducible(long_count());
}

/* For jobs that force an algorithm other than the ring. */
CASE(rank_order, sums_that_round_are_added_in_rank_order)
{
    check_allreduce((allreduce_t){.count = 101, .rounding = true}, 1);
    check_allreduce((allreduce_t){.element = element_of(MPI_DOUBLE),
                                  .count = long_count() / 2,
                                  .rounding = true,
                                  .in_place = true},
                    2);
}
