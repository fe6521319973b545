#include "algorithms/program.h"

#include "algorithms/strided.h"
#include "algorithms/words.h"

#include <string.h>

static const uint32_t NONE = UINT32_MAX;

void mca_coll_gpu_program_begin(mca_coll_gpu_program_t *program,
                                mca_coll_gpu_executable_t *executable,
                                const mca_coll_gpu_task_t *task, const mca_coll_gpu_team_t *team,
                                const mca_coll_gpu_node_t *node)
{
    program->task = task;
    program->team = team;
    program->node = node;
    program->executable = executable;
    program->launch = &executable->launch;
    program->words = executable->words;
    program->error = NULL;
    program->blocks = NULL != task->workspace ? MIN(team->blocks, task->most_blocks) : team->blocks;
    executable->words_to_upload = 0;
    executable->resumable = false;
    /* A launch is matched with a cached graph by its bytes, so the padding must be cleared too. */
    memset(program->launch, 0, offsetof(mca_coll_gpu_launch_t, args) + program->launch->bytes);
    program->count = 0;
    program->move_at = program->phase_at = NONE;
    program->moved = 0;
    program->most_inputs = 0;
    program->track_count = 0;
    program->known_count = 0;
}

static void end_move(mca_coll_gpu_program_t *program)
{
    if (NONE != program->move_at && !has_failed(program)) {
        if (0 == program->shape.outputs) {
            program->count = program->move_at;
        } else if (program->task->strided) {
            mca_coll_gpu_end_strided_move(program);
        } else {
            mca_coll_gpu_shape_move(&program->words[program->move_at], program->shape,
                                    program->task->reduction.extent);
            program->moved += round_up(program->words[program->move_at], MCA_COLL_GPU_ROW);
            program->most_inputs = MAX(program->most_inputs, program->shape.inputs);
        }
    }
    program->move_at = NONE;
}

void mca_coll_gpu_end_phase(mca_coll_gpu_program_t *program)
{
    end_move(program);
    if (NONE != program->phase_at && !has_failed(program)) {
        const uint32_t words = program->count - program->phase_at - MCA_COLL_GPU_PHASE_WORDS;

        program->words[program->phase_at + 2] = words;
        program->count = 0 != words ? program->count : program->phase_at;
        program->tracks[program->track_count - 1].phases += 0 != words;
    }
    program->phase_at = NONE;
}

void mca_coll_gpu_track(mca_coll_gpu_program_t *program, size_t longest, int hops, int slots)
{
    mca_coll_gpu_end_phase(program);
    program->slots = slots;
    if (check_limit(program, program->track_count < MCA_COLL_GPU_MAX_LANES,
                    "has too many tracks")) {
        program->tracks[program->track_count++] =
            (mca_coll_gpu_track_t){.longest = longest, .hops = hops, .phases_at = program->count};
    }
}

void mca_coll_gpu_phase(mca_coll_gpu_program_t *program)
{
    mca_coll_gpu_end_phase(program);
    program->phase_at = program->count;
    for (int i = 0; i < MCA_COLL_GPU_PHASE_WORDS; ++i) {
        put(program, 0);
    }
}

void mca_coll_gpu_move(mca_coll_gpu_program_t *program, size_t bytes, size_t packed_at)
{
    end_move(program);
    if (0 != bytes) {
        program->move_at = program->count;
        program->swaps = false;
        put(program, bytes);
        put(program, 0);
        program->shape = (mca_coll_gpu_shape_t){.skew = packed_at % MCA_COLL_GPU_PACK};
    }
}

static bool add_operand(mca_coll_gpu_program_t *program, uint64_t operand, uint16_t *count)
{
    if (NONE == program->move_at || has_failed(program)) {
        return false;
    }
    put(program, operand);
    if (program->task->strided) {
        program->strides[program->shape.inputs + program->shape.outputs] = NULL;
        put(program, 0);
    }
    ++*count;
    return !has_failed(program);
}

static void add_place(mca_coll_gpu_program_t *program, mca_coll_gpu_place_t place, uint16_t *count)
{
    if (add_operand(program, (uintptr_t) place.base + (NULL == place.strides ? place.at : 0), count)
        && NULL != place.strides) {
        program->strides[program->shape.inputs + program->shape.outputs - 1] = place.strides;
        program->words[program->count - 1] = place.at;
    }
}

void mca_coll_gpu_from_place(mca_coll_gpu_program_t *program, mca_coll_gpu_place_t place)
{
    add_place(program, place, &program->shape.inputs);
}

void mca_coll_gpu_to_place(mca_coll_gpu_program_t *program, mca_coll_gpu_place_t place)
{
    add_place(program, place, &program->shape.outputs);
}

void mca_coll_gpu_swap(mca_coll_gpu_program_t *program, size_t bytes, mca_coll_gpu_place_t one,
                       mca_coll_gpu_place_t other)
{
    mca_coll_gpu_move(program, bytes, 0);
    mca_coll_gpu_from_place(program, one);
    mca_coll_gpu_to_place(program, other);
    program->swaps = true;
}

static uint64_t slot_of(uint64_t origin, int slot)
{
    return origin << MCA_COLL_GPU_ORIGIN_SHIFT | slot;
}

void mca_coll_gpu_from_member(mca_coll_gpu_program_t *program, int member, int slot)
{
    if (add_operand(program, slot_of(MCA_COLL_GPU_FROM_MEMBER + member, slot),
                    &program->shape.inputs)) {
        program->words[program->phase_at] |= bit(member);
    }
}

void mca_coll_gpu_to_members(mca_coll_gpu_program_t *program, uint64_t members, int slot)
{
    MCA_COLL_GPU_FOREACH_BIT_FROM (member, members, program->team->member) {
        if (add_operand(program, slot_of(MCA_COLL_GPU_TO_MEMBER + member, slot),
                        &program->shape.outputs)) {
            program->words[program->phase_at + 1] |= bit(member);
        }
    }
}

/* In a strided gather, each share has one source. */
static void from_strided_input(mca_coll_gpu_program_t *program, int rank, size_t at)
{
    const mca_coll_gpu_task_t *task = program->task;

    mca_coll_gpu_from_place(
        program, (mca_coll_gpu_place_t){
                     task->input[rank],
                     mca_coll_gpu_strides_in(task->tables[rank], MCA_COLL_GPU_INPUT, 0), at});
}

/* An owner's input that begins where its own share does is in place. */
static void to_strided_shares(mca_coll_gpu_program_t *program, uint64_t ranks, int owner, size_t at)
{
    const mca_coll_gpu_task_t *task = program->task;

    MCA_COLL_GPU_FOREACH_BIT_FROM (rank, NONE != program->move_at ? ranks : 0,
                                   mca_coll_gpu_leader(program->team, program->team->member)) {
        const char *share = mca_coll_gpu_share_address(task, rank, owner);

        if (rank != owner || share != task->input[rank]) {
            mca_coll_gpu_to_place(
                program,
                (mca_coll_gpu_place_t){
                    share, mca_coll_gpu_strides_in(task->tables[rank], MCA_COLL_GPU_OUTPUT, 0),
                    at});
        }
    }
}

/* The next three run for every pair of ranks in every call, so each checks for room only once. */

static inline bool takes_operands(mca_coll_gpu_program_t *program)
{
    return NONE != program->move_at && has_room(program, program->team->ranks);
}

void mca_coll_gpu_from_inputs(mca_coll_gpu_program_t *program, uint64_t ranks, size_t at)
{
    if (program->task->strided) {
        from_strided_input(program, lowest(ranks), at);
    } else if (takes_operands(program)) {
        uint64_t *words = &program->words[program->count];
        int count = 0;

        MCA_COLL_GPU_FOREACH_BIT (rank, ranks) {
            words[count++] = (uintptr_t) program->task->input[rank] + at;
        }
        program->count += count;
        program->shape.inputs += count;
    }
}

/* Adds the outputs of a set of ranks, or with an owner their places for its share. A copy onto
 * itself, as in place, is left out. */
static inline void to_ranks(mca_coll_gpu_program_t *program, uint64_t ranks, int owner, size_t at)
{
    if (takes_operands(program)) {
        const mca_coll_gpu_task_t *task = program->task;
        const uint64_t source = 1 == program->shape.inputs
                                    ? program->words[program->move_at + MCA_COLL_GPU_MOVE_WORDS]
                                    : UINT64_MAX;
        uint64_t *words = &program->words[program->count];
        int count = 0;

        MCA_COLL_GPU_FOREACH_BIT_FROM (rank, ranks,
                                       mca_coll_gpu_leader(program->team, program->team->member)) {
            words[count] = (uintptr_t) (owner < 0 ? task->output[rank]
                                                  : mca_coll_gpu_share_address(task, rank, owner))
                           + at;
            count += source != words[count];
        }
        program->count += count;
        program->shape.outputs += count;
    }
}

void mca_coll_gpu_to_outputs(mca_coll_gpu_program_t *program, uint64_t ranks, size_t at)
{
    to_ranks(program, ranks, -1, at);
}

void mca_coll_gpu_to_shares(mca_coll_gpu_program_t *program, uint64_t ranks, int owner, size_t at)
{
    if (program->task->strided) {
        to_strided_shares(program, ranks, owner, at);
    } else {
        to_ranks(program, ranks, owner, at);
    }
}
