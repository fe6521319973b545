/* coll/gpu: MPI collectives on GPU buffers. docs/architecture.md is the map. */
#ifndef MCA_COLL_GPU_H
#define MCA_COLL_GPU_H

#include "base/compat.h"

OMPI_DECLSPEC extern mca_coll_gpu_base_component_t mca_coll_gpu_component;

mca_coll_base_module_t *mca_coll_gpu_comm_query(ompi_communicator_t *comm, int *priority);

#endif
