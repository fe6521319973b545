/* Open MPI's headers, and everything in which its releases differ. */
#ifndef MCA_COLL_GPU_COMPAT_H
#define MCA_COLL_GPU_COMPAT_H

#include "ompi_config.h"

#include "mpi.h"
#include "ompi/communicator/communicator.h"
#include "ompi/constants.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/errhandler/errcode-internal.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/rte/rte.h"
#include "ompi/op/op.h"
#include "opal/mca/pmix/pmix.h"
#include "opal/threads/mutex.h"

#define MCA_COLL_GPU_BASE_VERSION MCA_COLL_BASE_VERSION_2_0_0
typedef mca_coll_base_component_2_0_0_t mca_coll_gpu_base_component_t;

/* Has the launcher remove a directory when this process ends, however it ends. */
static inline void mca_coll_gpu_remove_at_exit(char *directory)
{
    if (NULL != opal_pmix.register_cleanup) {
        opal_pmix.register_cleanup(directory, true, false, false);
    }
}

#endif
