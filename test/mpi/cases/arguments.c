/*
 * Lengths, alignments, counts and displacements that are odd but legal.
 */
#include "test/mpi/support/both.h"

CASE(basic, both_collectives_are_right_short_and_long)
{
    check_both((allreduce_t){.count = 25}, 2);
    check_both((allreduce_t){.count = long_count()}, 2);
}

CASE(basic, both_collectives_are_right_in_place)
{
    check_both((allreduce_t){.count = 25, .in_place = true}, 1);
    check_both((allreduce_t){.count = long_count(), .in_place = true}, 2);
}

CASE(arguments, no_length_loses_its_tail)
{
    static const int counts[] = {1, 2, 3, 4, 5, 63, 64, 65, 1023, 1025, 8191, 8192, 8193};
    for (int i = 0; i < LENGTH(counts); i++) {
        check_both((allreduce_t){.count = counts[i], .in_place = i % 2}, 1);
    }
}

CASE(arguments, empty_calls_touch_nothing)
{
    check_both((allreduce_t){.count = 0}, 1);
    check_both((allreduce_t){.count = 5}, 1);
    check_both((allreduce_t){.count = 0}, 1);
    check(MPI_SUCCESS == MPI_Allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, job.comm),
          "an empty Allreduce of null buffers failed");
}

CASE(arguments, allgatherv_in_place_ignores_its_send_count_and_type)
{
    random_t random = {job.seed};
    for (shape_t shape = 0; shape < SHAPES; shape++) {
        allgatherv_t call = {.in_place = true};
        allgatherv_divide(&call, shape, 1001, &random);
        check_allgatherv(call, 1);
    }
}

CASE(arguments, an_empty_share_may_have_a_null_send_buffer)
{
    allgatherv_t call = {.counts = {6, 0, 2, 0}};
    allgatherv_pack(&call);
    check_allgatherv(call, 1);
}

CASE(arguments, ranks_may_differ_in_alignment)
{
    place_t place = {.skew = sizeof(int) * (job.rank + 1)};
    allreduce_t call = {.element = element_of(MPI_INT), .count = 577, .from = place, .to = place};
    check_both(call, 1);
    call.count = long_count();
    check_both(call, 2);
}

CASE(arguments, buffers_may_start_at_any_byte)
{
    for (size_t skew = 1; skew < 16; skew += 3) {
        check_both((allreduce_t){.element = element_of(MPI_DOUBLE),
                                 .count = 577,
                                 .from.skew = skew + job.rank,
                                 .to.skew = 3 * skew},
                   1);
    }
}

CASE(arguments, each_rank_has_its_own_displacements)
{
    random_t shared = {job.seed}, own = random_stream(job.seed, job.rank);
    for (shape_t shape = 0; shape < SHAPES; shape++) {
        allgatherv_t call = {.received = dense(MPI_BYTE, 1), .in_place = shape % 2};
        allgatherv_divide(&call, shape, long_count(), &shared);
        allgatherv_scatter(&call, &own);
        check_allgatherv(call, 2);
    }
}

CASE(arguments, the_large_count_calls_take_arrays_of_wide_counts)
{
#if OMPI_MAJOR_VERSION >= 6
    random_t random = {job.seed};
    MPI_Count counts[MAX_RANKS];
    MPI_Aint displacements[MAX_RANKS];
    allgatherv_t gather = {0};
    allreduce_t sum = {.kind = IN_PARTS, .count = 1001};

    allgatherv_divide(&gather, SKEWED, 1000, &random);
    allgatherv_scatter(&gather, &random);
    allgatherv_open(&gather);
    allreduce_open(&sum);
    for (form_t form = BLOCKING; form < FORMS; form++) {
        for (int rank = 0; rank < job.ranks; rank++) {
            counts[rank] = gather.counts[rank];
            displacements[rank] = gather.displacements[rank];
        }
        allgatherv_prepare(&gather);
        allreduce_prepare(&sum);
        if (PERSISTENT == form) {
            MPI_Allgatherv_init_c(gather.send.data, counts[job.rank], MPI_INT,
                                  gather.receive.data + gather.origin, counts, displacements,
                                  MPI_INT, job.comm, MPI_INFO_NULL, &gather.request);
            MPI_Start(&gather.request);
        } else if (NONBLOCKING == form) {
            MPI_Iallgatherv_c(gather.send.data, counts[job.rank], MPI_INT,
                              gather.receive.data + gather.origin, counts, displacements, MPI_INT,
                              job.comm, &gather.request);
        } else {
            MPI_Allgatherv_c(gather.send.data, counts[job.rank], MPI_INT,
                             gather.receive.data + gather.origin, counts, displacements, MPI_INT,
                             job.comm);
        }
        MPI_Wait(&gather.request, MPI_STATUS_IGNORE);
        for (int rank = 0; rank < job.ranks; rank++) {
            counts[rank] = sum.counts[rank];
        }
        MPI_Reduce_scatter_c(sum.send.data, sum.receive.data, counts, MPI_FLOAT, MPI_SUM, job.comm);
        allgatherv_verify(&gather);
        allreduce_verify(&sum);
    }
    allgatherv_close(&gather);
    allreduce_close(&sum);
#else
    skip_unless(false, "they come with Open MPI 6");
#endif
}
