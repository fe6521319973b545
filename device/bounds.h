/*
 * A buffer is taken to lie in the memory of its first byte. This checks that the rest of it does
 * too, since a kernel or a copy would otherwise touch memory that is not the program's.
 */
#ifndef MCA_COLL_GPU_DEVICE_BOUNDS_H
#define MCA_COLL_GPU_DEVICE_BOUNDS_H

#include "device/buffer.h"

/* For a buffer that has been located: sets `bad` if any of its data lies beyond the allocations of
 * its GPU, or if a buffer that begins on the host has data on a GPU. Virtual memory becomes the run
 * of all pieces that the buffer lies in. */
void mca_coll_gpu_check_bounds(mca_coll_gpu_buffer_t *buffer);

#endif
