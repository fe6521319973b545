/*
 * Copies between a buffer, of any datatype and in any memory, and packed bytes on the host. Gaps
 * are neither read nor written, and short runs go in batches, not in a copy call each.
 */
#ifndef MCA_COLL_GPU_TRANSFER_H
#define MCA_COLL_GPU_TRANSFER_H

#include "device/buffer.h"

typedef enum {
    MCA_COLL_GPU_PACK_OUT, /* from the buffer */
    MCA_COLL_GPU_UNPACK_IN,
} mca_coll_gpu_direction_t;

/* Copies the cursor's next bytes. On a GPU the copy is done when mca_coll_gpu_is_idle says so, and
 * that must have been so before the first transfer too, or this may block without progress. */
int mca_coll_gpu_transfer(mca_coll_gpu_cursor_t *cursor, char *packed, size_t bytes,
                          mca_coll_gpu_direction_t direction);

void mca_coll_gpu_transfer_close(void);

#endif
