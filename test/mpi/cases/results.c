/*
 * Results that must not depend on the path that a call takes.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"

#include <stdlib.h>

static void check_wrapping(MPI_Datatype type, memory_t memory, form_t form)
{
    const int count = 1000;
    int size;
    MPI_Type_size(type, &size);
    const unsigned each = 1 == size ? 200 : 50000, sum = each * job.ranks;
    buffer_t data = buffer_open((place_t){.memory = memory}, (size_t) count * size);
    MPI_Request request = MPI_REQUEST_NULL;
    random_t noise = {job.seed};

    buffer_scramble(&data, &noise);
    for (int i = 0; i < count; i++) {
        memcpy(data.model + i * size, &each, size);
    }
    buffer_upload(&data);
    START_IN_FORM(form, &request, Allreduce, Iallreduce, MPI_IN_PLACE, data.data, count, type,
                  MPI_SUM, job.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) {
        memcpy(data.model + i * size, &sum, size);
    }
    buffer_check(&data, "receive", "a sum that overflows");
    free_persistent(&request);
    buffer_close(&data);
}

/* The first calls go to the component below, and the later ones to the host algorithm and kernels.
 */
CASE(results, narrow_sums_wrap_on_every_path)
{
    const MPI_Datatype types[] = {MPI_UINT8_T, MPI_INT8_T, MPI_UINT16_T, MPI_SHORT};
    const memory_t memories[] = {HOST, DEVICE, 0 == job.rank ? HOST : DEVICE, HOST};

    for (int m = 0; m < LENGTH(memories); m++) {
        for (int form = FORMS - 1; form >= BLOCKING; form--) {
            for (int i = 0; i < LENGTH(types); i++) {
                check_wrapping(types[i], memories[m], form);
            }
        }
    }
}

CASE(results, a_scatter_in_place_keeps_what_lies_beyond_its_result)
{
    for (form_t form = BLOCKING; form < FORMS; form++) {
        for (reduction_t kind = IN_PARTS; kind <= IN_BLOCKS; kind++) {
            check_allreduce(
                (allreduce_t){.kind = kind, .form = form, .count = job.ranks, .in_place = true}, 3);
            check_allreduce(
                (allreduce_t){.kind = kind, .form = form, .count = long_count(), .in_place = true},
                3);
        }
    }
}

/* Each part is longer than the scratch memory. */
CASE(long_scatter, a_scatter_in_place_of_several_rounds_keeps_the_rest_too)
{
    allreduce_t call = {.kind = IN_BLOCKS,
                        .form = PERSISTENT,
                        .count = job.ranks * (int) (17 * MIB / 4 + 1),
                        .in_place = true};

    check_allreduce(call, 2);
    call.form = BLOCKING;
    check_allreduce(call, 1);
}

static void check_on_gpu_within_16_calls(allreduce_t *reduce, allgatherv_t *broadcast)
{
    for (int i = 0; i < 16; i++) {
        const uint64_t before = kernel_calls();

        if (NULL != reduce) {
            check_allreduce(*reduce, 1);
        } else {
            check_allgatherv(*broadcast, 1);
        }
        check(i < 15 || kernel_calls() > before, "the 16th call did not run on the GPU");
    }
}

CASE(results, a_communicator_of_short_rooted_calls_is_on_the_gpu_within_16_calls)
{
    const int counts[] = {4, 48 * KIB};

    for (form_t form = BLOCKING; form <= NONBLOCKING; form++) {
        for (int i = 0; i < LENGTH(counts); i++) {
            allreduce_t reduce = {.kind = TO_ROOT, .form = form, .count = counts[i]};
            allgatherv_t broadcast =
                evenly((allgatherv_t){.kind = FROM_ROOT, .form = form}, counts[i] * job.ranks);

            MPI_Comm_dup(job.comm, &reduce.comm);
            MPI_Comm_dup(job.comm, &broadcast.comm);
            check_on_gpu_within_16_calls(&reduce, NULL);
            check_on_gpu_within_16_calls(NULL, &broadcast);
            MPI_Comm_free(&reduce.comm);
            MPI_Comm_free(&broadcast.comm);
        }
    }
}

/* Runs the call on the same inputs each time. The first run fills *bits, and later ones match it.
 */
static void check_same_bits(allreduce_t call, char **bits)
{
    call.rounding = call.any_route = true;
    allreduce_open(&call);
    allreduce_prepare(&call);
    allreduce_call(&call);
    if (NULL == *bits) {
        *bits = allocate(call.receive.bytes);
        memory_copy(call.receive.place.memory, *bits, call.receive.data, call.receive.bytes);
    }
    memcpy(call.receive.model, *bits, call.receive.bytes);
    buffer_check(&call.receive, "receive", "a sum that rounds, against its first run");
    allreduce_close(&call);
}

CASE(eager_bits, the_first_request_has_the_bits_of_the_later_ones)
{
    char *bits = NULL;

    for (int i = 0; i < 4; i++) {
        check_same_bits((allreduce_t){.form = NONBLOCKING, .count = 1001}, &bits);
    }
    free(bits);
}

/* Ranks of a GPU share a launch only if their buffers can be mapped, and managed memory cannot. */
CASE(mapping_bits, the_order_of_addition_does_not_depend_on_what_can_be_mapped)
{
    const memory_t memories[] = {MANAGED, DEVICE, 1 == job.rank % 2 ? MANAGED : DEVICE};

    for (int count = 1001; count < long_count(); count *= 5) {
        char *bits = NULL;

        for (int i = 0; i < LENGTH(memories); i++) {
            check_same_bits((allreduce_t){.count = count, .from.memory = memories[i]}, &bits);
        }
        free(bits);
    }
}
