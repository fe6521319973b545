/*
 * The way of one stage among the ranks of a node: meet, select, run, finish. A hot communicator has
 * one of these, and takes its stages through it one at a time.
 */
#ifndef MCA_COLL_GPU_LOCAL_H
#define MCA_COLL_GPU_LOCAL_H

#include "algorithms/host.h"
#include "call/meeting.h"
#include "call/notice.h"
#include "call/proof.h"
#include "call/stage.h"
#include "node/claim.h"
#include "node/mappings.h"

typedef struct {
    mca_coll_gpu_node_t node;

    /* For the generations of the pools that the ranks last posted. */
    uint32_t generations[MCA_COLL_GPU_MAX_RANKS];
    mca_coll_gpu_team_t by_gpu, by_rank;
    mca_coll_gpu_mappings_t mappings;

    /* The stage under way. */
    mca_coll_gpu_stage_t stage;
    mca_coll_gpu_minutes_t minutes;
    mca_coll_gpu_team_t *team;
    mca_coll_gpu_launch_mode_t mode;
    mca_coll_gpu_facts_t facts;
    int variant; /* of the algorithm table, or -1 */
    mca_coll_gpu_map_scope_t scope;
    bool on_pool;
    bool ordered; /* the default stream has been waited for */
    mca_coll_gpu_claim_t claim;
    mca_coll_gpu_notice_t notice;
    int rc, at, run_at, step_at;
    mca_coll_gpu_proof_t proof;
    mca_coll_gpu_run_state_t run;
    mca_coll_gpu_host_t host;

    uint64_t traced[16]; /* the latest choices */
    unsigned traces;
} mca_coll_gpu_local_t;

/* Its node is still to be opened. Returns NULL if there is no memory. */
mca_coll_gpu_local_t *mca_coll_gpu_local_new(ompi_communicator_t *comm);
void mca_coll_gpu_local_free(mca_coll_gpu_local_t *local);

/* Resumable, in the call's context, once the stage is described. The component below is still to
 * serve the call if that is the outcome's algorithm and it has not failed. */
bool mca_coll_gpu_local_serve(mca_coll_gpu_local_t *local);

/* From plan.c. Resumable, under a claim of the pool: settles the team and the row, and makes them
 * ready to run the task. With no row, the outcome has the reason. */
bool mca_coll_gpu_plan(mca_coll_gpu_local_t *local);

#endif
