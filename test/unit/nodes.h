/* Nodes that users have, as matrices of links. */
#ifndef UNIT_NODES_H
#define UNIT_NODES_H

#include "base/params.h"
#include "node/topology.h"

#include <string.h>

/* A row for each member: 1 to 9 links of the pair's own, s switch, x routed, p PCIe below one
 * switch, P PCIe across sockets, . no peer access, = the same GPU. */
#define SWITCHED "=sssssss/s=ssssss/ss=sssss/sss=ssss/ssss=sss/sssss=ss/ssssss=s/sssssss="
#define MESH "=1111111/1=111111/11=11111/111=1111/1111=111/11111=11/111111=1/1111111="
#define MI250X "=41xxx2x/4=x1x1xx/1x=42xxx/x14=xxx1/xx2x=41x/x1xx4=x1/2xxx1x=4/xxx1x14="
#define DEALT_ISLANDS "=P1P1P1P/P=P1P1P1/1P=P1P1P/P1P=P1P1/1P1P=P1P/P1P1P=P1/1P1P1P=P/P1P1P1P="
#define PCIE_BOX "=PpP/P=Pp/pP=P/PpP="
#define NO_ACCESS "=.../.=../..=./...="
#define ONE_GPU "====/====/====/===="

/* The defaults of these differ between CUDA and ROCm, and so would the best ring and algorithm. */
static inline void use_rates_of_amd_gpus(void)
{
    mca_coll_gpu_params.memory_bandwidth = 1600;
    mca_coll_gpu_params.link_bandwidth = 50;
    mca_coll_gpu_params.pcie_bandwidth = 32;
}

static inline int members_of(const char *matrix)
{
    return (int) strcspn(matrix, "/");
}

static inline char link_in(const char *matrix, int a, int b)
{
    return matrix[a * (members_of(matrix) + 1) + b];
}

static inline mca_coll_gpu_link_t link_named(char name)
{
    switch (name) {
    case '=':
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_SAME, 0};
    case 's':
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_SWITCH, 18};
    case 'x':
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_ROUTED, 1};
    case 'p':
    case 'P':
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_PCIE, 'p' == name ? 0 : 2};
    case '.':
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_HOST, 0};
    default:
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_FABRIC, name - '0'};
    }
}

static inline mca_coll_gpu_topology_t topology_of(const char *matrix)
{
    const int members = members_of(matrix);
    mca_coll_gpu_topology_t topology;
    mca_coll_gpu_links_t links;

    for (int a = 0; a < members; ++a) {
        for (int b = 0; b < members; ++b) {
            links[a][b] = link_named(link_in(matrix, a, b));
        }
    }
    mca_coll_gpu_topology_init(&topology, members, links);
    return topology;
}

#endif
