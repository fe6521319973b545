/*
 * The probes' kernels, as addresses for hipLaunchKernel. Each takes one probe_args_t, and each
 * block ends by storing the epoch in its flag.
 */
#ifndef COLL_GPU_BENCH_KERNELS_H
#define COLL_GPU_BENCH_KERNELS_H

#include <stdint.h>

enum {
    PROBE_THREADS = 256
};

typedef struct {
    const uint32_t *input;
    uint32_t *staging, *output; /* all three aligned to 16 bytes */
    uint32_t *flags;            /* one a block, in pinned host memory */
    uint32_t words, epoch;
} probe_args_t;

#ifdef __cplusplus
extern "C" {
#endif

const void *probe_kernel_empty(void);   /* for one thread */
const void *probe_kernel_deliver(void); /* staging to output */
const void *probe_kernel_compute(void); /* `words` multiply-adds a thread, with no flag */
const void *probe_kernel_relay(void);   /* input to staging, then staging to output */
const void *
probe_kernel_rewrite(void); /* the output onto itself, at any alignment and with no flag */

#ifdef __cplusplus
}
#endif

#endif
