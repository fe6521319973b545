#include "node/topology.h"

#include "base/numbers.h"
#include "base/params.h"
#include "device/vendor.h"

#include <math.h>

static const double PER_MICROSECOND = 1000; /* bytes, at 1 GB/s */

/* Of a pair while no other sends. The discounts are rough: they only have to rank the links. */
static double rate_of(mca_coll_gpu_link_t link)
{
    static const double by_distance[] = {1, 0.8, 0.5};
    const double fabric = mca_coll_gpu_params.link_bandwidth * PER_MICROSECOND;
    const double pcie = mca_coll_gpu_params.pcie_bandwidth * PER_MICROSECOND;

    switch (link.kind) {
    case MCA_COLL_GPU_LINK_HOST:
        return pcie * 0.4;
    case MCA_COLL_GPU_LINK_PCIE:
        return pcie * by_distance[link.count];
    case MCA_COLL_GPU_LINK_ROUTED:
        return fabric / 2;
    default:
        return fabric * link.count;
    }
}

/* While all send to all, a GPU's peers share its port. Beyond a switch, they share the way up with
 * the GPU's neighbours too. */
static double busy_rate(const mca_coll_gpu_graph_t *graph, mca_coll_gpu_link_t link, int a, int b)
{
    const int on_port = graph->gpus - 1 - count_bits(graph->own_links[a]);

    if (MCA_COLL_GPU_LINK_FABRIC == link.kind) {
        return graph->rate[a][b];
    }
    const bool near = MCA_COLL_GPU_LINK_SWITCH == link.kind
                      || (MCA_COLL_GPU_LINK_PCIE == link.kind && 0 == link.count);
    return (double) graph->rate[a][b] / on_port / (near || graph->gpus <= 2 ? 1 : 2);
}

/* Writes the members of each GPU, and returns how many GPUs there are. */
static int group(int members, mca_coll_gpu_links_t links, uint64_t on_gpu[MCA_COLL_GPU_MAX_RANKS])
{
    int gpus = 0;

    for (int member = 0; member < members; ++member) {
        int gpu = 0;

        while (gpu < gpus && MCA_COLL_GPU_LINK_SAME != links[lowest(on_gpu[gpu])][member].kind) {
            ++gpu;
        }
        on_gpu[gpu] = (gpu < gpus ? on_gpu[gpu] : 0) | bit(member);
        gpus = MAX(gpus, gpu + 1);
    }
    return gpus;
}

static void find_rings(mca_coll_gpu_topology_t *topology, const mca_coll_gpu_graph_t *graph,
                       const uint64_t *on_gpu)
{
    uint8_t rings[MCA_COLL_GPU_MAX_RINGS][MCA_COLL_GPU_MAX_RANKS];

    topology->rings = mca_coll_gpu_find_rings(graph, rings, &topology->ring_rate);
    for (int ring = 0; ring < topology->rings; ++ring) {
        for (int i = 0, position = 0; i < graph->gpus; ++i) {
            MCA_COLL_GPU_FOREACH_BIT (member, on_gpu[rings[ring][i]]) {
                topology->ring[ring][position++] = member;
            }
        }
    }
}

void mca_coll_gpu_topology_init(mca_coll_gpu_topology_t *topology, int members,
                                mca_coll_gpu_links_t links)
{
    uint64_t on_gpu[MCA_COLL_GPU_MAX_RANKS];
    mca_coll_gpu_graph_t graph = {
        .gpus = group(members, links, on_gpu),
        .link_rate = (float) rate_of((mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_FABRIC, 1}),
    };

    *topology = (mca_coll_gpu_topology_t){.members = members,
                                          .gpus = graph.gpus,
                                          .all_linked = true,
                                          .linked_alike = true,
                                          .coherent = true,
                                          .pair_rate = INFINITY};
    for (int a = 0; a < members; ++a) {
        for (int b = 0; b < a; ++b) {
            topology->all_linked &= MCA_COLL_GPU_LINK_HOST != links[a][b].kind;
            /* On AMD GPUs, a write that arrives over PCIe does not invalidate the owner's L2. */
            topology->coherent &= MCA_COLL_GPU_CUDA || MCA_COLL_GPU_LINK_PCIE != links[a][b].kind;
        }
    }
    for (int a = 0; a < graph.gpus; ++a) {
        const mca_coll_gpu_link_t *from = links[lowest(on_gpu[a])];
        const uint64_t others = first_bits(graph.gpus) & ~bit(a);

        topology->first_members |= bit(lowest(on_gpu[a]));
        topology->sharers = MAX(topology->sharers, count_bits(on_gpu[a]));
        MCA_COLL_GPU_FOREACH_BIT (b, others) {
            const mca_coll_gpu_link_t link = from[lowest(on_gpu[b])],
                                      first = links[0][lowest(on_gpu[1])];

            graph.rate[a][b] = (float) rate_of(link);
            graph.own_links[a] |= MCA_COLL_GPU_LINK_FABRIC == link.kind ? bit(b) : 0;
            topology->linked_alike &= first.kind == link.kind && first.count == link.count;
        }
        MCA_COLL_GPU_FOREACH_BIT (b, others) {
            const double pairs = count_bits(on_gpu[a]) * count_bits(on_gpu[b]);

            topology->pair_rate =
                MIN(topology->pair_rate, busy_rate(&graph, from[lowest(on_gpu[b])], a, b) / pairs);
        }
    }
    find_rings(topology, &graph, on_gpu);
}
