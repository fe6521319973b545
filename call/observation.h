/*
 * Times a call, and shows it to a profiler. A call that nobody observes has no observation, and
 * pays one branch at each of these points.
 *
 * A range cannot be renamed, and the algorithm is chosen only after the ranks have met. So a call
 * has a range with its name and size, and within that one which also names the algorithm.
 */
#ifndef MCA_COLL_GPU_CALL_OBSERVATION_H
#define MCA_COLL_GPU_CALL_OBSERVATION_H

#include "call/call.h"
#include "device/annotations.h"

typedef struct mca_coll_gpu_observation_t {
    bool timed, annotated, ended;
    double began, microseconds; /* if it is timed */

    /* If it is annotated. */
    char text[96];
    int length;                         /* of the part of the text that both ranges have */
    mca_coll_gpu_algorithm_t algorithm; /* of the inner range, or AUTO while there is none */
    mca_coll_gpu_annotation_t outer, inner;
} mca_coll_gpu_observation_t;

/* Gives a described call an observation, which the caller keeps until the call has been counted.
 * Only a call that involves this rank's GPU is annotated. */
void mca_coll_gpu_observe(mca_coll_gpu_call_t *call, mca_coll_gpu_observation_t *observation,
                          bool timed, bool annotated);

void mca_coll_gpu_annotate_algorithm(mca_coll_gpu_observation_t *observation,
                                     mca_coll_gpu_algorithm_t algorithm);

/* Says which algorithm serves the call from now on. */
static inline void mca_coll_gpu_observe_algorithm(const mca_coll_gpu_call_t *call,
                                                  mca_coll_gpu_algorithm_t algorithm)
{
    if (OPAL_UNLIKELY(NULL != call->observation)) {
        mca_coll_gpu_annotate_algorithm(call->observation, algorithm);
    }
}

/* Stops the clock and ends the ranges of an observed call, unless that has been done. */
void mca_coll_gpu_end_observation(const mca_coll_gpu_call_t *call);

#endif
