/* A communicator that is bound to a stream of its own, which the case can hold still. */
#ifndef TEST_MPI_BOUND_H
#define TEST_MPI_BOUND_H

#include "both.h"
#include "tools/streams.h"

typedef struct {
    MPI_Comm comm;
    hipStream_t stream;
    atomic_bool released;
} bound_t;

static inline void bound_open(bound_t *bound, MPI_Comm parent)
{
    own_gpu();
    GPU(hipStreamCreateWithFlags(&bound->stream, hipStreamNonBlocking));
    check(dup_on_stream(parent, bound->stream, &bound->comm), "the key is not shown");
}

static inline void bound_stand_still(hipStream_t stream, hipError_t status, void *bound)
{
    (void) stream, (void) status;
    check(await_flag(&((bound_t *) bound)->released, 10), "a call waited for its stream");
}

/* Later work does not begin before bound_drain. */
static inline void bound_hold(bound_t *bound)
{
    bound->released = false;
    GPU(hipStreamAddCallback(bound->stream, bound_stand_still, bound, 0));
}

static inline void bound_drain(bound_t *bound)
{
    bound->released = true;
    GPU(hipStreamSynchronize(bound->stream));
}

/* Makes the communicator's first call, which sets it up. */
static inline void bound_warm_up(bound_t *bound)
{
    allreduce_t call = {.comm = bound->comm, .count = 25};

    allreduce_open(&call);
    allreduce_prepare(&call);
    allreduce_call(&call);
    bound_drain(bound);
    allreduce_verify(&call);
    allreduce_close(&call);
}

static inline void bound_close(bound_t *bound)
{
    MPI_Comm_free(&bound->comm);
    GPU(hipStreamDestroy(bound->stream));
}

#endif
