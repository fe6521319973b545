/* Dead ranks and revoked communicators. Only a job that was started with Open MPI's fault
 * tolerance, from release 5, survives those. In any other, these report nothing. */
#ifndef MCA_COLL_GPU_BASE_FAULT_TOLERANCE_H
#define MCA_COLL_GPU_BASE_FAULT_TOLERANCE_H

#include "base/compat.h"

#if defined(OPAL_ENABLE_FT_MPI) && OPAL_ENABLE_FT_MPI
#    include "ompi/runtime/params.h"
#    pragma weak ompi_ftmpi_enabled

static inline bool mca_coll_gpu_tolerates_faults(void)
{
    return ompi_ftmpi_enabled;
}

/* Why the communicator's collectives can no longer succeed, or OMPI_SUCCESS. */
static inline int mca_coll_gpu_comm_error(ompi_communicator_t *comm)
{
    if (ompi_comm_is_revoked(comm)) {
        return MPI_ERR_REVOKED;
    }
    return ompi_comm_coll_revoked(comm) ? MPI_ERR_PROC_FAILED : OMPI_SUCCESS;
}

/* An error if that rank is known to be dead, or OMPI_SUCCESS. */
static inline int mca_coll_gpu_rank_error(ompi_communicator_t *comm, int rank)
{
    return ompi_comm_is_proc_active(comm, rank, false) ? OMPI_SUCCESS : MPI_ERR_PROC_FAILED;
}

/* A message that can no longer complete is ended here, with an error in its status. */
static inline bool mca_coll_gpu_message_ended(ompi_request_t *request)
{
    return REQUEST_COMPLETE(request) || ompi_request_is_failed(request);
}

#else

static inline bool mca_coll_gpu_tolerates_faults(void)
{
    return false;
}

static inline int mca_coll_gpu_comm_error(ompi_communicator_t *comm)
{
    (void) comm;
    return OMPI_SUCCESS;
}

static inline int mca_coll_gpu_rank_error(ompi_communicator_t *comm, int rank)
{
    (void) comm;
    (void) rank;
    return OMPI_SUCCESS;
}

static inline bool mca_coll_gpu_message_ended(ompi_request_t *request)
{
    return REQUEST_COMPLETE(request);
}

#endif

#endif
