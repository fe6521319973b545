/* Links between GPUs, from the topology that AMD's kernel driver publishes in sysfs. */
#include "device/links.h"

#if !MCA_COLL_GPU_CUDA

#    include "base/numbers.h"
#    include "base/params.h"

#    include <limits.h>
#    include <stdio.h>
#    include <stdlib.h>
#    include <string.h>
#    include <unistd.h>

#    define NODES "%s/class/kfd/kfd/topology/nodes"

enum {
    XGMI = 11,
    ONE_HOP_WEIGHT = 15,
    PARTITION_WEIGHT = 41, /* of one hop between partitions of two MI300 */
    ONE_LINK_MB_PER_S = 50000,
};

/* Reads the "name value" lines of a file. Returns whether it exists. */
static bool read_properties(const char *path, const char *const *names, long *values, int count)
{
    FILE *file = fopen(path, "re");
    char line[128];

    memset(values, 0, count * sizeof(*values));
    if (NULL == file) {
        return false;
    }
    while (NULL != fgets(line, sizeof(line), file)) {
        const size_t length = strcspn(line, " ");

        for (int i = 0; i < count; ++i) {
            if (strlen(names[i]) == length && 0 == strncmp(line, names[i], length)) {
                values[i] = strtol(line + length, NULL, 10);
            }
        }
    }
    fclose(file);
    return true;
}

/* A node that this process may not use has a file that cannot be read. */
static int node_of(mca_coll_gpu_pci_t pci)
{
    static const char *const names[] = {"simd_count", "domain", "location_id"};
    const long location = pci.bus << 8 | pci.device << 3 | pci.function;

    for (int node = 0;; ++node) {
        char path[PATH_MAX];
        long value[3];

        snprintf(path, sizeof(path), NODES "/%d/properties", mca_coll_gpu_params.sysfs_root, node);
        if (!read_properties(path, names, value, 3)) {
            break;
        }
        if (value[0] > 0 && value[1] == pci.domain && value[2] == location) {
            return node;
        }
    }
    return -1;
}

/* Returns whether that list of a node's links has one to the other node, and notes it if it is
 * xGMI. */
static bool find_link(int from, const char *list, int to, mca_coll_gpu_link_t *link)
{
    static const char *const names[] = {"type", "node_to", "weight", "max_bandwidth"};
    bool found = false;

    for (int index = 0;; ++index) {
        char path[PATH_MAX];
        long value[4];

        snprintf(path, sizeof(path), NODES "/%d/%s/%d/properties", mca_coll_gpu_params.sysfs_root,
                 from, list, index);
        if (!read_properties(path, names, value, 4)) {
            return found;
        }
        found |= to == value[1];
        if (XGMI == value[0] && to == value[1]) {
            link->kind = value[2] > ONE_HOP_WEIGHT && PARTITION_WEIGHT != value[2]
                             ? MCA_COLL_GPU_LINK_ROUTED
                             : MCA_COLL_GPU_LINK_FABRIC;
            link->count = MAX(1, MIN(value[3] / ONE_LINK_MB_PER_S, UINT8_MAX));
        }
    }
}

/* Older drivers have no list of the peers that they reach by PCIe. */
static bool lists_peers(int node)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), NODES "/%d/p2p_links", mca_coll_gpu_params.sysfs_root, node);
    return 0 == access(path, F_OK);
}

/* HIP reports missing peer access like any other failure to open a handle, so it is found here. */
void mca_coll_gpu_fabric_between(mca_coll_gpu_pci_t a, mca_coll_gpu_pci_t b,
                                 mca_coll_gpu_link_t *link)
{
    const int from = node_of(a), to = node_of(b);

    if (from >= 0 && to >= 0 && !find_link(from, "io_links", to, link) && lists_peers(from)
        && !find_link(from, "p2p_links", to, link)) {
        *link = (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_HOST, 0};
    }
}

#endif
