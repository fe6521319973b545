/*
 * Decides from which call on a series of neighbourhood collectives goes through its channel. There
 * all ranks wait for each other, and so they do when they ask whether any has seen device memory. A
 * halo exchange on host buffers must do neither.
 *
 * So the ranks agree without waiting, in one word of shared memory. It holds the number of the last
 * call that goes below. A rank that is about to pass that number raises it, and one that has seen
 * device memory freezes it. That can be done only if all ranks have the word, as they do on one
 * node.
 */
#ifndef MCA_COLL_GPU_DISPATCH_HALO_H
#define MCA_COLL_GPU_DISPATCH_HALO_H

#include "base/compat.h"
#include "node/segment.h"

/* It starts as zero. */
typedef struct {
    uint64_t calls;       /* that have been counted */
    uint64_t below_until; /* calls up to this one are known to go below */
    mca_coll_gpu_segment_t segment;
    char *path;
} mca_coll_gpu_halo_t;

/* Whether the next call takes the channel. `series` tells a communicator's series apart. */
bool mca_coll_gpu_halo_takes_channel(mca_coll_gpu_halo_t *halo, ompi_communicator_t *comm,
                                     int series);

/* Counts a call that does not. */
void mca_coll_gpu_halo_count(mca_coll_gpu_halo_t *halo, ompi_communicator_t *comm,
                             bool uses_device);

void mca_coll_gpu_halo_close(mca_coll_gpu_halo_t *halo);

#endif
