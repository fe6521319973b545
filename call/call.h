/* One rank's view of one MPI call: its arguments, where its buffers lie, and what became of it. */
#ifndef MCA_COLL_GPU_CALL_CALL_H
#define MCA_COLL_GPU_CALL_CALL_H

#include "base/fault_tolerance.h"
#include "base/messages.h"
#include "call/collective.h"
#include "call/outcome.h"
#include "device/marks.h"
#include "device/streams.h"

/* The program's stream, for a call on a communicator that is bound to one. */
typedef struct {
    bool bound;
    bool captured; /* into a graph, so it cannot be waited for */
    bool enqueues; /* the call is to put its kernel there and return, or else to do nothing */
    mca_coll_gpu_stream_t on; /* its context is 0 if the process uses no GPU */
} mca_coll_gpu_call_stream_t;

typedef struct {
    mca_coll_gpu_args_t args;
    mca_coll_gpu_buffer_t buffers[MCA_COLL_GPU_SIDES]; /* in place, one is a part of the other */
    bool gpu_failed; /* the runtime cannot say where a buffer lies, or earlier GPU work failed */
    bool exclusive;  /* no other thread or request of this process can run during the call */
    bool marked;
    bool may_cool; /* later calls like it could go below unasked (internode/cooling.h) */
    mca_coll_gpu_call_stream_t stream;
    int schedule_tag; /* the first that its communicator has for long calls across nodes */

    /* Why this rank cannot make the call, or NULL. The other ranks then fail with it. */
    const char *refusal;

    /* For a request with derived datatypes, or NULL. Only a thread in MPI may look into those. */
    const struct mca_coll_gpu_block_table_t *table;

    /* A rank that has no data in the call still takes part on this GPU, if it is not 0. */
    mca_coll_gpu_context_t idle_context;

    mca_coll_gpu_mark_t marks[MCA_COLL_GPU_SIDES]; /* see call/ordering.h */
    mca_coll_gpu_outcome_t outcome;
    struct mca_coll_gpu_observation_t *observation; /* or NULL; see call/observation.h */
} mca_coll_gpu_call_t;

void mca_coll_gpu_describe(mca_coll_gpu_call_t *call, const mca_coll_gpu_args_t *args);

/* For each start of a persistent request. The program may have freed a buffer since the last, and
 * allocated another at the same address. */
void mca_coll_gpu_locate_again(mca_coll_gpu_call_t *call);

/* A quick test that spares host calls the describing. False means only that it is not sure. */
bool mca_coll_gpu_surely_on_host(const mca_coll_gpu_args_t *args);

/* The size that users are told. Where no rank knows that of the whole call, it is the larger of
 * this rank's buffers. */
size_t mca_coll_gpu_reported_bytes(const mca_coll_gpu_args_t *args);

/* For a reduction in parts: the bytes of the vector that a rank gets. */
mca_coll_gpu_range_t mca_coll_gpu_part_for(const mca_coll_gpu_call_t *call, int rank);

/* Whether the call's pattern is a reduction, which has an operation and one element type. */
static inline bool mca_coll_gpu_is_reduction(const mca_coll_gpu_args_t *args)
{
    return mca_coll_gpu_reduces(args->collective->pattern);
}

/* Whether the result depends on applying the operation in the order of the ranks. */
static inline bool mca_coll_gpu_needs_rank_order(const mca_coll_gpu_args_t *args)
{
    return mca_coll_gpu_is_reduction(args) && !ompi_op_is_commute(args->op);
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

/* The GPU on which this rank takes part, or 0. */
static inline mca_coll_gpu_context_t mca_coll_gpu_work_context(const mca_coll_gpu_call_t *call)
{
    return 0 != call->idle_context ? call->idle_context : mca_coll_gpu_call_context(call);
}

static inline bool mca_coll_gpu_has_bad_buffer(const mca_coll_gpu_call_t *call)
{
    return call->buffers[MCA_COLL_GPU_INPUT].bad || call->buffers[MCA_COLL_GPU_OUTPUT].bad;
}

/* Whether any of its data is in device memory, so that no component below may see its buffers. */
static inline bool mca_coll_gpu_uses_device(const mca_coll_gpu_call_t *call)
{
    return 0 != mca_coll_gpu_call_context(call) || mca_coll_gpu_has_bad_buffer(call);
}

/* Tells the user which buffer is bad, and returns the MPI error. */
int mca_coll_gpu_report_bad_buffer(const mca_coll_gpu_call_t *call);

/* A program that handles dead ranks itself needs no message about them. */
static inline void mca_coll_gpu_show_failure(const mca_coll_gpu_call_t *call, const char *cause)
{
    if (OMPI_SUCCESS == mca_coll_gpu_comm_error(call->args.comm)) {
        mca_coll_gpu_help("call failed", mca_coll_gpu_name_of(&call->args),
                          ompi_comm_rank(call->args.comm), ompi_process_info.nodename, cause);
    }
}

#endif
