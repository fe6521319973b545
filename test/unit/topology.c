/* Rings follow the best links, and no link carries more rings than it has room for. */
#include "base/numbers.h"
#include "nodes.h"
#include "unit.h"

#include <stdlib.h>

/* How many rings go from a to b. Checks that each ring visits every member once. */
static void count_uses(const mca_coll_gpu_topology_t *topology, int uses[64][64])
{
    memset(uses, 0, sizeof(int[64][64]));
    assert_in_range(topology->rings, 1, MCA_COLL_GPU_MAX_RINGS);
    for (int ring = 0; ring < topology->rings; ++ring) {
        uint64_t visited = 0;

        for (int i = 0; i < topology->members; ++i) {
            visited |= bit(topology->ring[ring][i]);
            ++uses[topology->ring[ring][i]][topology->ring[ring][(i + 1) % topology->members]];
        }
        assert_true(first_bits(topology->members) == visited);
    }
}

/* The steps of all rings that take links of these kinds. */
static int steps_over(const char *matrix, const char *kinds)
{
    const mca_coll_gpu_topology_t topology = topology_of(matrix);
    int uses[64][64], steps = 0;

    count_uses(&topology, uses);
    for (int a = 0; a < topology.members; ++a) {
        for (int b = 0; b < topology.members; ++b) {
            steps += NULL != strchr(kinds, link_in(matrix, a, b)) ? uses[a][b] : 0;
        }
    }
    return steps;
}

static void assert_a_link_a_ring(const char *matrix)
{
    const mca_coll_gpu_topology_t topology = topology_of(matrix);
    int uses[64][64];

    count_uses(&topology, uses);
    for (int a = 0; a < topology.members; ++a) {
        for (int b = 0; b < topology.members; ++b) {
            const mca_coll_gpu_link_t link = link_named(link_in(matrix, a, b));

            assert_in_range(uses[a][b], 0, MCA_COLL_GPU_LINK_FABRIC == link.kind ? link.count : 0);
        }
    }
}

TEST(a_switch_is_filled_by_one_ring)
{
    assert_int_equal(topology_of(SWITCHED).rings, 1);
}

TEST(a_mesh_runs_several_rings_on_separate_links)
{
    assert_int_equal(topology_of(MESH).rings, 6);
    assert_a_link_a_ring(MESH);
}

TEST(mi250x_runs_several_rings_and_none_on_a_routed_link)
{
    assert_true(topology_of(MI250X).rings >= 2);
    assert_a_link_a_ring(MI250X);
}

TEST(each_ring_crosses_between_islands_only_twice_however_ranks_are_dealt)
{
    assert_int_equal(steps_over(DEALT_ISLANDS, "P"), 2 * topology_of(DEALT_ISLANDS).rings);
}

TEST(a_pcie_ring_stays_below_a_switch_where_it_can)
{
    assert_int_equal(steps_over(PCIE_BOX, "p"), 2);
}

TEST(a_ring_avoids_the_only_pair_without_peer_access)
{
    assert_int_equal(steps_over("=.pp/.=pp/pp=p/ppp=", "."), 0);
    assert_false(topology_of("=.pp/.=pp/pp=p/ppp=").all_linked);
}

TEST(members_of_one_gpu_are_neighbours_on_the_ring)
{
    const char *two_gpus = "=1=1/1=1=/=1=1/1=1=";

    assert_int_equal(steps_over(two_gpus, "1"), 2);
    assert_int_equal(topology_of(two_gpus).sharers, 2);
    assert_int_equal(topology_of(ONE_GPU).gpus, 1);
    assert_int_equal(steps_over(ONE_GPU, "="), 4);
}

TEST(any_links_among_up_to_64_gpus_give_whole_rings)
{
    static char matrix[64 * 65];
    unsigned seed = 1;

    for (int members = 1; members <= 64; ++members) {
        for (int a = 0; a < members; ++a) {
            for (int b = 0; b < a; ++b) {
                matrix[a * (members + 1) + b] = matrix[b * (members + 1) + a] =
                    "124xpP...."[rand_r(&seed) % 10];
            }
            matrix[a * (members + 1) + a] = '=';
            matrix[a * (members + 1) + members] = '/';
        }
        assert_int_equal(steps_over(matrix, "124xpP.="), members * topology_of(matrix).rings);
    }
}

TEST(pcie_between_root_complexes_is_used_only_where_that_is_safe)
{
    assert_int_equal(mca_coll_gpu_pcie_link(0, false).kind, MCA_COLL_GPU_LINK_HOST);
    assert_int_equal(mca_coll_gpu_pcie_link(0, true).kind, MCA_COLL_GPU_LINK_PCIE);
    assert_int_equal(mca_coll_gpu_pcie_link(1, false).kind, MCA_COLL_GPU_LINK_PCIE);
    assert_int_equal(mca_coll_gpu_pcie_link(-1, false).kind, MCA_COLL_GPU_LINK_PCIE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_switch_is_filled_by_one_ring),
        cmocka_unit_test(a_mesh_runs_several_rings_on_separate_links),
        cmocka_unit_test(mi250x_runs_several_rings_and_none_on_a_routed_link),
        cmocka_unit_test(each_ring_crosses_between_islands_only_twice_however_ranks_are_dealt),
        cmocka_unit_test(a_pcie_ring_stays_below_a_switch_where_it_can),
        cmocka_unit_test(pcie_between_root_complexes_is_used_only_where_that_is_safe),
        cmocka_unit_test(a_ring_avoids_the_only_pair_without_peer_access),
        cmocka_unit_test(members_of_one_gpu_are_neighbours_on_the_ring),
        cmocka_unit_test(any_links_among_up_to_64_gpus_give_whole_rings),
    };

    use_rates_of_amd_gpus();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
