/* The tally of calls that coll_gpu_report prints. */
#ifndef MCA_COLL_GPU_DISPATCH_REPORT_H
#define MCA_COLL_GPU_DISPATCH_REPORT_H

#include "call/call.h"

/* Counts a call that has ended well. It may have `waited` for the stream that it is bound to. */
void mca_coll_gpu_report_add(const mca_coll_gpu_args_t *args, mca_coll_gpu_outcome_t outcome,
                             bool waited);

/* The same for any described call, by its outcome. */
void mca_coll_gpu_report_count(const mca_coll_gpu_call_t *call);

/* The same for one that has been enqueued on its stream. */
void mca_coll_gpu_report_enqueued(const mca_coll_gpu_call_t *call);

/* The same for a call with host buffers that the component below has answered with `rc`, which it
 * returns. */
static inline int mca_coll_gpu_report_host_call(const mca_coll_gpu_args_t *args, int rc)
{
    if (mca_coll_gpu_params.report && OMPI_SUCCESS == rc) {
        mca_coll_gpu_report_add(args,
                                (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_BELOW,
                                                         .reason = MCA_COLL_GPU_HOST_BUFFERS},
                                false);
    }
    return rc;
}

/* As the report words it. */
const char *mca_coll_gpu_reason_text(mca_coll_gpu_reason_t reason);

/* Lets a program read the calls of each algorithm through MPI_T. */
void mca_coll_gpu_report_register(const mca_base_component_t *component);

void mca_coll_gpu_report_print(void);

#endif
