/* Step 3 of a stage on a node: puts a plan's kernel on a stream. It waits for no rank and no GPU.
 */
#ifndef MCA_COLL_GPU_INTRANODE_ENQUEUE_H
#define MCA_COLL_GPU_INTRANODE_ENQUEUE_H

#include "device/launcher.h"
#include "intranode/plan.h"

/* One run of a plan, from its enqueueing to its completion. */
typedef struct {
    const mca_coll_gpu_plan_t *plan;
    mca_coll_gpu_stream_t stream;
    mca_coll_gpu_running_t kernel;
    uint64_t peers_progress; /* just before the launch, if the kernel can stop and be resumed */
    int rc;
} mca_coll_gpu_enqueued_t;

/* Under a claim of the pool, which must last until the run has been completed. A failure is left
 * for the completion to find. */
void mca_coll_gpu_enqueue(const mca_coll_gpu_plan_t *plan, mca_coll_gpu_stream_t stream,
                          mca_coll_gpu_enqueued_t *enqueued);

/* Launches a kernel that has stopped again, from where it stopped. */
void mca_coll_gpu_enqueue_rest(mca_coll_gpu_enqueued_t *enqueued);

#endif
