/* The module of a communicator: creates its state, and installs the collectives' entry points. */
#include "coll_gpu.h"

#include "dispatch/communicator.h"
#include "dispatch/selection.h"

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

/* Puts back the entry points that we replaced, for the modules that are disabled after ours. */
static int disable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    const mca_coll_base_comm_coll_t *below = &mca_coll_gpu_communicator_of(module)->below.table;

    MCA_COLL_GPU_FOREACH_ENTRY_POINT (entry) {
        if (mca_coll_gpu_serves(comm, module, entry)) {
            mca_coll_gpu_set_handler(comm->c_coll, entry, mca_coll_gpu_handler(below, entry));
        }
    }
    return OMPI_SUCCESS;
}

mca_coll_base_module_t *mca_coll_gpu_comm_query(ompi_communicator_t *comm, int *priority)
{
    *priority = mca_coll_gpu_params.priority;
    if (*priority < 0) {
        return NULL;
    }
    /* MPI_Init chooses the modules of MPI_COMM_SELF just after those of MPI_COMM_WORLD. */
    if (MPI_COMM_SELF == comm) {
        mca_coll_gpu_selection_check_priority();
    }
    if (mca_coll_gpu_asserts_host_buffers(comm)) {
        return NULL;
    }
    mca_coll_gpu_selection_check_joined(comm);

    mca_coll_gpu_communicator_t *state = OBJ_NEW(mca_coll_gpu_communicator_t);
    if (NULL == state) {
        return NULL;
    }
    state->super.coll_module_enable = enable;
    /* Earlier releases clear the table themselves, and count references to what it holds. */
    state->super.coll_module_disable = MCA_COLL_GPU_MODULES_FILL_TABLE ? disable : NULL;
    return &state->super;
}
