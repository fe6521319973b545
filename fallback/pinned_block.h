/* The process's one block of pinned memory for host copies. One call has it at a time. */
#ifndef MCA_COLL_GPU_FALLBACK_PINNED_BLOCK_H
#define MCA_COLL_GPU_FALLBACK_PINNED_BLOCK_H

#include "device/device.h"

enum {
    MCA_COLL_GPU_PINNED_BLOCK_BYTES = 8 << 20
};

/* NULL if another call has it, or if there is no memory. It may not be pinned yet. */
char *mca_coll_gpu_pinned_block_acquire(void);
void mca_coll_gpu_pinned_block_release(void);

/* Its holder calls this before each copy, since a device reset may have unpinned it. If it cannot
 * be pinned, copies are only slower. */
void mca_coll_gpu_pinned_block_pin(mca_coll_gpu_context_t context);

void mca_coll_gpu_pinned_block_close(void);

#endif
