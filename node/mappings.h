/*
 * Which of each other's exports a channel's ranks have mapped. Mapping can fail, so the ranks vote
 * on each new export before anyone launches. Every rank keeps the same record of those votes, and
 * so knows without asking when none is needed.
 */
#ifndef MCA_COLL_GPU_MAPPINGS_H
#define MCA_COLL_GPU_MAPPINGS_H

#include "device/backoff.h"
#include "node/team.h"

typedef enum {
    MCA_COLL_GPU_MAP_NOTHING,
    MCA_COLL_GPU_MAP_FOLLOWERS,   /* each leader maps its followers' buffers */
    MCA_COLL_GPU_MAP_ALL_BY_GPU,  /* each leader maps every rank's */
    MCA_COLL_GPU_MAP_ALL_BY_RANK, /* each rank does */
    MCA_COLL_GPU_MAP_SCOPES,
} mca_coll_gpu_map_scope_t;

typedef struct {
    /* By rank, scope and slot. */
    uint32_t (*serials)[MCA_COLL_GPU_MAP_SCOPES][MCA_COLL_GPU_EXPORTS];
    bool refused[MCA_COLL_GPU_MAP_SCOPES];
    mca_coll_gpu_backoff_t retry; /* of the refused scopes */
    bool transient; /* the call under way has mapped an export that must be closed again */
    int at, rc;
} mca_coll_gpu_mappings_t;

/* Forgets everything, for a new team. */
void mca_coll_gpu_mappings_reset(mca_coll_gpu_mappings_t *mappings, int ranks);

/* Before each call is planned. In time this lets refused scopes be tried again. */
void mca_coll_gpu_mappings_count_call(mca_coll_gpu_mappings_t *mappings);

/* Resumable, under a claim of the pool: maps the posted exports. If that fails on any rank, the
 * scope is refused for a while. */
bool mca_coll_gpu_mappings_open(mca_coll_gpu_mappings_t *mappings, mca_coll_gpu_node_t *node,
                                const mca_coll_gpu_team_t *team, mca_coll_gpu_map_scope_t scope);

/* Resumable, once all kernels have ended: closes transient mappings, and retired ones. */
bool mca_coll_gpu_mappings_close_unused(mca_coll_gpu_mappings_t *mappings,
                                        mca_coll_gpu_node_t *node);

/* The other ranks whose buffers this one maps. */
uint64_t mca_coll_gpu_ranks_to_map(const mca_coll_gpu_team_t *team, mca_coll_gpu_map_scope_t scope);

#endif
