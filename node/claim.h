/*
 * The right to use the pool. A call gets it on all its ranks of a node or on none, once they have
 * met. So a pool is claimed and unused only while one of a request's ranks is outside MPI.
 *
 * Calls that lose a vote for it queue in an order that is the same in all processes. The first of
 * them is then first on all its ranks, and cannot lose to a later one. If it keeps losing, to a
 * call that has a pool already, it goes to the back, and so holds up no call that does not need
 * that pool.
 */
#ifndef MCA_COLL_GPU_CLAIM_H
#define MCA_COLL_GPU_CLAIM_H

#include "node/node.h"

typedef struct mca_coll_gpu_claim_t {
    struct mca_coll_gpu_claim_t *next;
    uint64_t since, identity; /* its place in the queue */
    uint64_t lost_votes;      /* it is in the queue from the first */
    bool taken;
    int at;
} mca_coll_gpu_claim_t;

/* Resumable. With `exclusive`, nothing else can want the pool on any rank, and there is no vote. */
bool mca_coll_gpu_claim(mca_coll_gpu_claim_t *claim, mca_coll_gpu_node_t *node, bool exclusive);
void mca_coll_gpu_release_claim(void);

#endif
