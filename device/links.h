/* How two GPUs of a node are wired, whether or not this process can see them. */
#ifndef MCA_COLL_GPU_LINKS_H
#define MCA_COLL_GPU_LINKS_H

#include "device/device.h"

/* Worst first. */
typedef enum {
    MCA_COLL_GPU_LINK_HOST,   /* no peer access: through pinned memory */
    MCA_COLL_GPU_LINK_PCIE,   /* `count` is 0 below one switch, 1 below one root, 2 further */
    MCA_COLL_GPU_LINK_ROUTED, /* xGMI through other GPUs */
    MCA_COLL_GPU_LINK_FABRIC, /* `count` NVLink or xGMI links of the pair's own */
    MCA_COLL_GPU_LINK_SWITCH, /* `count` links into a switch, which all peers share */
    MCA_COLL_GPU_LINK_SAME,
} mca_coll_gpu_link_kind_t;

typedef struct {
    uint8_t kind; /* mca_coll_gpu_link_kind_t */
    uint8_t count;
} mca_coll_gpu_link_t;

/* For GPUs that have that many levels of the PCI tree in common; -1 if that is not known. */
mca_coll_gpu_link_t mca_coll_gpu_pcie_link(int levels, bool crosses_roots_safely);

/* HOST if peer access is ruled out, or not to be trusted. Otherwise opening a handle tells. */
mca_coll_gpu_link_t mca_coll_gpu_link_between(const mca_coll_gpu_gpu_id_t *a,
                                              const mca_coll_gpu_gpu_id_t *b);

typedef struct {
    unsigned domain, bus, device, function;
} mca_coll_gpu_pci_t;

/* The vendor's own fabric, from links_nvml.c or links_kfd.c. Leaves *link alone if it knows
 * nothing of the pair. */
void mca_coll_gpu_fabric_between(mca_coll_gpu_pci_t a, mca_coll_gpu_pci_t b,
                                 mca_coll_gpu_link_t *link);

#endif
