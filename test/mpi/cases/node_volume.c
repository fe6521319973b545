/*
 * The bytes that each node sends to the others, against the textbook's. The job's nodes have equal
 * numbers of ranks, and it has the default net_short_max.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/exchange.h"
#include "test/mpi/support/wire.h"

enum {
    SHORT = 12000, /* bytes, below net_whole_max */
    SHORT_MAX = 128 * 1024,
    LONG = 1200000,
    SLACK = 2000, /* for headers, counts and rounding */
};

static int levels(void)
{
    int count = 0;

    while (1 << count < job.nodes) {
        count++;
    }
    return count;
}

/* Whether some node folds into another in a short call. Those two exchange the data once more. */
static bool folds(void)
{
    return 1 << levels() != job.nodes;
}

static uint64_t sum_over_node(int node, uint64_t value)
{
    return sum_over_ranks(node == job.node ? value : 0);
}

/* No node may send more than `most`, nor all together more than `in_all`. */
static void check_volume(wire_t wire, double most, double in_all, const char *what)
{
    const uint64_t total = sum_over_ranks(wire.bytes);

    for (int node = 0; node < job.nodes; node++) {
        const uint64_t sent = sum_over_node(node, wire.bytes);

        check((double) sent <= most + SLACK, "in %s node %d sent %zu bytes, not %.0f", what, node,
              (size_t) sent, most);
    }
    check((double) total <= in_all + SLACK * job.nodes && (double) total > in_all / 2,
          "in %s the nodes sent %zu bytes, not %.0f", what, (size_t) total, in_all);
}

static wire_t wire_of_reduction(reduction_t kind, size_t bytes, int seed)
{
    allreduce_t call = {kind, .count = (int) (bytes / 4), .seed = seed};

    check_allreduce((allreduce_t){.count = 25}, 1);
    allreduce_open(&call);
    allreduce_prepare(&call);
    wire_begin();
    allreduce_call(&call);
    const wire_t wire = wire_end();

    allreduce_verify(&call);
    allreduce_close(&call);
    return wire;
}

static wire_t wire_of_allgatherv(allgatherv_t call)
{
    check_allreduce((allreduce_t){.count = 25}, 1);
    allgatherv_open(&call);
    allgatherv_prepare(&call);
    wire_begin();
    allgatherv_call(&call);
    const wire_t wire = wire_end();

    allgatherv_verify(&call);
    allgatherv_close(&call);
    return wire;
}

static wire_t wire_of_gather(gather_t kind, shape_t shape, size_t bytes, int seed)
{
    allgatherv_t call = {kind, .seed = seed};

    allgatherv_divide(&call, shape, (int) (bytes / 4), &(random_t){job.seed + seed});
    return wire_of_allgatherv(call);
}

/* Each node has to hear of each byte, or to tell of it, once. */
static double once_each(size_t bytes)
{
    return (double) bytes * (job.nodes - 1);
}

CASE(node_volume, a_long_allreduce_sends_twice_the_others_part)
{
    check_volume(wire_of_reduction(TO_ALL, LONG, 0), 2 * once_each(LONG) / job.nodes,
                 2 * once_each(LONG), "Allreduce");
}

CASE(node_volume, a_long_reduce_scatter_sends_the_others_parts_once)
{
    check_volume(wire_of_reduction(IN_BLOCKS, LONG, 0), once_each(LONG) / job.nodes,
                 once_each(LONG), "Reduce_scatter_block");
    for (int seed = 0; seed < 3; seed++) {
        check_volume(wire_of_reduction(IN_PARTS, LONG, seed), LONG, once_each(LONG) + LONG / 4.0,
                     "Reduce_scatter");
    }
}

CASE(node_volume, a_reduce_sends_the_vector_once_from_each_node_but_the_roots)
{
    for (int seed = 0; seed < 3; seed++) {
        check_volume(wire_of_reduction(TO_ROOT, LONG, seed), LONG, once_each(LONG),
                     "a long Reduce");
        check_volume(wire_of_reduction(TO_ROOT, SHORT, seed), SHORT,
                     once_each(SHORT) + folds() * SHORT, "a short Reduce");
    }
}

CASE(node_volume, no_node_sends_a_long_broadcast_or_a_heavy_share_more_than_once)
{
    for (int seed = 0; seed < 3; seed++) {
        check_volume(wire_of_gather(FROM_ROOT, ONE_OWNER, LONG, seed), LONG, once_each(LONG),
                     "Bcast");
        check_volume(wire_of_gather(WITH_COUNTS, ONE_OWNER, LONG, seed), LONG, once_each(LONG),
                     "Allgatherv of one owner");
    }
    allgatherv_t skewed = {.received = dense(MPI_INT, sizeof(int))};

    allgatherv_divide(&skewed, SKEWED, LONG / 4, &(random_t){job.seed});
    check_volume(wire_of_allgatherv(skewed), 1.25 * (double) allgatherv_bytes(&skewed),
                 once_each(allgatherv_bytes(&skewed)) + (double) allgatherv_bytes(&skewed) / 4,
                 "skewed Allgatherv");
}

CASE(node_volume, a_long_allgather_sends_all_but_one_nodes_shares)
{
    check_volume(wire_of_gather(EQUAL_SHARES, EVEN, LONG, 0), once_each(LONG) / job.nodes,
                 once_each(LONG), "Allgather");
}

CASE(node_volume, short_calls_send_no_more_than_binomial_trees_and_recursive_halving_do)
{
    check_volume(wire_of_gather(FROM_ROOT, ONE_OWNER, SHORT, 1), SHORT * levels(), once_each(SHORT),
                 "a short Bcast");
    check_volume(wire_of_gather(EQUAL_SHARES, EVEN, SHORT, 0),
                 once_each(SHORT) / job.nodes + folds() * SHORT, once_each(SHORT),
                 "a short Allgather");
    check_volume(wire_of_reduction(IN_BLOCKS, SHORT, 0), SHORT, once_each(SHORT) + folds() * SHORT,
                 "a short Reduce_scatter_block");

    /* A power of two of the nodes exchange in each round. The rest send a vector and get one. */
    const int rounds = levels() - folds(), paired = 1 << rounds;

    check_volume(wire_of_reduction(TO_ALL, SHORT, 0), SHORT * levels(),
                 (double) SHORT * (paired * rounds + 2 * (job.nodes - paired)),
                 "a short Allreduce");
}

/* Also gives the bytes that the call has for each rank of another node. */
static wire_t wire_of_exchange(exchange_t *call, wire_t *needed)
{
    check_allreduce((allreduce_t){.comm = call->comm, .count = 25}, 1);
    exchange_open(call);
    exchange_prepare(call);
    wire_begin();
    const int status = exchange_try(call);
    const wire_t wire = wire_end();

    check(MPI_SUCCESS == status, "%s failed", exchange_names[call->kind]);
    *needed = (wire_t){0};
    for (int i = 0; i < call->send.blocks; i++) {
        const int peer = call->send.peers[i];

        if (peer >= 0 && node_of(peer) != job.node) {
            needed->bytes += call->send.counts[i];
            needed->bytes_to[peer] += call->send.counts[i];
        }
    }
    exchange_verify(call, true);
    exchange_close(call);
    return wire;
}

/* In a first call with uneven counts, a node whose own blocks are short sends them before it learns
 * that the call is long. */
CASE(node_volume, a_long_exchange_sends_each_block_once)
{
    for (exchange_kind_t kind = ALLTOALL; kind <= SCATTERV; kind++) {
        wire_t needed;
        const wire_t wire =
            wire_of_exchange(&(exchange_t){kind, .longest = LONG, .seed = kind}, &needed);

        for (int node = 0; node < job.nodes; node++) {
            const uint64_t sent = sum_over_node(node, wire.bytes),
                           least = sum_over_node(node, needed.bytes);

            check(sent >= least && sent <= least + SLACK + (least < SHORT_MAX ? least : 0),
                  "in %s node %d sent %zu bytes, not %zu", exchange_names[kind], node,
                  (size_t) sent, (size_t) least);
        }
    }
}

/* Every other rank sends `block` bytes, so only the root knows how long the call is. */
static wire_t wire_of_gatherv(form_t form, int roots_block, int block)
{
    wire_t needed;

    return wire_of_exchange(
        &(exchange_t){GATHERV, form, .longest = block, .roots_block = roots_block}, &needed);
}

CASE(node_volume, a_long_gatherv_that_recurs_sends_short_blocks_once)
{
    const int on_node = job.ranks / job.nodes;

    for (form_t form = BLOCKING; form <= NONBLOCKING; form++) {
        wire_of_gatherv(form, LONG, SHORT);
        for (int i = 0; i < 2; i++) {
            check_volume(wire_of_gatherv(form, LONG, SHORT), SHORT * on_node,
                         once_each((size_t) SHORT * on_node), "a recurring Gatherv");
        }
    }
}

CASE(node_volume, a_short_gatherv_takes_a_second_consensus_only_right_after_a_long_one_like_it)
{
    const struct {
        int after_long, block, rounds;
    } calls[] = {{SHORT, SHORT, 2}, {0, SHORT, 1}, {SHORT, SHORT / 4, 1}, {500, 500, 1}};

    for (form_t form = BLOCKING; form <= NONBLOCKING; form++) {
        const uint64_t a_round = sum_over_ranks(wire_of_gatherv(form, 8, 8).messages);

        for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
            if (0 != calls[i].after_long) {
                wire_of_gatherv(form, LONG, calls[i].after_long);
            }
            const uint64_t sent = sum_over_ranks(wire_of_gatherv(form, 8, calls[i].block).messages);

            check(sent == calls[i].rounds * a_round, "call %zu took %zu messages, not %d times %zu",
                  i, (size_t) sent, calls[i].rounds, (size_t) a_round);
        }
    }
}

/* A block has a third of the longest on average, so these calls are sometimes short and sometimes
 * long. Some nodes then defer their blocks, while others send theirs in both consensuses. */
CASE(node_volume, uneven_calls_are_right_as_they_turn_long_and_short)
{
    const int on_node = job.ranks / job.nodes;

    check_allreduce((allreduce_t){.count = 25}, 1); /* makes the communicator hot */
    for (int seed = 0; seed < 16; seed++) {
        const form_t form = 0 == seed % 3 ? NONBLOCKING : BLOCKING;

        check_exchange((exchange_t){ALLTOALLV, form, .in_place = 0 == seed % 4, .seed = seed,
                                    .longest = 2 * SHORT_MAX / (job.ranks * on_node)},
                       1);
        check_exchange((exchange_t){GATHERV, form, .in_place = 0 == seed % 4, .seed = seed,
                                    .longest = 3 * SHORT_MAX / job.ranks},
                       1);
    }
}

CASE(node_volume, a_long_gather_or_scatter_uses_every_rail_of_the_roots_node)
{
    for (exchange_kind_t kind = GATHER; kind <= SCATTER; kind += 2) {
        exchange_t call = {kind, .longest = LONG};
        wire_t needed;
        const wire_t wire = wire_of_exchange(&call, &needed);
        const uint64_t fair = sum_over_ranks(needed.bytes) / (job.ranks / job.nodes);

        for (int rank = 0; rank < job.ranks; rank++) {
            const uint64_t carried = sum_over_ranks(GATHER == kind     ? wire.bytes_to[rank]
                                                    : rank == job.rank ? wire.bytes
                                                                       : 0);

            check(node_of(rank) != node_of(call.root) || carried > fair / 2,
                  "in %s rank %d carried %zu bytes, of %zu for each rail", exchange_names[kind],
                  rank, (size_t) carried, (size_t) fair);
        }
    }
}

CASE(node_volume, a_short_exchange_takes_a_logarithmic_number_of_messages_a_node)
{
    for (exchange_kind_t kind = ALLTOALL; kind <= SCATTERV; kind++) {
        wire_t needed;
        const wire_t wire = wire_of_exchange(&(exchange_t){kind, .longest = 500}, &needed);

        for (int node = 0; node < job.nodes; node++) {
            const uint64_t messages = sum_over_node(node, wire.messages);

            check(messages <= (uint64_t) levels(), "in %s node %d sent %zu messages",
                  exchange_names[kind], node, (size_t) messages);
        }
    }
}

CASE(node_volume, a_neighbourhood_call_sends_only_its_blocks_to_its_neighbours)
{
    MPI_Comm line;

    MPI_Cart_create(job.comm, 1, &job.ranks, (int[]){0}, 0, &line);
    for (exchange_kind_t kind = NEIGHBOR_ALLTOALL; kind < EXCHANGES; kind++) {
        wire_t needed;
        const wire_t wire =
            wire_of_exchange(&(exchange_t){kind, .comm = line, .longest = 5000}, &needed);

        check(0 == memcmp(wire.bytes_to, needed.bytes_to, sizeof(wire.bytes_to)),
              "%s sent %zu bytes, not %zu", exchange_names[kind], (size_t) wire.bytes,
              (size_t) needed.bytes);
    }
    MPI_Comm_free(&line);
}
