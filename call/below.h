/*
 * The components below ours. They get each call once, with the caller's own types and counts, and
 * never see a device address.
 */
#ifndef MCA_COLL_GPU_BELOW_H
#define MCA_COLL_GPU_BELOW_H

#include "call/call.h"

typedef struct {
    bool busy; /* in a blocking call, so one that reaches us now comes from them */
    mca_coll_base_comm_coll_t table; /* the communicator keeps its modules alive */
} mca_coll_gpu_below_t;

/* For host buffers. A blocking call has no request. */
int mca_coll_gpu_hand_down(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args,
                           ompi_request_t **request);

/* A blocking call, in any memory. The result is in its outcome. */
void mca_coll_gpu_below_serve(mca_coll_gpu_below_t *below, mca_coll_gpu_call_t *call);

/*
 * Whether a nonblocking call can be put off. Those of other components match by the order in which
 * they start, so the call must take its place in that order at once. In libnbc the place is one
 * tag, and a persistent call takes it, matches a nonblocking one, and can be started later.
 */
bool mca_coll_gpu_below_can_defer(const mca_coll_gpu_below_t *below);

/* Starts a persistent request of theirs. With `once`, it will not be started again. */
int mca_coll_gpu_below_start(ompi_request_t **request, bool once);

/* Frees a request of theirs that is not under way. */
void mca_coll_gpu_below_free(ompi_request_t **request);

#endif
