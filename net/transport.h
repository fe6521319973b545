/* What this process's PML can do. */
#ifndef MCA_COLL_GPU_TRANSPORT_H
#define MCA_COLL_GPU_TRANSPORT_H

#include <stdbool.h>

/* Whether it sends and receives device memory. Other processes may answer differently. */
bool mca_coll_gpu_pml_takes_device_memory(void);

const char *mca_coll_gpu_pml_name(void);

#endif
