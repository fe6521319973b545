/*
 * The known-answer test that a row passes before a team relies on it. A node can claim peer access
 * that loses writes, and this finds that out on memory of our own.
 */
#ifndef MCA_COLL_GPU_PROOF_H
#define MCA_COLL_GPU_PROOF_H

#include "algorithms/run.h"
#include "device/streams.h"

typedef struct {
    bool failed; /* ever; links that lose one write cannot be trusted with any row */
    int at, rc;
    mca_coll_gpu_mark_t mark;
    mca_coll_gpu_run_state_t run;
} mca_coll_gpu_proof_t;

/* Resumable, under a claim of the pool. Marks the row proven in the team, or returns with
 * `failed` set. */
bool mca_coll_gpu_prove(mca_coll_gpu_proof_t *proof, mca_coll_gpu_node_t *node,
                        mca_coll_gpu_team_t *team, int variant, mca_coll_gpu_launch_mode_t mode);

#endif
