/*
 * The components below ours. They get each call once, with the caller's own types and counts, and
 * never see a device address.
 */
#ifndef MCA_COLL_GPU_FALLBACK_BELOW_H
#define MCA_COLL_GPU_FALLBACK_BELOW_H

#include "call/call.h"

typedef struct {
    bool opened;
    bool busy; /* one of them is in a blocking call, so a call that reaches us now comes from it */
    mca_coll_base_comm_coll_t table; /* as it would be without us */
} mca_coll_gpu_below_t;

/* Saves the communicator's entry points, before ours are installed. */
void mca_coll_gpu_below_open(mca_coll_gpu_below_t *below, ompi_communicator_t *comm);
void mca_coll_gpu_below_close(mca_coll_gpu_below_t *below);

/* In Open MPI 4.1, a rank with nothing to do in an Ialltoallv or Ialltoallw in place takes no tag,
 * though the others do. Every later request of the communicator would then hang. */
static inline int mca_coll_gpu_create_request_below(mca_coll_gpu_below_t *below,
                                                    const mca_coll_gpu_args_t *args,
                                                    ompi_request_t **request)
{
    const int32_t tag = args->comm->c_nbc_tag;
    const int rc = args->collective->call_below(&below->table, args, request);

    if (OMPI_MAJOR_VERSION < 5 && OMPI_SUCCESS == rc && tag == args->comm->c_nbc_tag
        && (&ompi_request_empty == *request || OMPI_REQUEST_NOOP == (*request)->req_type)) {
        ompi_coll_base_nbc_reserve_tags(args->comm, 1);
    }
    return rc;
}

/* Passes on a call with host buffers. A blocking call has no request. */
static inline int mca_coll_gpu_call_below(mca_coll_gpu_below_t *below,
                                          const mca_coll_gpu_args_t *args, ompi_request_t **request)
{
    if (NULL != request) {
        return mca_coll_gpu_create_request_below(below, args, request);
    }
    if (args->collective->is_local) {
        return args->collective->call_below(&below->table, args, NULL);
    }
    below->busy = true;
    const int rc = args->collective->call_below(&below->table, args, NULL);
    below->busy = false;
    return rc;
}

/* Passes on a blocking call that has reached us while they are busy. */
int mca_coll_gpu_call_below_nested(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args);

/* Serves a blocking call in any memory, through host copies. The result is in its outcome. */
void mca_coll_gpu_below_serve(mca_coll_gpu_below_t *below, mca_coll_gpu_call_t *call);

#endif
