/* What this process's PML can do. */
#ifndef MCA_COLL_GPU_TRANSPORT_H
#define MCA_COLL_GPU_TRANSPORT_H

#include <stdbool.h>

/* Whether it sends and receives device memory. Other processes may answer differently. */
bool mca_coll_gpu_pml_takes_device_memory(void);

const char *mca_coll_gpu_pml_name(void);

/* What Open MPI has selected. */
typedef struct {
    const char *pml, *accelerator;
    bool mtl_takes_device_memory;
} mca_coll_gpu_transport_t;

/* The answer for net_device_buffers=auto. For pml/ucx it asks the UCX that is loaded. */
bool mca_coll_gpu_transport_takes_device_memory(const mca_coll_gpu_transport_t *transport);

#endif
