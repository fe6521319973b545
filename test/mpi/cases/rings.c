/*
 * Reductions in parts that take the ring, because the job forces it or its links are unequal.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/bound.h"
#include "test/mpi/support/counters.h"

#include <inttypes.h>
#include <stdlib.h>

/* A communicator's first calls may go to the component below. */
static void warm_up(void)
{
    check_allreduce((allreduce_t){.count = 25}, 1);
}

/* Ranks of a GPU share a launch only if their buffers can be mapped, and managed memory cannot. */
CASE(ring_results, the_ring_gives_each_rank_its_part_in_every_form)
{
    const int counts[] = {2, 1001, long_count()};

    warm_up();
    for (reduction_t kind = TO_ROOT; kind < REDUCTIONS; kind++) {
        for (int i = 0; i < 4 * LENGTH(counts); i++) {
            const place_t place = {.memory = i / 2 % 2 ? MANAGED : DEVICE};
            const uint64_t before = counter("calls_ring");

            check_allreduce((allreduce_t){kind, (form_t) ((i + kind) % FORMS),
                                          .count = counts[i / 4], .in_place = i % 2, .from = place,
                                          .to = place, .seed = i},
                            2);
            check(before + 2 == counter("calls_ring"), "a call did not take the ring");
        }
    }
}

/* Returns this rank's part of a sum that rounds. The caller frees it. */
static char *rounded_part(allreduce_t call, bound_t *bound, size_t *bytes)
{
    call.rounding = call.any_route = true;
    call.comm = NULL != bound ? bound->comm : job.comm;
    allreduce_open(&call);
    allreduce_prepare(&call);
    allreduce_call(&call);
    if (NULL != bound) {
        bound_drain(bound);
    }
    *bytes = call.own * sizeof(float);
    char *part = allocate(*bytes + 1);

    memory_copy(call.receive.place.memory, part, call.receive.data, *bytes);
    allreduce_close(&call);
    return part;
}

/* Compares a call with the blocking one between device buffers. */
static void check_bits(allreduce_t call, bound_t *bound, const char *how)
{
    size_t bytes;
    char *plain = rounded_part((allreduce_t){call.kind, .count = call.count}, NULL, &bytes);
    char *other = rounded_part(call, bound, &bytes);

    check(0 == memcmp(plain, other, bytes), "reduction %d has other bits %s", call.kind, how);
    free(plain);
    free(other);
}

CASE(ring_bits, the_bits_of_a_part_depend_neither_on_mappings_nor_on_the_form)
{
    const int count = long_count();
    bound_t bound;

    warm_up();
    bound_open(&bound, job.comm);
    for (reduction_t kind = TO_ROOT; kind < REDUCTIONS; kind++) {
        const uint64_t before = counter("calls_ring");

        check_bits((allreduce_t){kind, .count = count, .from.memory = MANAGED}, NULL, "unmapped");
        check_bits((allreduce_t){kind, NONBLOCKING, .count = count}, NULL, "as a request");
        check_bits((allreduce_t){kind, .count = count, .in_place = true}, NULL, "in place");
        check_bits((allreduce_t){kind, .count = count}, &bound, "on a stream");
        check(before + 8 == counter("calls_ring"), "a call did not take the ring");
    }
    bound_close(&bound);
}

/* A stream's scratch memory holds less than 3 MiB. */
CASE(ring_rounds, the_rounds_of_a_call_in_place_do_not_change_its_bits)
{
    bound_t bound;

    warm_up();
    bound_open(&bound, job.comm);
    check_bits((allreduce_t){IN_BLOCKS, .count = job.ranks * (int) (3 * MIB / 4), .in_place = true},
               &bound, "in rounds");
    bound_close(&bound);
}

enum {
    DIES = 8
};

/* The links between the dies of four MI250X. */
static const char widths[DIES][DIES + 1] = {"04100020", "40010100", "10042000", "01400001",
                                            "00200410", "01004001", "20001004", "00010140"};

typedef struct {
    uint64_t bytes[DIES][DIES];
} links_t;

/* Summed over the nodes. */
static links_t links_since(links_t start)
{
    links_t links;

    for (int from = 0; from < DIES; from++) {
        for (int to = 0; to < DIES; to++) {
            links.bytes[from][to] = from == to ? 0 : emu_link_bytes(from, to, 0);
        }
    }
    for (int from = 0; from < DIES; from++) {
        for (int to = 0; to < DIES; to++) {
            links.bytes[from][to] = sum_over_ranks(links.bytes[from][to]) - start.bytes[from][to];
        }
    }
    return links;
}

/* Checks a call in which each byte of the vector crosses links that many times. The first run takes
 * the self-tests. */
static void check_links(allreduce_t call, int crossings)
{
    allreduce_open(&call);
    allreduce_repeat(&call, 1);
    allreduce_prepare(&call);
    links_t links = links_since((links_t){0});

    allreduce_call(&call);
    links = links_since(links);
    allreduce_verify(&call);
    allreduce_close(&call);

    /* The ends of each slice may be rounded out to whole packs. */
    const uint64_t vector = call.count * sizeof(float), slack = 64 * DIES * DIES * job.nodes;
    const uint64_t textbook = crossings * vector;
    /* These links have room for four rings, and no two of them share a link. */
    const uint64_t most_a_link = textbook / (DIES - 1) / 4;
    uint64_t total = 0;

    for (int from = 0; from < DIES; from++) {
        for (int to = 0; to < DIES; to++) {
            const int width = widths[from][to] - '0';

            check(links.bytes[from][to] <= width * (most_a_link + slack),
                  "%" PRIu64 " bytes went from %d to %d, which have %d links",
                  links.bytes[from][to], from, to, width);
            total += links.bytes[from][to];
        }
    }
    check(textbook <= total && total <= textbook + DIES * slack,
          "%" PRIu64 " bytes crossed links; the textbook has %" PRIu64, total, textbook);
}

CASE(mi250x_parts, a_reduction_in_parts_keeps_to_the_links_and_to_its_textbook_volume)
{
    warm_up();
    for (reduction_t kind = TO_ROOT; kind < REDUCTIONS; kind++) {
        check_links((allreduce_t){kind, .count = long_count()}, DIES - 1);
    }
}

/* On each node the first stage is a reduce-scatter, and the third an allgather. Any algorithm but
 * the ring would send between dies that have no link. */
CASE(mi250x_stages, the_stages_of_an_allreduce_across_nodes_keep_to_the_links)
{
    check_links((allreduce_t){.count = long_count()}, job.nodes * 2 * (DIES - 1));
}
