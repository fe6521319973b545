/* What became of a call: which algorithm served it, and why not the best one. */
#ifndef MCA_COLL_GPU_CALL_OUTCOME_H
#define MCA_COLL_GPU_CALL_OUTCOME_H

#include "base/algorithm_names.h"

/* Why a call falls back. Where the ranks have different reasons, the last in this list holds. */
typedef enum {
    MCA_COLL_GPU_NO_REASON,

    /* The data is staged, by kernels or through the host. */
    MCA_COLL_GPU_STAGED_BY_CHOICE,
    MCA_COLL_GPU_FIRST_USE,
    MCA_COLL_GPU_NO_ROOM,
    MCA_COLL_GPU_CACHE_FULL,
    MCA_COLL_GPU_MANY_ALLOCATIONS,
    MCA_COLL_GPU_NOT_MAPPED,
    MCA_COLL_GPU_NOT_EXPORTABLE,
    MCA_COLL_GPU_INCOHERENT,
    MCA_COLL_GPU_RELAYED,

    /* A call on a bound communicator waits for its stream. */
    MCA_COLL_GPU_SPANS_NODES,
    MCA_COLL_GPU_TAKING_TURNS,
    MCA_COLL_GPU_NO_WORKSPACE,

    /* The host algorithm serves. */
    MCA_COLL_GPU_NO_ROUTE,
    MCA_COLL_GPU_FAILED_TEST,
    MCA_COLL_GPU_BUSY,
    MCA_COLL_GPU_OTHER_GPU,
    MCA_COLL_GPU_NO_POOL,
    MCA_COLL_GPU_MIXED_MEMORY,
    MCA_COLL_GPU_MANY_BLOCKS,
    MCA_COLL_GPU_GAPS,
    MCA_COLL_GPU_WIDE_TYPE,
    MCA_COLL_GPU_USER_OP,
    MCA_COLL_GPU_NET_STAGING_HELD,
    MCA_COLL_GPU_HOST_PROBE,

    /* The component below serves. */
    MCA_COLL_GPU_UNSLICEABLE_TYPE,
    MCA_COLL_GPU_HOST_BUFFERS,
    MCA_COLL_GPU_COLD,
    MCA_COLL_GPU_COOLED,
    MCA_COLL_GPU_ONE_WORD,
    MCA_COLL_GPU_INTERCOMMUNICATOR,
    MCA_COLL_GPU_IN_RANK_ORDER,
    MCA_COLL_GPU_ACROSS_NODES,
    MCA_COLL_GPU_FULL_NODE,
    MCA_COLL_GPU_MANY_NODES,
    MCA_COLL_GPU_NO_SHARED_MEMORY,

    /* The call fails. */
    MCA_COLL_GPU_FAULT,
    MCA_COLL_GPU_BAD_BUFFER,
    MCA_COLL_GPU_COUNTS_DIFFER,
    MCA_COLL_GPU_MISMATCH,
    MCA_COLL_GPU_REASONS,
} mca_coll_gpu_reason_t;

/* How a call's data has moved between nodes. */
typedef enum {
    MCA_COLL_GPU_NO_SCHEDULE,
    MCA_COLL_GPU_SCHEDULE_DOUBLING,
    MCA_COLL_GPU_SCHEDULE_HALVING,
    MCA_COLL_GPU_SCHEDULE_BINOMIAL,
    MCA_COLL_GPU_SCHEDULE_HYPERCUBE,
    MCA_COLL_GPU_SCHEDULE_RING,
    MCA_COLL_GPU_SCHEDULE_TREES,
    MCA_COLL_GPU_SCHEDULE_LINEAR,
    MCA_COLL_GPU_SCHEDULE_PAIRWISE,
    MCA_COLL_GPU_SCHEDULES,
} mca_coll_gpu_schedule_kind_t;

/* What has reduced it there. */
typedef enum {
    MCA_COLL_GPU_NO_REDUCER,
    MCA_COLL_GPU_BY_CPU,
    MCA_COLL_GPU_BY_GPU,
    MCA_COLL_GPU_REDUCERS,
} mca_coll_gpu_reducer_t;

typedef struct {
    int rc;
    mca_coll_gpu_algorithm_t algorithm;
    mca_coll_gpu_reason_t reason;
    mca_coll_gpu_schedule_kind_t schedule;
    mca_coll_gpu_reducer_t reducer;
} mca_coll_gpu_outcome_t;

#endif
