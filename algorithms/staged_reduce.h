/* Reducing in rank order through staging slots, in which each rank's input has its own slot. */
#ifndef MCA_COLL_GPU_ALGORITHMS_STAGED_REDUCE_H
#define MCA_COLL_GPU_ALGORITHMS_STAGED_REDUCE_H

#include "algorithms/program.h"

#define MCA_COLL_GPU_ALL_RANKS UINT64_MAX

/* Sends a part of the inputs of those of `ranks` that are ours to a set of members. */
static inline void mca_coll_gpu_push_inputs(mca_coll_gpu_program_t *program, uint64_t ranks,
                                            mca_coll_gpu_range_t part, uint64_t members)
{
    MCA_COLL_GPU_FOREACH_BIT (rank, ranks & mca_coll_gpu_our_ranks(program->team)) {
        mca_coll_gpu_move(program, part.bytes, 0);
        mca_coll_gpu_from_inputs(program, bit(rank), part.at);
        mca_coll_gpu_to_members(program, members, rank);
    }
}

/* Begins a move from the inputs of `ranks`: our own, and those that were pushed. */
static inline void mca_coll_gpu_reduce_pushed(mca_coll_gpu_program_t *program, uint64_t ranks,
                                              mca_coll_gpu_range_t part)
{
    const mca_coll_gpu_team_t *team = program->team;

    mca_coll_gpu_move(program, part.bytes, 0);
    MCA_COLL_GPU_FOREACH_BIT (rank, ranks & first_bits(team->ranks)) {
        if (team->member == team->member_of[rank]) {
            mca_coll_gpu_from_inputs(program, bit(rank), part.at);
        } else {
            mca_coll_gpu_from_member(program, team->member_of[rank], rank);
        }
    }
}

#endif
