/*
 * What only a job of several nodes can get wrong.
 */
#include "test/mpi/support/both.h"

static void check_short_and_long(allreduce_t call)
{
    call.count = 25;
    check_both(call, 1);
    call.count = long_count();
    check_both(call, 1);
}

static void check_in(memory_t memory)
{
    check_short_and_long(
        (allreduce_t){.any_route = true, .from.memory = memory, .to.memory = memory});
}

CASE(nodes, a_whole_node_may_pass_host_buffers)
{
    check_in(0 == job.node ? HOST : DEVICE);
    check_in(job.nodes - 1 == job.node ? HOST : DEVICE);
}

CASE(nodes, only_one_node_may_pass_device_buffers)
{
    check_in(job.nodes - 1 == job.node ? DEVICE : HOST);
    check_in(0 == job.node ? DEVICE : HOST);
}

static void check_split(int colour, int key)
{
    MPI_Comm part;
    MPI_Comm_split(job.comm, colour, key, &part);
    check_short_and_long((allreduce_t){.comm = part, .seed = colour});
    MPI_Comm_free(&part);
}

CASE(nodes, a_communicator_may_be_one_node_or_one_rank_of_each)
{
    check_split(job.node, job.rank);
    check_split(job.rank_on_node, job.rank);
}

CASE(nodes, one_full_node_may_join_single_ranks_of_the_others)
{
    check_split(0 == job.node || 0 == job.rank_on_node, job.rank);
    check_split(job.nodes - 1 == job.node || 0 == job.rank_on_node, -job.rank);
}

CASE(nodes, the_ranks_of_a_node_need_not_be_neighbours)
{
    check_split(0, job.rank_on_node * job.nodes - job.node);
}

CASE(nodes, one_rank_may_own_all_that_is_gathered)
{
    for (int owner = 0; owner < job.ranks; owner += 2) {
        allgatherv_t call = {.in_place = owner % 4};
        call.counts[owner] = long_count();
        allgatherv_pack(&call);
        check_allgatherv(call, 1);
    }
}

static void check_equal_parts(int each, form_t form, memory_t memory, bool in_place)
{
    const place_t from = {.memory = memory, .skew = 4}, to = {.memory = memory};
    const bool any_route = DEVICE != memory;

    check_allreduce((allreduce_t){.kind = IN_BLOCKS,
                                  .form = form,
                                  .count = each * job.ranks,
                                  .in_place = in_place,
                                  .any_route = any_route,
                                  .from = from,
                                  .to = to},
                    3);
    for (gather_t kind = WITH_COUNTS; kind <= EQUAL_SHARES; kind++) {
        allgatherv_t call = {.kind = kind,
                             .form = form,
                             .in_place = in_place,
                             .any_route = any_route,
                             .from = from,
                             .to = to};

        for (int rank = 0; rank < job.ranks; rank++) {
            call.counts[rank] = each;
        }
        allgatherv_pack(&call);
        check_allgatherv(call, 3);
    }
}

/* On equal nodes, a chunk of such a call has a piece of each part of a node, with gaps between.
 * Buffers are staged in their first call, and mapped by their third. */
CASE(equal_parts, a_chunk_with_gaps_is_right_in_any_memory_and_form)
{
    const int longest = long_count() / job.ranks;

    for (int i = 0; i < 4; i++) {
        const int each = i % 2 ? (longest - 1) | 1 : longest / 5 / 32 * 32;

        check_equal_parts(each, BLOCKING, DEVICE, i / 2);
        check_equal_parts(each, i / 2 ? PERSISTENT : NONBLOCKING, DEVICE, i % 2);
        check_equal_parts(each, BLOCKING, 1 == job.rank ? HOST : DEVICE, i / 2);
    }
}

/* From the first call, which sets the communicator up, through every way between nodes. */
static void check_every_way(void)
{
    check_short_and_long((allreduce_t){0});
    check_in(job.rank % 2 ? HOST : DEVICE);
    check_in(HOST);
}

CASE(matching, a_wildcard_receive_matches_no_message_of_a_collective)
{
    int message = -1, matched, next = (job.rank + 1) % job.ranks;
    MPI_Request request;
    MPI_Status status;

    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &request);
    check_every_way();
    MPI_Request_get_status(request, &matched, MPI_STATUS_IGNORE);
    check(!matched, "the receive matched before the program had sent anything");
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Request sent;
    MPI_Isend(&next, 1, MPI_INT, next, 7, job.comm, &sent);
    MPI_Wait(&request, &status);
    check(job.rank == message && 7 == status.MPI_TAG, "it got %d with tag %d", message,
          status.MPI_TAG);
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &matched, MPI_STATUS_IGNORE);
    check(!matched, "a message was left over");
}

CASE(matching, a_collective_takes_no_message_of_the_program)
{
    enum {
        TAGS = 32
    };
    MPI_Request requests[job.ranks][TAGS];

    for (int to = 0; to < job.ranks; to++) {
        for (int tag = 0; tag < TAGS; tag++) {
            MPI_Isend(&job.rank, 1, MPI_INT, to, tag, job.comm, &requests[to][tag]);
        }
    }
    check_every_way();
    for (int from = 0; from < job.ranks; from++) {
        for (int tag = 0; tag < TAGS; tag++) {
            int message = -1;
            MPI_Status status;
            MPI_Recv(&message, 1, MPI_INT, from, MPI_ANY_TAG, job.comm, &status);
            check(from == message && tag == status.MPI_TAG, "message %d of rank %d is %d, tag %d",
                  tag, from, message, status.MPI_TAG);
        }
    }
    MPI_Waitall(job.ranks * TAGS, &requests[0][0], MPI_STATUSES_IGNORE);
}
