#include "fallback/pinned_block.h"

#include "base/compat.h"
#include "device/backoff.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool taken; /* guards the rest */
static char *block;
static bool was_pinned;
static mca_coll_gpu_backoff_t backoff;

char *mca_coll_gpu_pinned_block_acquire(void)
{
    if (atomic_exchange(&taken, true)) {
        return NULL;
    }
    if (NULL == block
        && NULL
               == (block = aligned_alloc(sysconf(_SC_PAGESIZE), MCA_COLL_GPU_PINNED_BLOCK_BYTES))) {
        mca_coll_gpu_pinned_block_release();
        return NULL;
    }
    return block;
}

void mca_coll_gpu_pinned_block_release(void)
{
    atomic_store(&taken, false);
}

void mca_coll_gpu_pinned_block_pin(mca_coll_gpu_context_t context)
{
    if (0 != backoff.failures && backoff.calls-- > 0) {
        return;
    }
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(context);
    char *on_device;

    if (!guard.failed) {
        const int rc = mca_coll_gpu_pin(block, MCA_COLL_GPU_PINNED_BLOCK_BYTES, &on_device);

        was_pinned = true; /* a failure may have come after the memory was registered */
        mca_coll_gpu_backoff_reset(&backoff, OMPI_SUCCESS == rc);
    }
    mca_coll_gpu_pop_context(guard);
}

void mca_coll_gpu_pinned_block_close(void)
{
    if (was_pinned) {
        mca_coll_gpu_unpin(block);
    }
    free(block);
    block = NULL;
    was_pinned = false;
}
