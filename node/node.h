/* The ranks of a communicator that share a node: how they find each other, and what they share. */
#ifndef MCA_COLL_GPU_NODE_H
#define MCA_COLL_GPU_NODE_H

#include "base/messages.h"
#include "base/params.h"
#include "net/bootstrap.h"
#include "net/map.h"
#include "node/pool.h"

typedef enum {
    MCA_COLL_GPU_NODE_READY,
    MCA_COLL_GPU_NODE_TOO_FULL,
    MCA_COLL_GPU_NODE_ONE_OF_TOO_MANY,
    MCA_COLL_GPU_NODE_NO_MEMORY,
} mca_coll_gpu_node_state_t;

/* What a rank tells the others of its node. */
typedef struct {
    uint64_t host;
    mca_coll_gpu_address_t address;
    uint64_t keys[2]; /* under which it sends its files */
} mca_coll_gpu_contact_t;

typedef struct {
    int rc; /* of set-up; if it failed, the call fails */
    mca_coll_gpu_node_state_t state;
    mca_coll_gpu_board_t board;
    mca_coll_gpu_map_t map;
    uint64_t identity; /* of the board, among all of the node */
    const int *ranks;  /* of this node, in the communicator */
    mca_coll_gpu_peer_t *peers[MCA_COLL_GPU_MAX_RANKS];
    mca_coll_gpu_pool_t *pool; /* of the latest call that was on a GPU, or NULL */

    mca_coll_gpu_segment_t segment;
    mca_coll_gpu_bootstrap_t bootstrap;
    mca_coll_gpu_contact_t contacts[MCA_COLL_GPU_MAX_RANKS]; /* of this node's ranks */

    /* While it is being opened. */
    uint64_t *hosts; /* of all ranks, until the nodes are numbered */
    mca_coll_gpu_contact_t own_contact;
    mca_coll_gpu_summary_t summary;
    mca_coll_gpu_shared_params_t differing_params; /* on their way to rank 0 */
    int files[2]; /* that this rank hands out: its process's segment, and the board or -1 */
    int at, sent, own_rc;

    char cause[MCA_COLL_GPU_CAUSE_BYTES]; /* why this rank last voted that it had failed */
} mca_coll_gpu_node_t;

/* Resumable, on a zeroed node. All ranks of the communicator end in the same state. */
bool mca_coll_gpu_node_open(mca_coll_gpu_node_t *node, ompi_communicator_t *comm, int tag);
void mca_coll_gpu_node_close(mca_coll_gpu_node_t *node);

/* What the call's pool has mapped of a rank. */
static inline mca_coll_gpu_view_t *mca_coll_gpu_view_of(const mca_coll_gpu_node_t *node, int rank)
{
    return &node->peers[rank]->views[node->pool->index];
}

/* The index of the pool that a rank has posted. */
static inline int mca_coll_gpu_posted_pool(const mca_coll_gpu_node_t *node, int rank)
{
    return mca_coll_gpu_pool_index(mca_coll_gpu_post_of(&node->board, rank)->generation);
}

static inline const mca_coll_gpu_pool_info_t *
mca_coll_gpu_pool_info_of(const mca_coll_gpu_node_t *node, int rank)
{
    return &node->peers[rank]->process->pools[mca_coll_gpu_posted_pool(node, rank)];
}

/* Keeps the cause of a failure, which other work on this thread may overwrite. Returns rc. */
int mca_coll_gpu_node_save_cause(mca_coll_gpu_node_t *node, int rc);

/* Warns that the node falls back because of a set of ranks. The first of them gives its cause. */
void mca_coll_gpu_node_warn(const mca_coll_gpu_node_t *node, mca_coll_gpu_warning_t warning,
                            uint64_t ranks, const char *cause);

#endif
