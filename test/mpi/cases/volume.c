/*
 * The bytes that a forced algorithm moves, as the emulator counts them on its links.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"
#include "test/mpi/support/exchange.h"

#include <inttypes.h>

/* Bytes that left a GPU, summed over the job. Data through the host counts once, on its way in. */
typedef struct {
    uint64_t to_peers, to_host;
    uint64_t relaxed; /* between GPUs: flags, and data that carries a flag as long as itself */
} traffic_t;

/* Counts are the process's own, and its kernels may serve other ranks: so all ranks read them
 * between the same two calls. */
static traffic_t traffic_since(traffic_t start)
{
    traffic_t own = {0};
    for (int from = 0; from < EMU_MAX_GPUS && from < job.ranks; from++) {
        own.to_host += emu_link_bytes(from, EMU_HOST, 0);
        for (int to = 0; to < EMU_MAX_GPUS && to < job.ranks; to++) {
            own.to_peers += from == to ? 0 : emu_link_bytes(from, to, 0);
            own.relaxed += from == to ? 0 : emu_link_bytes(from, to, 1);
        }
    }
    return (traffic_t){sum_over_ranks(own.to_peers) - start.to_peers,
                       sum_over_ranks(own.to_host) - start.to_host,
                       sum_over_ranks(own.relaxed) - start.relaxed};
}

/* Earlier calls take the known-answer tests, and the step from staged buffers to mapped ones. */
enum {
    CALLS = 3
};

static traffic_t allreduce_traffic(allreduce_t call)
{
    traffic_t traffic;
    allreduce_open(&call);
    allreduce_repeat(&call, CALLS - 1);
    allreduce_prepare(&call);
    traffic = traffic_since((traffic_t){0});
    allreduce_call(&call);
    traffic = traffic_since(traffic);
    allreduce_verify(&call);
    allreduce_close(&call);
    return traffic;
}

static traffic_t allgatherv_traffic(allgatherv_t *call)
{
    traffic_t traffic = {0};
    allgatherv_open(call);
    for (int i = 0; i < CALLS; i++) {
        allgatherv_prepare(call);
        traffic = traffic_since((traffic_t){0});
        allgatherv_call(call);
        traffic = traffic_since(traffic);
        allgatherv_verify(call);
    }
    allgatherv_close(call);
    return traffic;
}

static void check_volume(traffic_t traffic, uint64_t textbook, const char *what)
{
    /* Each pair of ranks may round the ends of its part out to whole packs. */
    uint64_t slack = 64 * job.ranks * job.ranks;
    check(traffic.to_peers + traffic.to_host <= textbook + slack,
          "%s sent %" PRIu64 " bytes to peers and %" PRIu64
          " to the host; the textbook has %" PRIu64,
          what, traffic.to_peers, traffic.to_host, textbook);
    check(traffic.relaxed <= 2 * (textbook + slack),
          "%s sent %" PRIu64 " bytes as flags or beside them; the textbook has %" PRIu64 " of data",
          what, traffic.relaxed, textbook);
}

CASE(volume, allreduce_moves_no_more_than_its_textbook_volume)
{
    /* One shot sends every input to every peer. The others scatter slices and gather them. */
    uint64_t copies = 0 == strcmp(forced_algorithm("allreduce"), "oneshot")
                          ? job.ranks * (job.ranks - 1)
                          : 2 * (job.ranks - 1);
    for (memory_t memory = DEVICE; memory <= POOL; memory++) {
        allreduce_t call = {.count = DEVICE == memory ? long_count() : 4001,
                            .in_place = POOL == memory,
                            .from.memory = memory,
                            .to.memory = memory};
        check_volume(allreduce_traffic(call), copies * call.count * sizeof(float), "Allreduce");
    }
}

CASE(volume, allgatherv_sends_each_byte_to_each_other_rank_once)
{
    random_t random = {job.seed};
    for (shape_t shape = 0; shape < SHAPES; shape++) {
        allgatherv_t call = {.from.memory = shape % 2 ? POOL : DEVICE};
        call.to = call.from;
        allgatherv_divide(&call, shape, shape < SOME_EMPTY ? 4001 : long_count(), &random);
        traffic_t traffic = allgatherv_traffic(&call);
        check_volume(traffic, (job.ranks - 1) * allgatherv_bytes(&call), "Allgatherv");
    }
}

static uint64_t bytes_to_others(const exchange_t *call)
{
    const side_t *side = call->in_place && call->kind <= ALLTOALLW ? &call->receive : &call->send;
    uint64_t bytes = 0;

    for (int i = 0, size; i < side->blocks; i++) {
        MPI_Type_size(side->types[i], &size);
        bytes += job.rank == side->peers[i] || MPI_PROC_NULL == side->peers[i]
                     ? 0
                     : (uint64_t) side->counts[i] * size;
    }
    return sum_over_ranks(bytes);
}

/* For a GPU a rank. */
CASE(exchange_volume, each_block_crosses_one_link_once)
{
    MPI_Comm ring;

    MPI_Cart_create(job.comm, 1, &job.ranks, (int[]){1}, 0, &ring);
    check_allreduce((allreduce_t){.comm = ring, .count = 25}, 1);
    for (int i = 0; i < 2 * EXCHANGES; i++) {
        exchange_t call = {i / 2,
                           .comm = ring,
                           .types = STRIDED_TYPES,
                           .longest = 30000,
                           .in_place = 0 == i % 3,
                           .from.memory = i % 2 ? POOL : DEVICE};

        exchange_open(&call);
        exchange_repeat(&call, 2 * CALLS);
        const uint64_t textbook = bytes_to_others(&call);
        traffic_t traffic = traffic_since((traffic_t){0});

        exchange_try(&call);
        traffic = traffic_since(traffic);
        check_volume(traffic, textbook, exchange_names[call.kind]);
        check(traffic.to_peers >= textbook, "only %" PRIu64 " bytes crossed links",
              traffic.to_peers);
        exchange_close(&call);
    }
    MPI_Comm_free(&ring);
}

CASE(exchange_volume, a_scan_reads_each_prefix_once)
{
    const allreduce_t call = {SCAN, .count = long_count()};

    check_volume(allreduce_traffic(call),
                 call.count * sizeof(float) * (job.ranks - 1) * (job.ranks + 3) / 2, "Scan");
}

/* For two islands of two GPUs. Of a GPU's three peers, two are on the other island. */
CASE(islands, only_pairs_without_peer_access_go_through_the_host)
{
    allgatherv_t gather = evenly((allgatherv_t){0}, long_count());
    traffic_t both[2];
    both[0] = allreduce_traffic((allreduce_t){.count = long_count()});
    both[1] = allgatherv_traffic(&gather);
    for (int i = 0; i < LENGTH(both); i++) {
        check(both[i].to_host > 0 && both[i].to_host <= 2 * both[i].to_peers + KIB,
              "%" PRIu64 " bytes went to peers and %" PRIu64 " to the host", both[i].to_peers,
              both[i].to_host);
    }
}
