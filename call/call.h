/* One rank's view of one MPI call: its arguments, where they live, and what became of it. */
#ifndef MCA_COLL_GPU_CALL_H
#define MCA_COLL_GPU_CALL_H

#include "algorithms/task.h"
#include "base/messages.h"
#include "base/params.h"
#include "call/args.h"
#include "device/buffer.h"
#include "device/streams.h"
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
    MCA_COLL_GPU_ONE_WORD,
    MCA_COLL_GPU_INTERCOMMUNICATOR,
    MCA_COLL_GPU_IN_RANK_ORDER,
    MCA_COLL_GPU_FULL_NODE,
    MCA_COLL_GPU_NO_SHARED_MEMORY,

    /* Nothing can. */
    MCA_COLL_GPU_FAULT,
    MCA_COLL_GPU_MISMATCH,
    MCA_COLL_GPU_REASONS,
} mca_coll_gpu_reason_t;

typedef struct {
    int rc;
    mca_coll_gpu_algorithm_t algorithm;
    mca_coll_gpu_reason_t reason;
} mca_coll_gpu_outcome_t;

typedef struct {
    mca_coll_gpu_args_t args;
    mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES];
    size_t bytes;   /* of the whole result, packed */
    bool in_place;  /* one buffer is then a part of the other */
    bool astray;    /* its memory is unknown, or its GPU has failed */
    bool exclusive; /* no thread or request can want the pool or the GPU during the call */
    mca_coll_gpu_mark_t marks[MCA_COLL_GPU_SIDES]; /* see call/earlier.h */
    mca_coll_gpu_outcome_t outcome;
} mca_coll_gpu_call_t;

void mca_coll_gpu_describe(mca_coll_gpu_call_t *call, const mca_coll_gpu_args_t *args);

/* Between a request's starts the program may have freed a buffer, and got its address again. */
void mca_coll_gpu_locate_again(mca_coll_gpu_call_t *call);

/* Whether a call needs no describing, because it is surely on the host and goes into no report. */
bool mca_coll_gpu_is_plain(const mca_coll_gpu_args_t *args);

/* The part of the vector that a rank gets from a reduction other than an Allreduce. */
mca_coll_gpu_range_t mca_coll_gpu_wanted_by(const mca_coll_gpu_call_t *call, int rank);

static inline const char *mca_coll_gpu_call_name(const mca_coll_gpu_call_t *call)
{
    return mca_coll_gpu_name_of(call->args.collective, call->args.form);
}

static inline bool mca_coll_gpu_blocks(const mca_coll_gpu_call_t *call)
{
    return MCA_COLL_GPU_BLOCKING == call->args.form;
}

/* The GPU that the call is on, or 0 if all its buffers are on the host. */
static inline mca_coll_gpu_context_t mca_coll_gpu_call_context(const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_context_t output = call->buffers[MCA_COLL_GPU_OUTPUT].memory.context;

    return 0 != output ? output : call->buffers[MCA_COLL_GPU_INPUT].memory.context;
}

static inline void mca_coll_gpu_tell_failure(const mca_coll_gpu_call_t *call, const char *cause)
{
    mca_coll_gpu_help("call failed", mca_coll_gpu_call_name(call), ompi_comm_rank(call->args.comm),
                      ompi_process_info.nodename, cause);
}

/* Polls a resumable step to its end. Progress costs more than a poll, so it gets every few. */
#define MCA_COLL_GPU_WAIT_UNTIL(step)                                                              \
    for (unsigned polls_ = 1; !(step); ++polls_) {                                                 \
        if (0 == polls_ % 8 || opal_progress_yield_when_idle) {                                    \
            opal_progress();                                                                       \
        }                                                                                          \
    }

#endif
