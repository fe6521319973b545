/*
 * The all-to-alls, the rooted gathers and scatters, and datatypes with strides.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"
#include "test/mpi/support/exchange.h"

#include <inttypes.h>
#include <stdlib.h>

/* After this the communicator is hot, and every rank has a pool. */
static void warm_up(void)
{
    check_allreduce((allreduce_t){.count = 25}, 1);
}

static uint64_t elements_received(const exchange_t *call)
{
    uint64_t sum = 0;

    for (int i = 0; i < call->receive.blocks; i++) {
        sum += call->in_place && job.rank == call->receive.peers[i] ? 0 : call->receive.counts[i];
    }
    return sum;
}

CASE(exchanges_on_kernels, each_runs_on_kernels_in_each_form_with_and_without_strides)
{
    warm_up();
    for (exchange_kind_t kind = ALLTOALL; kind <= SCATTERV; kind++) {
        for (int i = 0; i < 4 * FORMS; i++) {
            exchange_t call = {kind,
                               i / 4,
                               .types = i % 2 ? STRIDED_TYPES : INTS,
                               .longest = i % 3 ? 200 : job.max_bytes / job.ranks,
                               .in_place = i / 2 % 2,
                               .seed = i};
            const uint64_t before = kernel_calls();

            exchange_open(&call);
            exchange_repeat(&call, 2);
            check(0 == sum_over_ranks(elements_received(&call)) || 2 == kernel_calls() - before,
                  "%s %d was not served by kernels", exchange_names[kind], i);
            exchange_close(&call);
        }
    }
}

CASE(exchanges_mapped, recurring_buffers_are_mapped_in_place_and_with_strides_too)
{
    warm_up();
    for (exchange_kind_t kind = ALLTOALL; kind <= SCATTERV; kind++) {
        exchange_t call = {kind, .types = STRIDED_TYPES, .longest = 100000,
                           .in_place = 1 == kind % 2, .seed = 1};

        exchange_open(&call);
        exchange_repeat(&call, 2);
        const uint64_t before = counter("calls_mapped");
        exchange_repeat(&call, 1);
        check(1 == counter("calls_mapped") - before, "%s was staged", exchange_names[kind]);
        exchange_close(&call);
    }
}

CASE(exchanges_on_kernels, gathers_and_broadcasts_with_strides_run_on_kernels)
{
    layout_t spaced = spaced_ints(3, 1), wide = spaced_ints(2, 4);

    warm_up();
    for (gather_t kind = WITH_COUNTS; kind < GATHERS; kind++) {
        for (int i = 0; i < 4; i++) {
            const uint64_t before = kernel_calls();

            check_allgatherv(evenly((allgatherv_t){kind, .received = i % 2 ? spaced : wide,
                                                   .in_place = i / 2, .any_route = true},
                                    i % 3 ? 50 : (int) job.max_bytes / 32),
                             3);
            check(3 == kernel_calls() - before, "gather %d of kind %d was not served by kernels", i,
                  kind);
        }
    }
    MPI_Type_free(&spaced.type);
    MPI_Type_free(&wide.type);
}

/* Each rank receives a square block column by column, so its elements interleave. */
CASE(exchanges_on_kernels, a_resized_column_type_transposes_on_kernels)
{
    enum {
        SIDE = 13
    };
    const int width = SIDE * job.ranks;
    buffer_t from = buffer_open((place_t){0}, sizeof(int) * SIDE * width),
             to = buffer_open((place_t){0}, from.bytes);
    MPI_Datatype types[2], column;
    int ones[MAX_RANKS], sides[MAX_RANKS], places[MAX_RANKS];

    MPI_Type_vector(SIDE, SIDE, width, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &types[0]);
    MPI_Type_free(&column);
    MPI_Type_vector(SIDE, 1, width, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &types[1]);
    MPI_Type_free(&column);
    MPI_Type_commit(&types[0]);
    MPI_Type_commit(&types[1]);
    for (int i = 0; i < SIDE * width; i++) {
        ((int *) from.model)[i] = job.rank * SIDE * width + i;
        ones[i % job.ranks] = 1;
        sides[i % job.ranks] = SIDE;
        places[i % job.ranks] = i % job.ranks * SIDE;
    }
    buffer_upload(&from);
    buffer_upload(&to);
    for (int i = 0; i < SIDE * width; i++) {
        ((int *) to.model)[i] = i % width * width + job.rank * SIDE + i / width;
    }
    const uint64_t before = kernel_calls();
    for (int round = 0; round < 3; round++) {
        MPI_Alltoallv(from.data, ones, places, types[0], to.data, sides, places, types[1],
                      job.comm);
        buffer_check(&to, "receive", "the transpose");
    }
    check(3 == kernel_calls() - before, "it was not served by kernels");
    MPI_Type_free(&types[0]);
    MPI_Type_free(&types[1]);
    buffer_close(&from);
    buffer_close(&to);
}

static place_t any_place(random_t *own, int kinds, size_t step)
{
    return (place_t){.memory = (memory_t) random_below(own, kinds),
                     .skew = step * random_below(own, 17)};
}

/* It is the first use of its communicator, so some calls are cold. */
CASE(exchange_property, any_exchange_matches_the_reference)
{
    static const int choices[] = {DEVICE + 1, DEVICE + 1, VIRTUAL + 1, VIRTUAL + 1, MEMORY_KINDS};
    random_t shared = random_stream(job.seed, 4), own = random_stream(~job.seed, job.rank);
    MPI_Comm topology = MPI_COMM_NULL;

    for (int round = 0; round < 4 * job.rounds; round++) {
        const int kinds = choices[random_below(&shared, LENGTH(choices))];
        const size_t step = random_below(&shared, 3) * 4 + random_one_in(&shared, 5);
        exchange_t call = {.kind = (exchange_kind_t) random_below(&shared, EXCHANGES)};

        if (0 == round % 24 && MPI_COMM_NULL != topology) {
            MPI_Comm_free(&topology);
        }
        call.comm = topology = MPI_COMM_NULL == topology ? any_topology(&shared) : topology;
        call.form = (form_t) random_below(&shared, FORMS);
        call.types = (types_t) random_below(&shared, ANY_TYPES + 1);
        call.longest = (random_one_in(&shared, 2) ? random_below : random_size)(
            &shared, job.max_bytes / job.ranks);
        /* The next case shows what Open MPI 4.1 by itself does with the others. */
        call.in_place = random_one_in(&shared, 3) && (!job.host_only || BLOCKING == call.form);
        call.seed = random_next(&shared);
        call.from = any_place(&own, kinds, step);
        call.to = any_place(&own, kinds, step);
        check_exchange(call, PERSISTENT == call.form ? 4 : 1 + random_one_in(&shared, 2));
    }
    MPI_Comm_free(&topology);
}

CASE(exchanges, requests_stay_in_step_after_one_in_place_in_which_a_rank_has_nothing)
{
    int counts[MAX_RANKS] = {0}, places[MAX_RANKS] = {0}, value = job.rank;
    MPI_Request request;

    if (skip_unless(job.ranks > 2, "it needs three ranks")) {
        return;
    }
    if (job.rank < 2) {
        counts[1 - job.rank] = 1;
    }
    MPI_Ialltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, &value, counts, places, MPI_INT, job.comm,
                   &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check((job.rank < 2 ? 1 - job.rank : job.rank) == value, "it gave %d", value);
    MPI_Ibarrier(job.comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Open MPI's coll/inter needs the ranks of a Gatherv or Scatterv to have the same type. */
CASE(exchanges, each_works_on_an_intercommunicator)
{
    MPI_Comm half, inter;

    if (skip_unless(job.ranks > 1, "it needs two ranks")) {
        return;
    }
    MPI_Comm_split(job.comm, job.rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, job.comm, 1 - job.rank % 2, 0, &inter);
    for (exchange_kind_t kind = ALLTOALL; kind <= SCATTERV; kind++) {
        for (form_t form = BLOCKING; form < FORMS; form++) {
            const bool one_type = BLOCKING != form || GATHERV == kind || SCATTERV == kind;

            check_exchange(
                (exchange_t){kind, form, inter, one_type ? INTS : STRIDED_TYPES, .longest = 3000},
                2);
        }
    }
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

/* Only the root's arguments show how long these calls are. */
CASE(exchanges, a_communicator_of_uneven_rooted_calls_warms_up_on_all_ranks_alike)
{
    for (int round = 0; round < 12; round++) {
        check_exchange(
            (exchange_t){round % 2 ? GATHERV : SCATTERV, .longest = 400000, .seed = round}, 1);
    }
}

CASE(exchanges, requests_may_outlive_their_arrays_and_be_waited_for_in_any_order)
{
    static exchange_t calls[SCATTERV + 1];

    for (int i = 0; i < LENGTH(calls); i++) {
        calls[i] = (exchange_t){i, NONBLOCKING, .types = STRIDED_TYPES, .longest = 5000,
                                .in_place = 1 == i % 2};
        exchange_open(&calls[i]);
        exchange_prepare(&calls[i]);
        exchange_start(&calls[i]);
    }
    for (int i = 0; i < LENGTH(calls); i++) {
        for (int block = 0; block < MAX_BLOCKS; block++) {
            calls[i].receive.displacements[block] = calls[i].send.displacements[block] = -99999;
        }
    }
    for (int i = 0; i < LENGTH(calls); i++) {
        MPI_Wait(&calls[(i + job.rank) % LENGTH(calls)].request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < LENGTH(calls); i++) {
        exchange_verify(&calls[i], true);
        exchange_close(&calls[i]);
    }
}

static void check_refused(exchange_t *call, int wanted)
{
    int found;

    exchange_prepare(call);
    MPI_Error_class(exchange_try(call), &found);
    check(wanted == found, "%s returned class %d, not %d", exchange_names[call->kind], found,
          wanted);
    exchange_verify(call, false);
    exchange_close(call);
}

CASE(exchange_mistakes, counts_that_do_not_match_fail_on_all_ranks_and_write_nothing)
{
    warm_up();
    for (exchange_kind_t kind = ALLTOALL; kind <= SCATTERV; kind++) {
        for (form_t form = BLOCKING; form < FORMS; form++) {
            exchange_t call = {kind, form, .types = INTS, .longest = 1000};

            exchange_open(&call);
            if (job.ranks - 1 == job.rank) {
                int *count =
                    &(SCATTER == kind || SCATTERV == kind ? &call.receive : &call.send)->counts[0];
                *count += 0 == *count ? 1 : -1;
            }
            /* Open MPI itself refuses a rank whose own block does not match. */
            if (ALLTOALL == kind && job.ranks - 1 == job.rank) {
                call.receive.counts[0] = call.send.counts[0];
            }
            check_refused(&call, MPI_ERR_ARG);
        }
    }
    check_exchange((exchange_t){ALLTOALLV, .longest = 1000}, 1);
}

CASE(exchange_mistakes, a_displacement_beyond_the_allocation_fails_on_all_ranks)
{
    exchange_t call = {ALLTOALLV, .types = INTS, .longest = 1000};

    warm_up();
    exchange_open(&call);
    for (int block = 1; block < job.ranks && 0 == job.rank; block++) {
        call.receive.counts[0] = call.send.counts[0] = 1;
        call.receive.counts[block] += 0 == call.receive.counts[block];
        call.receive.displacements[block] += 1 << 28;
    }
    check_refused(&call, MPI_ERR_BUFFER);
}

/* Each block has over 2 GiB. Only its ends are compared. */
CASE(huge_exchange, an_alltoall_of_over_4_gib_a_rank_arrives)
{
    const size_t block = 2 * GIB + 4096;
    char *from = memory_allocate(DEVICE, job.ranks * block),
         *to = memory_allocate(DEVICE, job.ranks * block);

    for (int round = 0; round < 2; round++) {
        for (int64_t end = 0; end < 2 * job.ranks; end++) {
            const int64_t mark = (round * 64 + job.rank) * 1000 + end;
            memory_copy(DEVICE, from + end / 2 * block + end % 2 * (block - 8), &mark, 8);
        }
        MPI_Alltoall(from, (int) (block / 8), MPI_INT64_T, to, (int) (block / 8), MPI_INT64_T,
                     job.comm);
        for (int64_t end = 0, mark; end < 2 * job.ranks; end++) {
            memory_copy(DEVICE, &mark, to + end / 2 * block + end % 2 * (block - 8), 8);
            check((round * 64 + end / 2) * 1000 + 2 * job.rank + end % 2 == mark,
                  "end %" PRId64 " holds %" PRId64, end, mark);
        }
    }
    memory_free(DEVICE, from, job.ranks * block);
    memory_free(DEVICE, to, job.ranks * block);
}

CASE(exchanges, the_large_count_calls_take_wide_counts_and_displacements)
{
    if (skip_unless(OMPI_MAJOR_VERSION >= 6, "they come with Open MPI 6")) {
        return;
    }
#if OMPI_MAJOR_VERSION >= 6
    exchange_t call = {ALLTOALLW, .types = STRIDED_TYPES, .longest = 3000};
    MPI_Count sent[MAX_BLOCKS], received[MAX_BLOCKS];

    exchange_open(&call);
    for (int i = 0; i < job.ranks; i++) {
        sent[i] = call.send.counts[i];
        received[i] = call.receive.counts[i];
    }
    for (int round = 0; round < 2; round++) {
        exchange_prepare(&call);
        if (0 == round) {
            MPI_Alltoallw_c(call.send.buffer.data, sent, call.send.offsets, call.send.types,
                            call.receive.buffer.data, received, call.receive.offsets,
                            call.receive.types, job.comm);
        } else {
            MPI_Ialltoallw_c(call.send.buffer.data, sent, call.send.offsets, call.send.types,
                             call.receive.buffer.data, received, call.receive.offsets,
                             call.receive.types, job.comm, &call.request);
            MPI_Wait(&call.request, MPI_STATUS_IGNORE);
        }
        exchange_verify(&call, true);
    }
    exchange_close(&call);
#endif
}
