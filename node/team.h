/*
 * A team is a node's ranks arranged as the members of an algorithm. A member is one rank, which
 * launches, with any followers on its GPU whose buffers it has mapped. A team holds for one
 * generation of each rank's pool.
 */
#ifndef MCA_COLL_GPU_TEAM_H
#define MCA_COLL_GPU_TEAM_H

#include "node/node.h"
#include "node/topology.h"

typedef struct {
    int ranks, members;
    int member; /* ours */
    bool leads; /* this rank launches for it */
    uint8_t member_of[MCA_COLL_GPU_MAX_RANKS];
    uint64_t ranks_of[MCA_COLL_GPU_MAX_RANKS];
    uint64_t followers;
    int most_ranks;   /* of a member */
    bool stands_in;   /* ranks of one GPU launch apart only because their buffers are not mapped */
    bool time_sliced; /* and that GPU runs one's kernel at a time, so kernels must not wait */

    /* From here on, known once it is connected. */
    bool connected;
    bool usable;
    mca_coll_gpu_topology_t topology;
    uint64_t linked; /* members whose staging memory we write; the others get it through the host */
    int blocks;      /* that each member can count on having resident */
    int threads;
    /* Sets of variants that have had their self-test, by whether kernels waited and were strided.
     */
    uint64_t tested[2][2];

    int at, rc, opened_rc;
} mca_coll_gpu_team_t;

/* With `by_gpu` a member is a GPU, and otherwise a rank. Every rank's pool must be on a GPU. */
void mca_coll_gpu_team_form(mca_coll_gpu_team_t *team, const mca_coll_gpu_node_t *node,
                            bool by_gpu);

/* Resumable, under a claim of the pool: opens the staging memory and learns the links. */
bool mca_coll_gpu_team_connect(mca_coll_gpu_team_t *team, mca_coll_gpu_node_t *node);

static inline int mca_coll_gpu_leader(const mca_coll_gpu_team_t *team, int member)
{
    return __builtin_ctzll(team->ranks_of[member]);
}

/* A rank's staging memory as this process sees it. */
char *mca_coll_gpu_staging_of(const mca_coll_gpu_node_t *node, int rank);

#endif
