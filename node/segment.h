/*
 * Shared memory, zeroed at first. Its files lie in a directory that only the job's user can enter,
 * and that goes when this process does.
 */
#ifndef MCA_COLL_GPU_SEGMENT_H
#define MCA_COLL_GPU_SEGMENT_H

#include "base/compat.h"
#include "opal/mca/shmem/shmem_types.h"

/* What another process needs to attach: Open MPI's descriptor, cut off after a short name. */
typedef struct {
    char bytes[offsetof(opal_shmem_ds_t, seg_name) + 96];
} mca_coll_gpu_segment_id_t;

typedef struct {
    opal_shmem_ds_t *descriptor;
    void *base; /* page-aligned; NULL until attached */
} mca_coll_gpu_segment_t;

/* After a failure of these, mca_coll_gpu_cause() says why. */
int mca_coll_gpu_segment_create(mca_coll_gpu_segment_t *segment, size_t bytes,
                                mca_coll_gpu_segment_id_t *segment_id);
int mca_coll_gpu_segment_attach(mca_coll_gpu_segment_t *segment,
                                const mca_coll_gpu_segment_id_t *segment_id);

/* The creator removes the name once nobody else will attach. */
void mca_coll_gpu_segment_unlink(mca_coll_gpu_segment_t *segment);
void mca_coll_gpu_segment_detach(mca_coll_gpu_segment_t *segment);

void mca_coll_gpu_segments_close(void);

#endif
