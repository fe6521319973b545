/*
 * A lock on the pools of all of a call's ranks on a node. The call gets all of them or none, and
 * tries only after its ranks have met. So a pool is locked without being used only while one of a
 * request's ranks is outside MPI.
 *
 * Each rank tries its own lock, and they vote. Two calls could each win on some ranks for ever, so
 * calls that lose wait in a queue whose order is the same in all processes. The first of the queue
 * is then first on all its ranks. If it still keeps losing, because a long call holds one of its
 * pools, it moves to the back, so that it does not hold up calls that do not need that pool.
 */
#ifndef MCA_COLL_GPU_CLAIM_H
#define MCA_COLL_GPU_CLAIM_H

#include "node/node.h"

typedef struct mca_coll_gpu_claim_t {
    struct mca_coll_gpu_claim_t *next;
    uint64_t since, identity; /* its place in the queue */
    uint64_t lost_votes;      /* it is in the queue once this is not 0 */
    bool taken;
    int at;
} mca_coll_gpu_claim_t;

/* Resumable. If the call is `exclusive`, no other call can want the pool on any rank, and there is
 * no vote. If the board has an error afterwards, the claim has failed. */
bool mca_coll_gpu_claim(mca_coll_gpu_claim_t *claim, mca_coll_gpu_node_t *node, bool exclusive);
void mca_coll_gpu_release_claim(void);

/* Claims this process's pools alone, if no call has them or wants them. */
bool mca_coll_gpu_try_claim(void);

#endif
