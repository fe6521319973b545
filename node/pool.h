/*
 * A process has a pool for each GPU that it uses, which all its communicators share: staging memory
 * and a launcher. The pools have the link area in the process's shared memory in common.
 *
 * A call holds the pools from before it posts until it returns, which keeps each in its context. It
 * may use one only under a claim (node/claim.h).
 */
#ifndef MCA_COLL_GPU_POOL_H
#define MCA_COLL_GPU_POOL_H

#include "base/messages.h"
#include "device/backoff.h"
#include "device/launcher.h"
#include "device/streams.h"
#include "node/peer.h"

enum {
    MCA_COLL_GPU_SLOT_BYTES = 32 << 20,
    MCA_COLL_GPU_TEST_BYTES = 4096,
};

/* Device memory. Only its addresses are taken on the host. */
typedef struct {
    char inbox[MCA_COLL_GPU_INBOX_BYTES];
    char tile_counter[MCA_COLL_GPU_ROW]; /* the count of a direct kernel's tiles */
    char flags[MCA_COLL_GPU_FLAG_BYTES];
    char slots[MCA_COLL_GPU_SLOT_BYTES];
    char test_input[MCA_COLL_GPU_TEST_BYTES], test_output[MCA_COLL_GPU_TEST_BYTES];
} mca_coll_gpu_staging_t;

typedef struct {
    mca_coll_gpu_context_t context; /* 0 while the pool is on no GPU */
    int index;
    mca_coll_gpu_backoff_t backoff; /* of setting it up in another context */
    bool put_off;                   /* it is on none because the GPU is busy, which is no fault */
    bool flags_dirty;               /* its flags could not be cleared */
    mca_coll_gpu_memory_t staging;
    mca_coll_gpu_memory_t program; /* for those too long for a kernel's arguments */
    mca_coll_gpu_launcher_t launcher;
    /* Why it is on no GPU, or why others cannot open its staging memory. */
    char cause[MCA_COLL_GPU_CAUSE_BYTES];
} mca_coll_gpu_pool_t;

/* Holds the pools. Unless `context` is 0, it is the current one, and *pool becomes the pool of its
 * GPU, which is set up if need be. Returns whether that is in the context and fit for use.  */
bool mca_coll_gpu_pool_hold(mca_coll_gpu_context_t context, mca_coll_gpu_pool_t **pool);
void mca_coll_gpu_pool_drop(void);

static inline mca_coll_gpu_pool_info_t *mca_coll_gpu_pool_info(const mca_coll_gpu_pool_t *pool)
{
    return &mca_coll_gpu_self->process->pools[pool->index];
}

/* The launcher's own stream, which does not wait for the default one. */
static inline mca_coll_gpu_stream_t mca_coll_gpu_pool_stream(const mca_coll_gpu_pool_t *pool)
{
    return (mca_coll_gpu_stream_t){pool->context, pool->launcher.own_stream};
}

/* The context of that pool if it is fit for use, or else of any that is; or 0. `pool` may be NULL.
 */
mca_coll_gpu_context_t mca_coll_gpu_pool_context(const mca_coll_gpu_pool_t *pool);

/* Clears the flags that a failed call has left. Done when the pool's stream is idle. */
int mca_coll_gpu_pool_clear_flags(const mca_coll_gpu_pool_t *pool);

/* Ends a use of a peer, and closes what the pools have mapped of one that is gone for good. */
void mca_coll_gpu_pool_release_peer(mca_coll_gpu_peer_t *peer);

/* Under a claim of the pools: closes the mappings that were already retired at the last call of
 * this. */
void mca_coll_gpu_pool_close_overdue(void);

void mca_coll_gpu_pool_close(void);

#endif
