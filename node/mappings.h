/*
 * Which of each other's exports a channel's ranks have mapped. Mapping can fail, so the ranks vote
 * on each new export before anyone launches. An owner keeps a record of those votes and posts what
 * it says, so all ranks know without asking when none is needed.
 */
#ifndef MCA_COLL_GPU_MAPPINGS_H
#define MCA_COLL_GPU_MAPPINGS_H

#include "device/backoff.h"
#include "node/pieces.h"
#include "node/team.h"

typedef enum {
    MCA_COLL_GPU_MAP_NOTHING,
    MCA_COLL_GPU_MAP_FOLLOWERS,   /* each leader maps its followers' buffers */
    MCA_COLL_GPU_MAP_ALL_BY_GPU,  /* each leader maps every rank's */
    MCA_COLL_GPU_MAP_ALL_BY_RANK, /* each rank does */
    MCA_COLL_GPU_MAP_SCOPES,
} mca_coll_gpu_map_scope_t;

/* The scopes in which one of our exports is mapped. */
typedef struct {
    uint32_t serial;
    uint8_t scopes;
} mca_coll_gpu_mapped_t;

/* It starts as zero. */
typedef struct {
    mca_coll_gpu_mapped_t *mapped; /* by slot, as far as any has been used */
    int mapped_count;
    bool refused[MCA_COLL_GPU_MAP_SCOPES];
    mca_coll_gpu_backoff_t retry; /* of the refused scopes */
    bool transient; /* the call under way has mapped an export that must be closed again */
    mca_coll_gpu_pieces_t pieces;
    int at, rc;
} mca_coll_gpu_mappings_t;

/* Forgets everything and frees its memory, for a new team or none. */
void mca_coll_gpu_mappings_reset(mca_coll_gpu_mappings_t *mappings);

/* For a post: the set of scopes in which all of these exports of ours are mapped. */
uint8_t mca_coll_gpu_mapped_scopes(const mca_coll_gpu_mappings_t *mappings,
                                   const mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES]);

/* Before each call is planned. In time this lets refused scopes be tried again. */
void mca_coll_gpu_mappings_count_call(mca_coll_gpu_mappings_t *mappings);

/* Resumable, under a claim of the pool: maps the posted exports. If that fails on any rank, the
 * scope is refused for a while. */
bool mca_coll_gpu_mappings_open(mca_coll_gpu_mappings_t *mappings, mca_coll_gpu_node_t *node,
                                const mca_coll_gpu_team_t *team, mca_coll_gpu_map_scope_t scope);

/* Resumable, once all kernels have ended: closes transient mappings, and retired ones. If any rank
 * has `evicted` exports, none returns before all have done so. */
bool mca_coll_gpu_mappings_close_unused(mca_coll_gpu_mappings_t *mappings,
                                        mca_coll_gpu_node_t *node, bool evicted);

/* The other ranks whose buffers this one maps. */
uint64_t mca_coll_gpu_ranks_to_map(const mca_coll_gpu_team_t *team, mca_coll_gpu_map_scope_t scope);

#endif
