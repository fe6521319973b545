/*
 * Scan and Exscan.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"

CASE(exchanges_on_kernels, scans_run_on_kernels_in_each_form_and_add_in_rank_order)
{
    check_allreduce((allreduce_t){.count = 25}, 1);
    for (int i = 0; i < 8 * FORMS; i++) {
        const uint64_t before = kernel_calls();

        check_allreduce((allreduce_t){i % 2 ? SCAN : EXSCAN, i / 8,
                                      .count = i / 2 % 2 ? long_count() : 25, .in_place = i / 4 % 2,
                                      .rounding = true},
                        2);
        check(2 == kernel_calls() - before, "scan %d was not served by kernels", i);
    }
}

CASE(exchange_property, any_scan_matches_the_reference)
{
    random_t shared = random_stream(job.seed, 5), own = random_stream(~job.seed, job.rank);

    for (int round = 0; round < job.rounds; round++) {
        const int kinds = random_one_in(&shared, 4) ? MEMORY_KINDS : VIRTUAL + 1;
        allreduce_t call = {.kind = random_one_in(&shared, 2) ? SCAN : EXSCAN};

        do {
            call.element = &elements[random_below(&shared, element_count)];
            call.operation = (operation_t) random_below(&shared, OPERATIONS);
            /* Open MPI by itself saturates the sums of short integers. */
        } while (!allows(call.element, call.operation)
                 || (job.host_only && call.element->extent < 4));
        call.form = (form_t) random_below(&shared, FORMS);
        call.count = (int) random_size(&shared, job.max_bytes / call.element->extent);
        call.in_place = random_one_in(&shared, 3);
        call.from = (place_t){.memory = (memory_t) random_below(&own, kinds),
                              .skew = 8 * random_below(&own, 3)};
        call.to = (place_t){.memory = (memory_t) random_below(&own, kinds),
                            .skew = 8 * random_below(&own, 3)};
        check_allreduce(call, 2);
    }
}

/* It takes two rounds through the scratch memory. */
CASE(long_scatter, a_long_scan_in_place_is_right)
{
    check_allreduce((allreduce_t){SCAN, .count = 17 * MIB / 4 + 1, .in_place = true}, 2);
}

/* Writes the digits of the right operand behind those of the left. */
static void append_digits(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count; i++) {
        long long shift = 1, *result = (long long *) right + i;

        while (shift <= *result) {
            shift *= 10;
        }
        *result += ((long long *) left)[i] * shift;
    }
}

CASE(exchanges, a_scan_applies_an_operation_that_does_not_commute_in_rank_order)
{
    buffer_t buffer = buffer_open((place_t){0}, sizeof(long long));
    long long *model = (long long *) buffer.model;
    MPI_Op op;

    MPI_Op_create(append_digits, 0, &op);
    for (int inclusive = 0; inclusive < 2; inclusive++) {
        *model = job.rank + 1;
        buffer_upload(&buffer);
        (inclusive ? MPI_Scan : MPI_Exscan)(MPI_IN_PLACE, buffer.data, 1, MPI_LONG_LONG, op,
                                            job.comm);
        *model = 1;
        for (int rank = 1; rank < job.rank + inclusive; rank++) {
            *model = 10 * *model + rank + 1;
        }
        buffer_check(&buffer, "receive", "the scan");
    }
    MPI_Op_free(&op);
    buffer_close(&buffer);
}
