#include "algorithms/program.h"

#include "base/params.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(MCA_COLL_GPU_PROGRAM_WORDS / MCA_COLL_GPU_PHASE_WORDS <= UINT16_MAX
                   && MCA_COLL_GPU_MAX_LANES <= UINT16_MAX,
               "a track's phases and lanes fit their fields");
_Static_assert((int) MCA_COLL_GPU_MAX_LANES <= (int) MCA_COLL_GPU_MAX_BLOCKS,
               "every block has a status word");

static const uint32_t NONE = UINT32_MAX;

enum {
    /* A short kernel gains from many small blocks, a long one from few flags. */
    SMALL_BLOCK = 128,
    MOST_SMALL_BLOCKS = 64,
    LEAST_TILES = 2,      /* for each block */
    FAIR_LANES = 12,      /* of a track */
    FIRST_CAPACITY = 512, /* words */
};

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
    executable->words_to_upload = 0;
    executable->resumable = false;
    /* A launch is matched with a cached graph by its bytes, so the padding must be cleared too. */
    memset(program->launch, 0, offsetof(mca_coll_gpu_launch_t, args) + program->launch->bytes);
    program->count = 0;
    program->move_at = program->phase_at = NONE;
    program->moved = 0;
    program->most_inputs = 0;
    program->track_count = 0;
}

static bool has_failed(const mca_coll_gpu_program_t *program)
{
    return NULL != program->error;
}

/* Returns `within`. If that is false the program fails, and nothing more is added to it. */
static bool check_limit(mca_coll_gpu_program_t *program, bool within, const char *error)
{
    if (!within && !has_failed(program)) {
        program->error = error;
    }
    return within;
}

static bool grow(mca_coll_gpu_program_t *program, uint32_t needed)
{
    mca_coll_gpu_executable_t *executable = program->executable;
    const uint32_t capacity = MIN(MAX(2 * needed, FIRST_CAPACITY), MCA_COLL_GPU_PROGRAM_WORDS);

    if (!check_limit(program, needed <= capacity, "is too long")) {
        return false;
    }
    uint64_t *words = realloc(executable->words, capacity * sizeof(*words));

    if (NULL != words) {
        program->words = executable->words = words;
        executable->capacity = capacity;
    }
    return check_limit(program, NULL != words, "does not fit in host memory");
}

/* Whether that many more words may be written. */
static inline bool has_room(mca_coll_gpu_program_t *program, uint32_t words)
{
    return !has_failed(program)
           && (program->count + words <= program->executable->capacity
               || grow(program, program->count + words));
}

static inline void put(mca_coll_gpu_program_t *program, uint64_t word)
{
    if (has_room(program, 1)) {
        program->words[program->count++] = word;
    }
}

static void end_move(mca_coll_gpu_program_t *program)
{
    if (NONE != program->move_at && !has_failed(program)) {
        if (0 == program->shape.outputs) {
            program->count = program->move_at;
        } else {
            mca_coll_gpu_shape_move(&program->words[program->move_at], program->shape,
                                    program->task->reduction.extent);
            program->moved += round_up(program->words[program->move_at], MCA_COLL_GPU_ROW);
            program->most_inputs = MAX(program->most_inputs, program->shape.inputs);
        }
    }
    program->move_at = NONE;
}

static void end_phase(mca_coll_gpu_program_t *program)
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
    end_phase(program);
    program->slots = slots;
    if (check_limit(program, program->track_count < MCA_COLL_GPU_MAX_LANES,
                    "has too many tracks")) {
        program->tracks[program->track_count++] =
            (mca_coll_gpu_track_t){.longest = longest, .hops = hops, .phases_at = program->count};
    }
}

void mca_coll_gpu_phase(mca_coll_gpu_program_t *program)
{
    end_phase(program);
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
    ++*count;
    put(program, operand);
    return true;
}

void mca_coll_gpu_from(mca_coll_gpu_program_t *program, const char *address)
{
    add_operand(program, (uintptr_t) address, &program->shape.inputs);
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

/* The next three run for every pair of ranks in every call, so each checks for room only once. */

static inline bool takes_operands(mca_coll_gpu_program_t *program)
{
    return NONE != program->move_at && has_room(program, program->team->ranks);
}

void mca_coll_gpu_from_inputs(mca_coll_gpu_program_t *program, uint64_t ranks, size_t at)
{
    if (takes_operands(program)) {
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
    to_ranks(program, ranks, owner, at);
}

/* Returns where the kernel is to read the program, or NULL if it fits the arguments. */
static const uint64_t *place_words(mca_coll_gpu_program_t *program, uint64_t *near, uint32_t room)
{
    program->launch->bytes = (char *) near - (char *) &program->launch->args;
    if (program->count <= room) {
        if (0 != program->count) {
            memcpy(near, program->words, program->count * sizeof(*near));
        }
        program->launch->bytes += program->count * sizeof(*near);
        return NULL;
    }
    program->executable->words_to_upload = program->count;
    return (const uint64_t *) program->node->pool->program.base;
}

static uint64_t area_of(const mca_coll_gpu_program_t *program, int member, bool linked)
{
    const int rank = mca_coll_gpu_leader(program->team, member);

    return linked ? (uintptr_t) mca_coll_gpu_staging_of(program->node, rank)
                        + offsetof(mca_coll_gpu_staging_t, flags)
                  : (uintptr_t) mca_coll_gpu_view_of(program->node, rank)->area;
}

static void put_members(mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_team_t *team = program->team;

    for (int member = 0; member < team->members; ++member) {
        put(program, area_of(program, member, has(team->linked, member)));
        put(program, area_of(program, team->member, has(team->linked, member)));
    }
}

/* Lets the blocks take tiles from a counter, instead of fixed shares. Each tile ends in a barrier.
 * With many inputs the block then stalls on every address translation, which costs more than tiles
 * gain. */
static void choose_tiles(mca_coll_gpu_program_t *program, bool self_test)
{
    const size_t at_once =
        (size_t) program->launch->threads * MCA_COLL_GPU_PACK * MCA_COLL_GPU_DEEP;
    const size_t tile = self_test ? MCA_COLL_GPU_ROW : MAX(at_once, MCA_COLL_GPU_ROW);
    mca_coll_gpu_direct_args_t *args = &program->launch->args.direct;

    if (program->most_inputs <= MCA_COLL_GPU_FEW_INPUTS
        && (self_test || program->moved >= LEAST_TILES * tile * program->launch->blocks)) {
        args->tile_bits = 63 - __builtin_clzll(tile);
        args->tile_counter = (uint32_t *) (program->node->pool->staging.base
                                           + offsetof(mca_coll_gpu_staging_t, tile_counter));
    }
}

static void end_direct(mca_coll_gpu_program_t *program, bool entry_barrier)
{
    const mca_coll_gpu_team_t *team = program->team;
    const mca_coll_gpu_gpu_info_t *gpu_info =
        &mca_coll_gpu_pool_info(program->node->pool)->gpu_info;
    const size_t packs =
        divide_up(entry_barrier ? divide_up(program->task->bytes, team->members) : program->moved,
                  MCA_COLL_GPU_PACK);
    const int share = gpu_info->blocks / (team->time_sliced ? 1 : team->topology.sharers);
    const size_t most = entry_barrier ? team->blocks : MAX(MIN(share, MCA_COLL_GPU_MAX_BLOCKS), 1);
    mca_coll_gpu_direct_args_t *args = &program->launch->args.direct;

    program->launch->kernel = mca_coll_gpu_direct_kernel();
    program->launch->threads = MIN(SMALL_BLOCK, team->threads);
    while (packs > program->launch->threads * MIN(most, MOST_SMALL_BLOCKS)
           && 2 * program->launch->threads <= team->threads) {
        program->launch->threads *= 2;
    }
    program->launch->blocks = (int) MIN(divide_up(packs, program->launch->threads), most);
    args->signals = &program->node->pool->launcher.mailbox_on_device->signals;
    args->reduction = program->task->reduction;
    args->words = program->count;
    args->members = entry_barrier ? team->members : 0;
    args->member = team->member;
    if (entry_barrier) {
        put_members(program);
    }
    args->far = place_words(program, args->near, MCA_COLL_GPU_DIRECT_WORDS);
}

/* A few blocks cannot be shared fairly among several tracks. Then we launch twice as many blocks of
 * half the size, which take the same room on the GPU. */
static bool splits_blocks(const mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_team_t *team = program->team;

    return team->blocks < FAIR_LANES * (program->track_count - 1)
           && 2 * team->blocks <= mca_coll_gpu_params.max_blocks
           && team->threads >= 2 * SMALL_BLOCK;
}

static void end_pipeline(mca_coll_gpu_program_t *program, bool waits)
{
    const mca_coll_gpu_team_t *team = program->team;
    mca_coll_gpu_mailbox_t *mailbox = program->node->pool->launcher.mailbox_on_device;
    mca_coll_gpu_pipeline_args_t *args = &program->launch->args.pipeline;
    const int split = splits_blocks(program) ? 2 : 1;
    const uint32_t lanes =
        mca_coll_gpu_share_lanes(program->tracks, program->track_count, split * team->blocks);
    const size_t on_device =
        program->task->uses_scratch ? MCA_COLL_GPU_SCRATCH_AT : MCA_COLL_GPU_SLOT_BYTES;
    const size_t room = (team->topology.all_linked ? on_device : MCA_COLL_GPU_HOST_SLOT_BYTES)
                        / (lanes * MCA_COLL_GPU_LINK_DEPTH * program->slots);
    uint64_t end_lane = 0;

    if (!check_limit(program, room >= MCA_COLL_GPU_SLOT_ALIGN, "has too many slots")) {
        return;
    }
    args->pitch = 0;
    args->tracks_at = program->count;
    for (const mca_coll_gpu_track_t *track = program->tracks;
         track < program->tracks + program->track_count; ++track) {
        const uint64_t chunk = mca_coll_gpu_chunk_of(track, room);
        const uint64_t rounds = divide_up(track->longest, chunk * track->lanes);

        check_limit(program, rounds * MAX(track->phases, 1) <= UINT32_MAX,
                    "has too many steps; raise coll_gpu_chunk_size");
        end_lane += track->lanes;
        put(program, end_lane | track->phases << 16 | (uint64_t) track->phases_at << 32);
        put(program, rounds | chunk << 32);
        args->pitch = MAX(args->pitch, mca_coll_gpu_pitch_of(chunk));
    }
    args->members_at = program->count;
    put_members(program);

    program->launch->kernel = mca_coll_gpu_pipeline_kernel();
    program->launch->threads = team->threads / split;
    program->launch->blocks = MIN((int) lanes, split * team->blocks);
    args->signals = &mailbox->signals;
    args->cursors = waits ? NULL : mailbox->cursors;
    args->reduction = program->task->reduction;
    args->resume = 0;
    program->executable->resumable = !waits;
    args->members = team->members;
    args->member = team->member;
    args->lanes = lanes;
    args->slots = program->slots;
    args->far = place_words(program, args->near, MCA_COLL_GPU_PIPELINE_WORDS);
}

int mca_coll_gpu_program_end(mca_coll_gpu_program_t *program, mca_coll_gpu_launch_mode_t mode)
{
    end_phase(program);
    if (program->track_count > 0) {
        end_pipeline(program, mode.waits);
    } else if (NULL == program->launch->kernel) {
        end_direct(program, mode.entry_barrier && program->team->members > 1);
        choose_tiles(program, mode.self_test);
    }
    return has_failed(program) ? mca_coll_gpu_fail("the kernel's program %s", program->error)
                               : OMPI_SUCCESS;
}
