/* A program's own kernels, which run beside the collectives. */
#ifndef TEST_MPI_KERNELS_H
#define TEST_MPI_KERNELS_H

#include "device/vendor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Stays on the GPU until the host sets flags[0], in pinned memory. It sets flags[1] as it begins.
 * At its end it writes `value` to `count` ints, of which there may be none. */
void launch_waiting_fill(hipStream_t stream, int *flags, int *data, int count, int value);

#ifdef __cplusplus
}
#endif

#endif
