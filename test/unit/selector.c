/* What auto chooses on the nodes that users have, and what moves its choice. */
#include "intranode/select.h"
#include "nodes.h"
#include "unit.h"

enum {
    KiB = 1 << 10,
    MiB = 1 << 20,
};

static const char *const all_nodes[] = {SWITCHED, MESH,      MI250X, DEALT_ISLANDS,
                                        PCIE_BOX, NO_ACCESS, ONE_GPU};
static mca_coll_gpu_params_t defaults;

static int restore(void **state)
{
    (void) state;
    mca_coll_gpu_params = defaults;
    return 0;
}

/* Ranks have even shares, and their buffers are mapped. */
static mca_coll_gpu_facts_t facts_of(const char *matrix, mca_coll_gpu_pattern_t pattern,
                                     size_t bytes)
{
    static mca_coll_gpu_topology_t topology;

    topology = topology_of(matrix);
    return (mca_coll_gpu_facts_t){
        .topology = &topology,
        .pattern = pattern,
        .ranks = topology.members,
        .bytes = bytes,
        .longest = mca_coll_gpu_reduces(pattern) ? bytes : divide_up(bytes, topology.members),
        .waits = true,
        .mapped = true,
    };
}

static const mca_coll_gpu_variant_t *choice(mca_coll_gpu_facts_t facts)
{
    const int variant = mca_coll_gpu_select(&facts);

    assert_in_range(variant, 0, MCA_COLL_GPU_VARIANTS - 1);
    return mca_coll_gpu_variants[variant];
}

static mca_coll_gpu_algorithm_t reduces_by(const char *matrix, size_t bytes)
{
    return choice(facts_of(matrix, MCA_COLL_GPU_PATTERN_ALLREDUCE, bytes))->algorithm;
}

TEST(short_messages_take_one_shot_on_every_node)
{
    for (int i = 0; i < MCA_COLL_GPU_COUNT(all_nodes); ++i) {
        assert_int_equal(reduces_by(all_nodes[i], 8), MCA_COLL_GPU_ONESHOT);
    }
}

TEST(long_messages_go_direct_where_all_links_are_equal)
{
    assert_true(choice(facts_of(SWITCHED, MCA_COLL_GPU_PATTERN_ALLREDUCE, 64 * MiB))->zero_copy);
    assert_true(choice(facts_of(MESH, MCA_COLL_GPU_PATTERN_ALLGATHER, 64 * MiB))->zero_copy);
}

TEST(long_messages_take_the_ring_where_links_are_unequal)
{
    assert_int_equal(reduces_by(MI250X, 64 * MiB), MCA_COLL_GPU_RING);
    assert_int_equal(reduces_by(DEALT_ISLANDS, 64 * MiB), MCA_COLL_GPU_RING);
    assert_int_equal(reduces_by(NO_ACCESS, 64 * MiB), MCA_COLL_GPU_RING);
}

static mca_coll_gpu_facts_t scatter_on(const char *matrix, size_t bytes)
{
    return facts_of(matrix, MCA_COLL_GPU_PATTERN_REDUCE_SCATTER, bytes);
}

TEST(a_reduce_scatter_on_mi250x_takes_the_ring_if_it_is_long_and_not_of_halves)
{
    mca_coll_gpu_facts_t halves = scatter_on(MI250X, 64 * MiB);

    halves.half_precision = true;
    assert_false(choice(halves)->reorders);
    assert_false(choice(scatter_on(MI250X, 64 * KiB))->reorders);
    assert_int_equal(choice(scatter_on(MI250X, 8 * MiB))->algorithm, MCA_COLL_GPU_RING);
}

TEST(where_gpus_are_linked_alike_a_reduce_scatter_takes_the_ring_only_if_forced)
{
    static const char *const nodes[] = {SWITCHED, MESH, ONE_GPU, "=p/p=", "==11/==11/11==/11=="};

    for (int i = 0; i < MCA_COLL_GPU_COUNT(nodes); ++i) {
        for (size_t bytes = 1; bytes < (size_t) 4096 * MiB; bytes *= 2) {
            for (int ranks_each = 1; ranks_each <= 4; ranks_each *= 2) {
                mca_coll_gpu_facts_t facts = scatter_on(nodes[i], bytes);

                facts.ranks *= ranks_each;
                assert_false(choice(facts)->reorders);
                facts.forced = MCA_COLL_GPU_RING;
                assert_int_equal(choice(facts)->algorithm, MCA_COLL_GPU_RING);
            }
        }
    }
}

TEST(one_owner_of_unmapped_memory_broadcasts)
{
    mca_coll_gpu_facts_t facts = facts_of(MESH, MCA_COLL_GPU_PATTERN_ALLGATHER, 64 * MiB);

    facts.mapped = false;
    facts.longest = facts.bytes;
    assert_int_equal(choice(facts)->algorithm, MCA_COLL_GPU_BCAST);
}

TEST(zero_copy_starts_at_its_minimum_size)
{
    mca_coll_gpu_params.ipc_min_zcopy = 8 * MiB;
    assert_false(
        choice(facts_of(SWITCHED, MCA_COLL_GPU_PATTERN_ALLREDUCE, 8 * MiB - 1))->zero_copy);
    assert_true(choice(facts_of(SWITCHED, MCA_COLL_GPU_PATTERN_ALLREDUCE, 8 * MiB))->zero_copy);
}

TEST(a_high_ipc_latency_rules_zero_copy_out)
{
    mca_coll_gpu_params.ipc_latency = 1000;
    assert_false(choice(facts_of(SWITCHED, MCA_COLL_GPU_PATTERN_ALLREDUCE, MiB))->zero_copy);
}

TEST(auto_keeps_to_the_one_shot_limit)
{
    mca_coll_gpu_params.oneshot_max = KiB;
    assert_int_equal(reduces_by(SWITCHED, KiB), MCA_COLL_GPU_ONESHOT);
    assert_int_not_equal(reduces_by(SWITCHED, KiB + 1), MCA_COLL_GPU_ONESHOT);
}

TEST(faster_pcie_takes_islands_off_the_ring)
{
    mca_coll_gpu_params.pcie_bandwidth = 10000;
    assert_int_equal(reduces_by(DEALT_ISLANDS, 4 * MiB), MCA_COLL_GPU_DIRECT);
}

static void assert_one_order(mca_coll_gpu_facts_t facts)
{
    const bool reorders = choice(facts)->reorders;

    for (int variant = 0; variant < 3; ++variant) {
        facts.mapped = variant & 1;
        facts.waits = variant & 2;
        assert_int_equal(choice(facts)->reorders, reorders);
    }
}

TEST(the_order_of_addition_does_not_depend_on_mappings_or_on_waiting)
{
    for (int i = 0; i < MCA_COLL_GPU_COUNT(all_nodes); ++i) {
        for (size_t bytes = 1; bytes < (size_t) 4096 * MiB; bytes += bytes / 4 + 1) {
            assert_one_order(facts_of(all_nodes[i], MCA_COLL_GPU_PATTERN_ALLREDUCE, bytes));
            assert_one_order(scatter_on(all_nodes[i], bytes));
        }
    }
}

TEST(a_forced_algorithm_serves_any_size_on_any_node)
{
    static const mca_coll_gpu_algorithm_t algorithms[] = {MCA_COLL_GPU_ONESHOT, MCA_COLL_GPU_DIRECT,
                                                          MCA_COLL_GPU_RING, MCA_COLL_GPU_BCAST};

    for (int i = 0; i < MCA_COLL_GPU_COUNT(all_nodes); ++i) {
        for (size_t bytes = 1; bytes < (size_t) 4096 * MiB; bytes *= 16) {
            for (int a = 0; a < MCA_COLL_GPU_COUNT(algorithms); ++a) {
                mca_coll_gpu_facts_t facts =
                    facts_of(all_nodes[i], MCA_COLL_GPU_PATTERN_ALLGATHER, bytes);

                facts.forced = algorithms[a];
                facts.mapped = false;
                assert_int_equal(choice(facts)->algorithm, algorithms[a]);
                assert_false(choice(facts)->zero_copy);
            }
        }
    }
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup(name, restore)
    const struct CMUnitTest tests[] = {
        CASE(short_messages_take_one_shot_on_every_node),
        CASE(long_messages_go_direct_where_all_links_are_equal),
        CASE(long_messages_take_the_ring_where_links_are_unequal),
        CASE(a_reduce_scatter_on_mi250x_takes_the_ring_if_it_is_long_and_not_of_halves),
        CASE(where_gpus_are_linked_alike_a_reduce_scatter_takes_the_ring_only_if_forced),
        CASE(one_owner_of_unmapped_memory_broadcasts),
        CASE(zero_copy_starts_at_its_minimum_size),
        CASE(a_high_ipc_latency_rules_zero_copy_out),
        CASE(auto_keeps_to_the_one_shot_limit),
        CASE(faster_pcie_takes_islands_off_the_ring),
        CASE(the_order_of_addition_does_not_depend_on_mappings_or_on_waiting),
        CASE(a_forced_algorithm_serves_any_size_on_any_node),
    };

    use_rates_of_amd_gpus();
    defaults = mca_coll_gpu_params;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
