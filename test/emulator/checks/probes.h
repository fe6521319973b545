/*
 * The self-test's kernels. Each function launches one and returns without waiting for it.
 */
#ifndef EMU_PROBES_H
#define EMU_PROBES_H

#include <hip/hip_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Copies words, a thread for each, on the null stream. */
hipError_t launch_copy(uint32_t *to, const uint32_t *from, uint32_t words);
/* Each block appends its index to a log, whose first word is its length. */
hipError_t launch_roll_call(uint32_t *log, uint32_t blocks);
/* Waits until the flag is not 0. */
hipError_t launch_wait(uint32_t *flag, hipStream_t stream);
/* Only one of two threads reaches a barrier. */
hipError_t launch_split_barrier(void);

#ifdef __cplusplus
}
#endif

#endif
