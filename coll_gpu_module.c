/* The module of a communicator: creates its state, and installs the collectives' entry points. */
#include "coll_gpu.h"

#include "dispatch/communicator.h"

/* Only over an entry point that is there, so that Open MPI still notices one that is missing. */
static int enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    mca_coll_gpu_communicator_open(mca_coll_gpu_communicator_of(module), comm);
    MCA_COLL_GPU_FOREACH_ENTRY_POINT (entry) {
        if (NULL != mca_coll_gpu_handler(comm->c_coll, entry).function) {
            mca_coll_gpu_install(comm, module, entry);
        }
    }
    return OMPI_SUCCESS;
}

mca_coll_base_module_t *mca_coll_gpu_comm_query(ompi_communicator_t *comm, int *priority)
{
    (void) comm;
    *priority = mca_coll_gpu_params.priority;

    mca_coll_gpu_communicator_t *state =
        *priority < 0 ? NULL : OBJ_NEW(mca_coll_gpu_communicator_t);
    if (NULL == state) {
        return NULL;
    }
    state->super.coll_module_enable = enable;
    return &state->super;
}
