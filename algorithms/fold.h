/* Reducing in rank order through staging slots, in which each rank's input has its own slot. */
#ifndef MCA_COLL_GPU_FOLD_H
#define MCA_COLL_GPU_FOLD_H

#include "algorithms/program.h"

/* Sends a part of our ranks' inputs to a set of members. */
static inline void mca_coll_gpu_push_inputs(mca_coll_gpu_program_t *program,
                                            mca_coll_gpu_range_t part, uint64_t members)
{
    MCA_COLL_GPU_FOREACH_BIT (rank, mca_coll_gpu_our_ranks(program->team)) {
        mca_coll_gpu_move(program, part.bytes, 0);
        mca_coll_gpu_from_inputs(program, bit(rank), part.at);
        mca_coll_gpu_to_members(program, members, rank);
    }
}

/* Begins a move that reduces our inputs and the pushed ones into our ranks' outputs. */
static inline void mca_coll_gpu_reduce_pushed(mca_coll_gpu_program_t *program,
                                              mca_coll_gpu_range_t part)
{
    const mca_coll_gpu_team_t *team = program->team;

    mca_coll_gpu_move(program, part.bytes, 0);
    for (int rank = 0; rank < team->ranks; ++rank) {
        if (team->member == team->member_of[rank]) {
            mca_coll_gpu_from_inputs(program, bit(rank), part.at);
        } else {
            mca_coll_gpu_from_member(program, team->member_of[rank], rank);
        }
    }
    mca_coll_gpu_to_outputs(program, mca_coll_gpu_our_ranks(team), part.at);
}

#endif
