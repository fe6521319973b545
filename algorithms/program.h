/*
 * Writes what one member's kernel is to do, in the encoding of kernels/kernels.h.
 *
 * An algorithm is a list of moves. Each reduces its inputs in order and writes the result to its
 * outputs, so name the inputs first. A move of no bytes, or with no output, is left out.
 *
 * Outputs are written in turn. Each member begins with its own and goes round, so that at any
 * moment they all write to different peers. An algorithm with a move for each peer must do
 * likewise.
 *
 * To pass data between members, put moves in phases and phases in tracks. Tracks run side by side.
 * The kernel cuts a track's moves into chunks, and takes each chunk through the phases in order,
 * so every program is a pipeline. All members declare the same tracks, and what one sends another
 * in a phase, that one receives in a phase.
 */
#ifndef MCA_COLL_GPU_PROGRAM_H
#define MCA_COLL_GPU_PROGRAM_H

#include "algorithms/program_types.h"

void mca_coll_gpu_program_begin(mca_coll_gpu_program_t *program,
                                mca_coll_gpu_executable_t *executable,
                                const mca_coll_gpu_task_t *task, const mca_coll_gpu_team_t *team,
                                const mca_coll_gpu_node_t *node);

typedef struct {
    bool waits; /* kernels may wait for each other; if not, one stops where it would have to */
    bool entry_barrier; /* a member's buffers are ready only once its kernel has begun */
    bool self_test;     /* take the code paths of a long message, although this one is short */
    bool captured;      /* the call's stream is being captured */
} mca_coll_gpu_launch_mode_t;

/* Chooses the kernel and its grid, unless the algorithm has. Fails if the program has passed a
 * limit. */
int mca_coll_gpu_program_end(mca_coll_gpu_program_t *program, mca_coll_gpu_launch_mode_t mode);

/* `slots` is the same in all tracks: how many chunks a message has room for. Members that send to
 * the same one in a track use different slots. */
void mca_coll_gpu_track(mca_coll_gpu_program_t *program, size_t longest, int hops, int slots);
void mca_coll_gpu_phase(mca_coll_gpu_program_t *program);

/* Ends the last move and the last phase. Whatever begins another does that itself. */
void mca_coll_gpu_end_phase(mca_coll_gpu_program_t *program);

/* In a slot the data lies as if it were `packed_at` bytes into an aligned buffer. */
void mca_coll_gpu_move(mca_coll_gpu_program_t *program, size_t bytes, size_t packed_at);

/* A move of its own in a strided task: two places trade their contents. */
void mca_coll_gpu_swap(mca_coll_gpu_program_t *program, size_t bytes, mca_coll_gpu_place_t one,
                       mca_coll_gpu_place_t other);

void mca_coll_gpu_from_place(mca_coll_gpu_program_t *program, mca_coll_gpu_place_t place);
void mca_coll_gpu_to_place(mca_coll_gpu_program_t *program, mca_coll_gpu_place_t place);
void mca_coll_gpu_from_member(mca_coll_gpu_program_t *program, int member, int slot);
void mca_coll_gpu_to_members(mca_coll_gpu_program_t *program, uint64_t members, int slot);

/* The inputs or outputs of a set of ranks, `at` bytes into the vector. */
void mca_coll_gpu_from_inputs(mca_coll_gpu_program_t *program, uint64_t ranks, size_t at);
void mca_coll_gpu_to_outputs(mca_coll_gpu_program_t *program, uint64_t ranks, size_t at);

/* Where a set of ranks keeps the owner's share, `at` bytes into it. */
void mca_coll_gpu_to_shares(mca_coll_gpu_program_t *program, uint64_t ranks, int owner, size_t at);

static inline mca_coll_gpu_signals_t *
mca_coll_gpu_signals_for(const mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_workspace_t *workspace = program->task->workspace;

    return NULL != workspace ? (mca_coll_gpu_signals_t *) workspace->signals_on_device
                             : &program->node->pool->launcher.mailbox_on_device->signals;
}

static inline uint64_t mca_coll_gpu_our_ranks(const mca_coll_gpu_team_t *team)
{
    return team->ranks_of[team->member];
}

static inline uint64_t mca_coll_gpu_other_members(const mca_coll_gpu_team_t *team)
{
    return first_bits(team->members) & ~bit(team->member);
}

/* Slices begin on cache lines, and so on whole elements. */
static inline mca_coll_gpu_range_t mca_coll_gpu_slice(mca_coll_gpu_range_t whole, int index,
                                                      int slices)
{
    return part_of(whole, index, slices, MCA_COLL_GPU_SLOT_ALIGN);
}

#endif
