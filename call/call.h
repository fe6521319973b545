/* One rank's view of one MPI call: its arguments, where they live, and what became of it. */
#ifndef MCA_COLL_GPU_CALL_H
#define MCA_COLL_GPU_CALL_H

#include "algorithms/task.h"
#include "base/messages.h"
#include "base/params.h"
#include "device/buffer.h"
#include "node/board.h"
#include "opal/runtime/opal_progress.h"

/* Why a call does not run as chosen. Of the reasons that ranks post, the last in this list wins. */
typedef enum {
    MCA_COLL_GPU_NO_REASON,
    MCA_COLL_GPU_RELAYED, /* kernels serve all the same */

    /* The host algorithm serves. */
    MCA_COLL_GPU_NO_ROUTE,
    MCA_COLL_GPU_FAILED_TEST,
    MCA_COLL_GPU_OTHER_GPU,
    MCA_COLL_GPU_NO_POOL,
    MCA_COLL_GPU_MIXED_MEMORY,
    MCA_COLL_GPU_GAPS,
    MCA_COLL_GPU_WIDE_TYPE,
    MCA_COLL_GPU_USER_OP,

    /* The component below serves. */
    MCA_COLL_GPU_ODD_REDUCTION,
    MCA_COLL_GPU_HOST_BUFFERS,
    MCA_COLL_GPU_COLD,
    MCA_COLL_GPU_INTERCOMMUNICATOR,
    MCA_COLL_GPU_IN_RANK_ORDER,
    MCA_COLL_GPU_FULL_NODE,
    MCA_COLL_GPU_NO_SHARED_MEMORY,

    /* Nothing can. */
    MCA_COLL_GPU_FAULT,
    MCA_COLL_GPU_MISFIT,
    MCA_COLL_GPU_REASONS,
} mca_coll_gpu_reason_t;

typedef struct {
    int rc;
    mca_coll_gpu_algorithm_t algorithm;
    mca_coll_gpu_reason_t reason;
} mca_coll_gpu_outcome_t;

typedef struct {
    mca_coll_gpu_collective_t collective;
    ompi_communicator_t *comm;
    mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES];
    bool in_place; /* the input is then a part of the output */
    ompi_op_t *op; /* NULL for a gather */
    bool astray;   /* its memory is unknown, or its context cannot be made current */
    mca_coll_gpu_outcome_t outcome;
} mca_coll_gpu_call_t;

void mca_coll_gpu_describe_allreduce(mca_coll_gpu_call_t *call, const void *send, void *receive,
                                     int count, ompi_datatype_t *type, ompi_op_t *op,
                                     ompi_communicator_t *comm);

void mca_coll_gpu_describe_allgatherv(mca_coll_gpu_call_t *call, const void *send, int send_count,
                                      ompi_datatype_t *send_type, void *receive, const int *counts,
                                      const int *displacements, ompi_datatype_t *type,
                                      ompi_communicator_t *comm);

/* The packed bytes of the result, which are the same on all ranks. */
static inline size_t mca_coll_gpu_call_bytes(const mca_coll_gpu_call_t *call)
{
    return call->buffers[MCA_COLL_GPU_OUTPUT].bytes;
}

/* The GPU that the call is on, or 0 if all its buffers are on the host. */
static inline mca_coll_gpu_context_t mca_coll_gpu_call_context(const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_context_t output = call->buffers[MCA_COLL_GPU_OUTPUT].memory.context;

    return 0 != output ? output : call->buffers[MCA_COLL_GPU_INPUT].memory.context;
}

static inline void mca_coll_gpu_tell_failure(const mca_coll_gpu_call_t *call, const char *cause)
{
    mca_coll_gpu_help("call failed", mca_coll_gpu_collective_names[call->collective],
                      ompi_comm_rank(call->comm), ompi_process_info.nodename, cause);
}

/* Polls a resumable step to its end. Progress costs more than a poll, so it gets every few. */
#define MCA_COLL_GPU_COMPLETE(step)                                                                \
    for (unsigned polls_ = 1; !(step); ++polls_) {                                                 \
        if (0 == polls_ % 8 || opal_progress_yield_when_idle) {                                    \
            opal_progress();                                                                       \
        }                                                                                          \
    }

#endif
