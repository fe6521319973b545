/*
 * Named ranges on a profiler's timeline: NVTX on CUDA, and ROCTx on ROCm. No library is needed or
 * loaded unless a profiler has started the process.
 */
#ifndef MCA_COLL_GPU_DEVICE_ANNOTATIONS_H
#define MCA_COLL_GPU_DEVICE_ANNOTATIONS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool nested; /* it ends on the thread that began it, before any nested range that began earlier
                  */
    uint64_t id;
} mca_coll_gpu_annotation_t;

/* Whether a profiler asks for ranges. This reads only the environment. */
bool mca_coll_gpu_profiler_asks(void);

/* Loads the profiler's library on first use, and returns whether ranges can be made. The library
 * may start the GPU runtime, so call this only once the program has done so. */
bool mca_coll_gpu_annotations_ready(void);

mca_coll_gpu_annotation_t mca_coll_gpu_annotation_begin(const char *text, bool nested);
void mca_coll_gpu_annotation_end(mca_coll_gpu_annotation_t annotation);

#endif
