/*
 * The processes of this node that share a channel with us, ourselves included.
 */
#ifndef MCA_COLL_GPU_PEER_H
#define MCA_COLL_GPU_PEER_H

#include "base/numbers.h"
#include "node/postbox.h"
#include "node/view.h"

typedef struct mca_coll_gpu_peer_t {
    struct mca_coll_gpu_peer_t *next;
    mca_coll_gpu_address_t address;
    int users; /* channels */
    mca_coll_gpu_segment_t segment;
    mca_coll_gpu_process_t *process;

    uint64_t used_views;
    mca_coll_gpu_view_t views[MCA_COLL_GPU_MAX_POOLS]; /* by our pool */
} mca_coll_gpu_peer_t;

/* NULL until mca_coll_gpu_peers_open has succeeded. */
extern mca_coll_gpu_peer_t *mca_coll_gpu_self;

/* Creates our process's segment unless it is there, and gives its descriptor, which stays ours. */
int mca_coll_gpu_peers_open(mca_coll_gpu_address_t address, int *file);
void mca_coll_gpu_peers_close(void);

/* Begins a use of a peer, whose segment is `file` if we do not know it yet. NULL if we cannot
 * attach to that. */
mca_coll_gpu_peer_t *mca_coll_gpu_peer_acquire(mca_coll_gpu_address_t address, int file);

/* Ends a use, and returns whether the peer must now be freed. Those of our own job stay, since they
 * will be needed again, and live as long as we do. */
bool mca_coll_gpu_peer_release(mca_coll_gpu_peer_t *peer);

/* `alive` is the set of our pools whose mappings no device reset has closed. */
void mca_coll_gpu_peer_free(mca_coll_gpu_peer_t *peer, uint64_t alive);

/* Closes every mapping, as our pools leave their contexts. */
void mca_coll_gpu_peers_disconnect(uint64_t alive);

/* Closes the mappings that the peer has retired, each in its own context. */
static inline void mca_coll_gpu_peer_close_retired(mca_coll_gpu_peer_t *peer)
{
    for (uint64_t views = peer->used_views; 0 != views; views &= views - 1) {
        if (peer->views[lowest(views)].retirements != peer->process->retirements) {
            mca_coll_gpu_view_close_retired(&peer->views[lowest(views)]);
        }
    }
}

/* Calls mca_coll_gpu_view_close_overdue for all views of all peers. */
void mca_coll_gpu_peers_close_overdue(void);

/* The processes that we know to have a pool on that GPU, ourselves included. */
int mca_coll_gpu_peers_on(const mca_coll_gpu_gpu_id_t *gpu);

/* Begins the use of a view by the pool that has that index and context. */
mca_coll_gpu_view_t *mca_coll_gpu_view_open(mca_coll_gpu_peer_t *peer, int pool,
                                            mca_coll_gpu_context_t context);

#endif
