#include "device/links.h"

#include "base/params.h"
#include "device/vendor.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads domain:bus:device.function. */
static mca_coll_gpu_pci_t address_of(const mca_coll_gpu_gpu_id_t *name)
{
    unsigned field[4] = {0};
    const char *at = name->bus;

    for (int i = 0; i < 4; ++i) {
        char *end;

        field[i] = (unsigned) strtoul(at, &end, 16);
        at = end + ('\0' != *end);
    }
    return (mca_coll_gpu_pci_t){field[0], field[1], field[2], field[3]};
}

/* A device's directory in sysfs is its path through the PCI tree, from its root complex. */
static const char *path_of(mca_coll_gpu_pci_t pci, char resolved[PATH_MAX])
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/bus/pci/devices/%04x:%02x:%02x.%x",
             mca_coll_gpu_params.sysfs_root, pci.domain, pci.bus, pci.device, pci.function);
    return NULL == realpath(path, resolved) ? NULL : strstr(resolved, "/devices/pci");
}

/* How many levels of the PCI tree two devices have in common, or -1 if sysfs does not show them. */
static int shared_levels(mca_coll_gpu_pci_t a, mca_coll_gpu_pci_t b)
{
    char resolved[2][PATH_MAX];
    const char *first = path_of(a, resolved[0]);
    const char *second = path_of(b, resolved[1]);
    int shared = -2; /* the slashes around "devices" */

    if (NULL == first || NULL == second) {
        return -1;
    }
    for (; '\0' != *first && *first == *second; ++first, ++second) {
        shared += '/' == *first;
    }
    return shared;
}

mca_coll_gpu_link_t mca_coll_gpu_pcie_link(int levels, bool crosses_roots_safely)
{
    if (0 == levels && !crosses_roots_safely) {
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_HOST, 0};
    }
    return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_PCIE, levels >= 2 ? 0 : 1 == levels ? 1 : 2};
}

/* Between root complexes CUDA may grant peer access that is slow or loses writes. AMD's driver
 * lists the pairs that work. */
mca_coll_gpu_link_t mca_coll_gpu_link_between(const mca_coll_gpu_gpu_id_t *a,
                                              const mca_coll_gpu_gpu_id_t *b)
{
    if (0 == memcmp(a, b, sizeof(*a))) {
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_SAME, 0};
    }
    mca_coll_gpu_link_t link =
        mca_coll_gpu_pcie_link(shared_levels(address_of(a), address_of(b)), !MCA_COLL_GPU_CUDA);

    mca_coll_gpu_fabric_between(address_of(a), address_of(b), &link);
    return link;
}
