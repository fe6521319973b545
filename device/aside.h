/* Runtime calls that are made on a thread of their own, in the caller's context. */
#ifndef MCA_COLL_GPU_DEVICE_ASIDE_H
#define MCA_COLL_GPU_DEVICE_ASIDE_H

#include "device/device.h"

typedef int (*mca_coll_gpu_runtime_call_t)(void *argument);

/*
 * Makes a call that may well fail, and returns its result. From ROCm 7.0 a thread's last error
 * stays until the program reads it, but an error of ours would replace it. So if there is one, the
 * call is made on another thread.
 */
int mca_coll_gpu_call_keeping_error(mca_coll_gpu_runtime_call_t call, void *argument);

/* Starts a call that may wait for the GPU, and returns whether it has ended within that many
 * microseconds. If not, it goes on by itself. */
bool mca_coll_gpu_call_with_timeout(mca_coll_gpu_runtime_call_t call, void *argument,
                                    double timeout);

#endif
