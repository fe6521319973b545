#include "call/observation.h"

#include <stdio.h>

void mca_coll_gpu_observe(mca_coll_gpu_call_t *call, mca_coll_gpu_observation_t *observation,
                          bool timed, bool annotated)
{
    call->observation = observation;
    observation->timed = timed;
    observation->ended = false;
    observation->annotated =
        annotated && mca_coll_gpu_uses_device(call) && mca_coll_gpu_annotations_ready();
    if (observation->annotated) {
        const int length =
            snprintf(observation->text, sizeof(observation->text), "%s, %zu bytes",
                     mca_coll_gpu_name_of(&call->args), mca_coll_gpu_reported_bytes(&call->args));

        observation->length = MIN(length, (int) sizeof(observation->text) - 1);
        observation->algorithm = MCA_COLL_GPU_AUTO;
        observation->outer =
            mca_coll_gpu_annotation_begin(observation->text, mca_coll_gpu_blocks(call));
    }
    observation->began = timed ? microseconds() : 0;
}

static void end_inner_range(const mca_coll_gpu_observation_t *observation)
{
    if (MCA_COLL_GPU_AUTO != observation->algorithm) {
        mca_coll_gpu_annotation_end(observation->inner);
    }
}

void mca_coll_gpu_annotate_algorithm(mca_coll_gpu_observation_t *observation,
                                     mca_coll_gpu_algorithm_t algorithm)
{
    if (observation->annotated && algorithm != observation->algorithm) {
        end_inner_range(observation);
        snprintf(observation->text + observation->length,
                 sizeof(observation->text) - observation->length, ": %s",
                 mca_coll_gpu_algorithm_names[algorithm]);
        observation->algorithm = algorithm;
        observation->inner =
            mca_coll_gpu_annotation_begin(observation->text, observation->outer.nested);
    }
}

void mca_coll_gpu_end_observation(const mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_observation_t *observation = call->observation;

    if (observation->ended) {
        return;
    }
    observation->ended = true;
    observation->microseconds = observation->timed ? microseconds() - observation->began : 0;
    if (observation->annotated) {
        /* A call across nodes may have had no stage on the node that named an algorithm. */
        if (OMPI_SUCCESS == call->outcome.rc) {
            mca_coll_gpu_annotate_algorithm(observation, call->outcome.algorithm);
        }
        end_inner_range(observation);
        mca_coll_gpu_annotation_end(observation->outer);
    }
}
