/* What Open MPI's own code can do with device memory. These only read what MPI_Init has found. */
#ifndef MCA_COLL_GPU_BASE_ACCELERATOR_H
#define MCA_COLL_GPU_BASE_ACCELERATOR_H

#include "base/compat.h"

#if OMPI_MAJOR_VERSION >= 5
#    include "ompi/mca/mtl/base/base.h"
#    include "opal/mca/accelerator/base/base.h"
#    pragma weak opal_accelerator_base_selected_component
#endif

/* Whose device memory Open MPI recognises: "cuda", "rocm", another vendor's name, or "null". */
static inline const char *mca_coll_gpu_accelerator_name(void)
{
#if OMPI_MAJOR_VERSION < 5
    const int index = mca_base_var_find("opal", "opal", NULL, "cuda_support");
    const bool *value = NULL;

    if (index >= 0) {
        mca_base_var_get_value(index, &value, NULL, NULL);
    }
    return NULL != value && *value ? "cuda" : "null";
#else
    return opal_accelerator_base_selected_component.base_version.mca_component_name;
#endif
}

/* Whether the MTL hands device memory to a network that takes it, as mtl/ofi does if its provider
 * has FI_HMEM. Before release 5 an MTL has no way to say so. Ask only if the PML is cm, since the
 * MTL is unloaded otherwise. */
static inline bool mca_coll_gpu_mtl_takes_device_memory(void)
{
#if OMPI_MAJOR_VERSION < 5
    return false;
#else
    return NULL != ompi_mtl_base_selected_component
           && ompi_mtl_base_selected_component->accelerator_support;
#endif
}

#endif
