/*
 * The processes of this node that share a channel with us, ourselves included, and what we have
 * mapped of theirs. Mappings belong to the pool's context, and change only under a claim of the
 * pool.
 */
#ifndef MCA_COLL_GPU_PEER_H
#define MCA_COLL_GPU_PEER_H

#include "node/board.h"
#include "node/postbox.h"
#include "node/process.h"

typedef struct mca_coll_gpu_peer_t {
    struct mca_coll_gpu_peer_t *next;
    mca_coll_gpu_address_t address;
    int users; /* channels */
    mca_coll_gpu_segment_t segment;
    mca_coll_gpu_process_t *process;

    uint32_t generation; /* of the peer's pool, to which the next three belong */
    int staging_rc;
    char *staging;
    mca_coll_gpu_link_t link;

    char *area; /* its host link area, as our kernels address it; NULL until it is pinned */

    unsigned retirements; /* that we have acted on */
    struct {
        uint32_t serial;
        char *base;
    } imports[MCA_COLL_GPU_EXPORTS];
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

/* In the pool's context. Unless that is `alive`, a reset has closed the mappings. */
void mca_coll_gpu_peer_free(mca_coll_gpu_peer_t *peer, bool alive);

/* Opens the staging memory of that generation of the peer's pool, and learns our link to it. */
int mca_coll_gpu_peer_connect(mca_coll_gpu_peer_t *peer, uint32_t generation);

int mca_coll_gpu_peer_pin_area(mca_coll_gpu_peer_t *peer);

/* Makes sure that an export is mapped. */
int mca_coll_gpu_peer_map(mca_coll_gpu_peer_t *peer, const mca_coll_gpu_export_ref_t *ref);

static inline char *mca_coll_gpu_peer_address(const mca_coll_gpu_peer_t *peer,
                                              const mca_coll_gpu_export_ref_t *ref)
{
    return 0 == ref->serial ? NULL
                            : (char *) ((uintptr_t) peer->imports[ref->slot].base + ref->offset);
}

void mca_coll_gpu_peer_unmap(mca_coll_gpu_peer_t *peer, int slot);

/* Closes the mappings that the peer has retired. */
void mca_coll_gpu_peer_close_retired(mca_coll_gpu_peer_t *peer);

/* Forgets every mapping, as the pool leaves its context. Unless `alive`, a reset closed them. */
void mca_coll_gpu_peers_disconnect(bool alive);

#endif
