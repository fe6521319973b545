/* The tally of calls that coll_gpu_report prints, and the points at which a call is observed. */
#ifndef MCA_COLL_GPU_DISPATCH_REPORT_H
#define MCA_COLL_GPU_DISPATCH_REPORT_H

#include "call/observation.h"
#include "dispatch/byte_arithmetic.h"
#include "dispatch/totals.h"
#include "fallback/below.h"

/* Whether a profiler asks for ranges. */
extern bool mca_coll_gpu_annotating;

/* For a described call, or each start of a request. It is observed if anyone wants to know. */
static inline void mca_coll_gpu_report_begin(mca_coll_gpu_call_t *call,
                                             mca_coll_gpu_observation_t *observation)
{
    const bool counting = mca_coll_gpu_is_counting();

    call->observation = NULL;
    if (OPAL_UNLIKELY(counting | mca_coll_gpu_annotating)) {
        mca_coll_gpu_observe(call, observation, counting, mca_coll_gpu_annotating);
    }
}

void mca_coll_gpu_report_observed(const mca_coll_gpu_call_t *call, bool enqueued);

/* For such a call once it has ended, or has been `enqueued` on its stream. If all went well, it is
 * counted by its outcome. */
static inline void mca_coll_gpu_report_end(const mca_coll_gpu_call_t *call, bool enqueued)
{
    if (OPAL_UNLIKELY(NULL != call->observation)) {
        mca_coll_gpu_report_observed(call, enqueued);
    }
    mca_coll_gpu_warn_of_byte_arithmetic(call);
}

int mca_coll_gpu_count_host_call(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args,
                                 ompi_request_t **request);

/* Passes a call with host buffers to the component below, and counts it if anyone wants to know. */
static inline int mca_coll_gpu_pass_host_call(mca_coll_gpu_below_t *below,
                                              const mca_coll_gpu_args_t *args,
                                              ompi_request_t **request)
{
    return OPAL_UNLIKELY(mca_coll_gpu_is_counting())
               ? mca_coll_gpu_count_host_call(below, args, request)
               : mca_coll_gpu_call_below(below, args, request);
}

/* As the report words it. */
const char *mca_coll_gpu_reason_text(mca_coll_gpu_reason_t reason);

/* Lets a program read the calls of each algorithm through MPI_T. */
void mca_coll_gpu_report_register(const mca_base_component_t *component);

void mca_coll_gpu_report_print(void);

#endif
