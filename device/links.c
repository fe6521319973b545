#include "device/links.h"

#include "base/params.h"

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

static uint8_t pci_distance(mca_coll_gpu_pci_t a, mca_coll_gpu_pci_t b)
{
    char resolved[2][PATH_MAX];
    const char *first = path_of(a, resolved[0]);
    const char *second = path_of(b, resolved[1]);
    int shared = -2; /* the slashes around "devices" */

    for (; NULL != first && NULL != second && '\0' != *first && *first == *second;
         ++first, ++second) {
        shared += '/' == *first;
    }
    return shared >= 2 ? 0 : 1 == shared ? 1 : 2;
}

mca_coll_gpu_link_t mca_coll_gpu_link_between(const mca_coll_gpu_gpu_id_t *a,
                                              const mca_coll_gpu_gpu_id_t *b)
{
    if (0 == memcmp(a, b, sizeof(*a))) {
        return (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_SAME, 0};
    }
    mca_coll_gpu_link_t link = {MCA_COLL_GPU_LINK_PCIE, pci_distance(address_of(a), address_of(b))};

    mca_coll_gpu_fabric_between(address_of(a), address_of(b), &link);
    return link;
}
