/*
 * Allgatherv of derived types. Only the sequence of basic types has to match between ranks.
 */
#include "test/mpi/support/both.h"

static layout_t three_ints(void)
{
    layout_t layout = dense(NULL, 3 * sizeof(int));
    MPI_Type_contiguous(3, MPI_INT, &layout.type);
    MPI_Type_commit(&layout.type);
    return layout;
}

CASE(datatypes, contiguous_derived_types_run_on_kernels)
{
    random_t random = {job.seed};
    allgatherv_t call = {.received = three_ints()};
    allgatherv_divide(&call, SKEWED, 1000, &random);
    allgatherv_scatter(&call, &random);
    check_allgatherv(call, 1);
    call.sent = dense(MPI_INT, sizeof(int));
    check_allgatherv(call, 1);
    MPI_Type_free(&call.received.type);
}

static void check_vector(int blocks)
{
    allgatherv_t call = evenly((allgatherv_t){.any_route = true}, job.ranks);
    call.received = spaced_ints(blocks, 1);
    check_allgatherv(call, 1);
    call.in_place = true;
    check_allgatherv(call, 1);
    MPI_Type_free(&call.received.type);
}

CASE(datatypes, a_vector_type_leaves_its_gaps_alone)
{
    check_vector(1000);
}

CASE(many_blocks, a_vector_of_100000_blocks_leaves_its_gaps_alone)
{
    check_vector(100000);
}

CASE(datatypes, one_rank_may_use_a_type_with_gaps_where_others_do_not)
{
    layout_t spaced = spaced_ints(3, 1), packed = three_ints();
    allgatherv_t call = evenly((allgatherv_t){.any_route = true}, 500);
    call.sent = 0 == job.rank ? spaced : packed;
    call.received = job.ranks - 1 == job.rank ? spaced : packed;
    check_allgatherv(call, 2);
    MPI_Type_free(&spaced.type);
    MPI_Type_free(&packed.type);
}

CASE(datatypes, equal_shares_and_broadcasts_leave_gaps_alone_too)
{
    layout_t spaced = spaced_ints(3, 1), packed = three_ints();
    for (gather_t kind = EQUAL_SHARES; kind < GATHERS; kind++) {
        check_allgatherv(
            evenly((allgatherv_t){kind, .received = job.rank % 2 ? packed : spaced}, 500), 2);
    }
    MPI_Type_free(&spaced.type);
    MPI_Type_free(&packed.type);
}

CASE(datatypes, gathered_pairs_keep_their_padding)
{
    const element_t *pair = element_of(MPI_DOUBLE_INT);
    size_t size = sizeof(double) + sizeof(int);
    allgatherv_t call = {.received = {pair->type, 1, size, size, pair->extent}, .any_route = true};
    check_allgatherv(evenly(call, 99), 1);
}
