/* The schedules between nodes, played out for jobs of up to 4,096 nodes of 8 GPUs. */
#include "net/schedule.h"
#include "base/numbers.h"
#include "internode/run.h"
#include "unit.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

static const int large[] = {255, 256, 257, 1000, 1023, 2049, 4095, 4096};

typedef struct {
    int steps;
    size_t most_sent, most_received; /* blocks, by one node */
} cost_t;

/* A sum of these tells whether each node's input is in it exactly once. */
static uint32_t input_of(int node, int block)
{
    return (uint32_t) (hash_in(hash_in(1, node + 1) >> 7, 1) >> 20) * (2U * block + 1) + 1;
}

static bool holds(mca_coll_gpu_message_t message, int block, int nodes)
{
    return (block + nodes - message.first) % nodes < message.blocks;
}

/* Checks that each message is expected as it is sent, and counts it. */
static void match(const mca_coll_gpu_step_t *steps, int nodes, size_t *sent, size_t *received)
{
    for (int node = 0; node < nodes; ++node) {
        const mca_coll_gpu_message_t out = steps[node].out, in = steps[node].in;

        if (0 != out.blocks) {
            const mca_coll_gpu_message_t awaited = steps[out.node].in;

            assert_true(node != out.node && node == awaited.node && out.first == awaited.first
                        && out.blocks == awaited.blocks);
        }
        assert_true(0 == in.blocks
                    || (node == steps[in.node].out.node && 0 != steps[in.node].out.blocks));
        sent[node] += out.blocks;
        received[node] += in.blocks;
    }
}

/* Follows one block through all steps. */
static void follow(const mca_coll_gpu_step_t *steps, int count, int nodes, int block, bool gathers)
{
    uint32_t *now = calloc(2 * (size_t) nodes, sizeof(*now)), *before = now + nodes;
    uint32_t expected = 0;

    for (int node = 0; node < nodes; ++node) {
        now[node] = !gathers || node == block ? input_of(node, block) : 0;
        expected += now[node];
    }
    for (const mca_coll_gpu_step_t *step = steps; step < steps + (size_t) count * nodes;
         step += nodes) {
        memcpy(before, now, nodes * sizeof(*now));
        for (int node = 0; node < nodes; ++node) {
            if (holds(step[node].in, block, nodes)) {
                now[node] = before[step[node].in.node] + (step[node].reduces ? before[node] : 0);
            }
        }
    }
    for (int node = 0; node < nodes; ++node) {
        assert_int_equal(now[node], expected);
    }
    free(now);
}

static cost_t play(mca_coll_gpu_schedule_t schedule, int nodes)
{
    cost_t cost = {.steps = mca_coll_gpu_steps(schedule, nodes)};
    mca_coll_gpu_step_t *steps = calloc((size_t) cost.steps * nodes + 1, sizeof(*steps));
    size_t *sent = calloc(2 * (size_t) nodes, sizeof(*sent)), *received = sent + nodes;

    for (int step = 0; step < cost.steps; ++step) {
        for (int node = 0; node < nodes; ++node) {
            steps[step * nodes + node] = mca_coll_gpu_step(schedule, nodes, node, step);
        }
        match(&steps[step * nodes], nodes, sent, received);
    }
    /* Among many nodes, a sample of the blocks that includes the last. */
    for (int block = nodes - 1; block >= 0; block -= 1 + nodes / 100) {
        follow(steps, cost.steps, nodes, block, MCA_COLL_GPU_BRUCK_ALLGATHER == schedule);
    }
    for (int node = 0; node < nodes; ++node) {
        cost.most_sent = MAX(cost.most_sent, sent[node]);
        cost.most_received = MAX(cost.most_received, received[node]);
    }
    free(sent);
    free(steps);
    return cost;
}

static int doublings_to_reach(int nodes)
{
    int count = 0;

    while (1 << count < nodes) {
        ++count;
    }
    return count;
}

static void for_all_sizes(void (*check)(int nodes))
{
    for (int nodes = 1; nodes <= 99; ++nodes) {
        check(nodes);
    }
    for (int i = 0; i < MCA_COLL_GPU_COUNT(large); ++i) {
        check(large[i]);
    }
}

static void check_doubling(int nodes)
{
    assert_in_range(play(MCA_COLL_GPU_RECURSIVE_DOUBLING, nodes).steps, 0,
                    doublings_to_reach(nodes) + 1);
}

static void check_halving(int nodes)
{
    const cost_t cost = play(MCA_COLL_GPU_RECURSIVE_HALVING, nodes);

    assert_int_equal(cost.steps, 2 * doublings_to_reach(nodes));
    assert_int_equal(cost.most_sent, 2 * (nodes - 1));
}

static void check_spreading(int nodes)
{
    const cost_t cost = play(MCA_COLL_GPU_BRUCK_ALLGATHER, nodes);

    assert_int_equal(cost.steps, doublings_to_reach(nodes));
    assert_int_equal(cost.most_received, nodes - 1);
}

TEST(a_short_reduction_takes_a_logarithmic_number_of_steps)
{
    for_all_sizes(check_doubling);
}

TEST(a_long_reduction_sends_the_least_possible)
{
    for_all_sizes(check_halving);
}

TEST(a_gathered_block_crosses_to_each_node_once)
{
    for_all_sizes(check_spreading);
}

/* Ranks dealt round-robin. */
static mca_coll_gpu_map_t map_of(int nodes, int size, int rank)
{
    uint64_t *hosts = calloc(size, sizeof(*hosts));
    mca_coll_gpu_map_t map;

    for (int i = 0; i < size; ++i) {
        hosts[i] = hash_in(1, i % nodes);
    }
    assert_true(mca_coll_gpu_map_init(&map, hosts, size, rank));
    free(hosts);
    return map;
}

TEST(the_map_groups_ranks_by_node_however_they_are_dealt)
{
    const int nodes = 4096, size = 8 * nodes - 5;
    mca_coll_gpu_map_t map = map_of(nodes, size, 3 * nodes + 17);

    assert_true(nodes == map.nodes && 17 == map.node && 3 == map.local_rank);
    assert_true(7 == map.fewest && 8 == map.most);
    for (int rank = 0; rank < size; ++rank) {
        assert_int_equal(mca_coll_gpu_ranks_on(&map, rank % nodes)[rank / nodes], rank);
    }
    mca_coll_gpu_map_free(&map);
}

static size_t state_of(int nodes)
{
    static mca_coll_gpu_intranode_t intranode;

    intranode.setup.node.map = map_of(nodes, 8 * nodes, 0);
    mca_coll_gpu_internode_t *internode = mca_coll_gpu_internode_new(&intranode);
    const size_t bytes =
        malloc_usable_size(internode) + malloc_usable_size(intranode.setup.node.map.ranks);

    mca_coll_gpu_internode_free(internode);
    mca_coll_gpu_map_free(&intranode.setup.node.map);
    return bytes;
}

TEST(a_ranks_state_grows_no_faster_than_the_communicator)
{
    assert_in_range(state_of(4096), 1, 64 * state_of(64));
    assert_in_range(state_of(4096), 1, 256 * 8 * 4096);
}

TEST(slices_of_rails_and_nodes_cover_a_chunk_once)
{
    for (size_t bytes = 1; bytes < (size_t) 1 << 34; bytes = bytes * 7 + 1) {
        size_t at = 0;

        for (int rail = 0; rail < 8; ++rail) {
            const mca_coll_gpu_range_t slice =
                part_of((mca_coll_gpu_range_t){0, bytes}, rail, 8, 128);

            for (int node = 0; node < 4096; ++node) {
                const mca_coll_gpu_range_t block = part_of(slice, node, 4096, 128);

                assert_int_equal(block.at, at);
                at += block.bytes;
            }
        }
        assert_int_equal(at, bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_reduction_takes_a_logarithmic_number_of_steps),
        cmocka_unit_test(a_long_reduction_sends_the_least_possible),
        cmocka_unit_test(a_gathered_block_crosses_to_each_node_once),
        cmocka_unit_test(the_map_groups_ranks_by_node_however_they_are_dealt),
        cmocka_unit_test(a_ranks_state_grows_no_faster_than_the_communicator),
        cmocka_unit_test(slices_of_rails_and_nodes_cover_a_chunk_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
