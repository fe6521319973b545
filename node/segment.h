/*
 * Shared memory, zeroed at first. It is a file without a name, so it takes no room in /dev/shm, and
 * goes with the last process that maps it, however that ends. Others get it through node/postbox.h.
 */
#ifndef MCA_COLL_GPU_NODE_SEGMENT_H
#define MCA_COLL_GPU_NODE_SEGMENT_H

#include <stddef.h>

typedef struct {
    void *base; /* NULL until attached */
    size_t bytes;
} mca_coll_gpu_segment_t;

/* After a failure of these, mca_coll_gpu_cause() says why. Creating attaches too, and gives a
 * descriptor. Attaching takes one, or -1 if none has come, and leaves it open. */
int mca_coll_gpu_segment_create(mca_coll_gpu_segment_t *segment, size_t bytes, int *file);
int mca_coll_gpu_segment_attach(mca_coll_gpu_segment_t *segment, size_t bytes, int file);

void mca_coll_gpu_segment_detach(mca_coll_gpu_segment_t *segment);

#endif
