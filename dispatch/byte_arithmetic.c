#include "dispatch/byte_arithmetic.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>

/* NULL for any other operation. */
static const char *name_of_arithmetic(const ompi_op_t *op)
{
    static const char *const names[OMPI_OP_NUM_OF_TYPES] = {[OMPI_OP_SUM] = "MPI_SUM",
                                                            [OMPI_OP_PROD] = "MPI_PROD",
                                                            [OMPI_OP_MIN] = "MPI_MIN",
                                                            [OMPI_OP_MAX] = "MPI_MAX"};

    return ompi_op_is_intrinsic((ompi_op_t *) op) ? names[op->op_type] : NULL;
}

/* Ranks that share no call cannot agree on who warns, so the first leaves a mark in the job's
 * session directory. Open MPI removes that directory at the end. */
static bool is_first_on_node(void)
{
    const char *directory = ompi_process_info.job_session_dir;
    char mark[PATH_MAX];

    return NULL == directory
           || snprintf(mark, sizeof(mark), "%s/coll_gpu_byte_warning", directory) >= PATH_MAX
           || 0 == mknod(mark, S_IFREG | S_IRUSR | S_IWUSR, 0) || EEXIST != errno;
}

/* The communicator's first rank warns for all. If its own buffers are on the host, the outcome
 * tells it that another's are not. */
void mca_coll_gpu_check_byte_reduction(const mca_coll_gpu_call_t *call)
{
    static atomic_bool seen;
    const char *operation = name_of_arithmetic(call->args.op);

    if (NULL != operation && !seen && OMPI_SUCCESS == call->outcome.rc
        && (mca_coll_gpu_uses_device(call) || MCA_COLL_GPU_MIXED_MEMORY == call->outcome.reason)
        && !atomic_exchange(&seen, true) && 0 == ompi_comm_rank(call->args.comm)
        && is_first_on_node()) {
        mca_coll_gpu_help("arithmetic on bytes", (int) OMPI_PROC_MY_NAME->vpid,
                          ompi_process_info.nodename, call->args.collective->mpi_name, operation);
    }
}
