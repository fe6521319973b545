/* Ends a program: chooses its kernel and its grid, and fills in the arguments. */
#include "algorithms/program.h"
#include "algorithms/words.h"
#include "base/params.h"

#include <string.h>

_Static_assert(MCA_COLL_GPU_PROGRAM_WORDS / MCA_COLL_GPU_PHASE_WORDS <= UINT16_MAX
                   && MCA_COLL_GPU_MAX_LANES <= UINT16_MAX,
               "a track's phases and lanes fit their fields");
_Static_assert((int) MCA_COLL_GPU_MAX_LANES <= (int) MCA_COLL_GPU_MAX_BLOCKS,
               "every block has a status word");

enum {
    /* A short kernel gains from many small blocks, a long one from few flags. */
    SMALL_BLOCK = 128,
    MOST_SMALL_BLOCKS = 64,
    LEAST_TILES = 2,  /* for each block */
    FAIR_LANES = 12,  /* of a track */
    LEAST_SLOT = 512, /* bytes */
};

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
    return NULL != program->task->workspace ? program->task->workspace->program
                                            : (const uint64_t *) program->node->pool->program.base;
}

static uint64_t area_of(const mca_coll_gpu_program_t *program, int member, bool linked)
{
    const int rank = mca_coll_gpu_leader(program->team, member);

    return linked ? (uintptr_t) mca_coll_gpu_staging_for(program->task, program->node, rank)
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
    const size_t one_each = (size_t) program->launch->threads * MCA_COLL_GPU_PACK;
    const size_t least_work = LEAST_TILES * one_each * program->launch->blocks;
    const bool long_copy =
        1 == program->most_inputs && program->moved >= 2 * MCA_COLL_GPU_DEEP_COPY * least_work;
    const size_t at_once = one_each * (long_copy ? MCA_COLL_GPU_DEEP_COPY : MCA_COLL_GPU_DEEP);
    const size_t tile = self_test ? MCA_COLL_GPU_ROW : MAX(at_once, MCA_COLL_GPU_ROW);
    mca_coll_gpu_direct_args_t *args = &program->launch->args.direct;

    if (!program->task->strided && program->most_inputs <= MCA_COLL_GPU_FEW_INPUTS
        && (self_test || program->moved >= LEAST_TILES * tile * program->launch->blocks)) {
        args->tile_bits = 63 - __builtin_clzll(tile);
        args->tile_counter = (uint32_t *) (mca_coll_gpu_staging_for(program->task, program->node,
                                                                    program->node->board.rank)
                                           + offsetof(mca_coll_gpu_staging_t, tile_counter));
    }
}

/* An estimate that is the same on all members. */
static size_t bytes_a_member(const mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_task_t *task = program->task;
    const size_t *most = task->totals.most_bytes;

    return divide_up(MCA_COLL_GPU_PATTERN_ALLTOALL == task->pattern
                         ? MIN(most[MCA_COLL_GPU_INPUT], most[MCA_COLL_GPU_OUTPUT])
                               * program->team->ranks
                         : task->bytes,
                     program->team->members);
}

static void end_direct(mca_coll_gpu_program_t *program, bool entry_barrier)
{
    const mca_coll_gpu_team_t *team = program->team;
    const mca_coll_gpu_gpu_info_t *gpu_info =
        &mca_coll_gpu_pool_info(program->node->pool)->gpu_info;
    const size_t packs =
        divide_up(entry_barrier ? bytes_a_member(program) : program->moved, MCA_COLL_GPU_PACK);
    const int share = gpu_info->blocks / (team->time_sliced ? 1 : team->topology.sharers);
    const size_t most = entry_barrier || NULL != program->task->workspace
                            ? program->blocks
                            : MAX(MIN(share, MCA_COLL_GPU_MAX_BLOCKS), 1);
    mca_coll_gpu_direct_args_t *args = &program->launch->args.direct;

    program->launch->threads = MIN(SMALL_BLOCK, team->threads);
    while (packs > program->launch->threads * MIN(most, MOST_SMALL_BLOCKS)
           && 2 * program->launch->threads <= team->threads) {
        program->launch->threads *= 2;
    }
    program->launch->blocks = (int) MIN(divide_up(packs, program->launch->threads), most);
    args->signals = mca_coll_gpu_signals_for(program);
    args->reduction = program->task->reduction;
    args->words = program->count;
    args->members = entry_barrier ? team->members : 0;
    args->member = team->member;
    if (entry_barrier) {
        put_members(program);
    }
    args->far = place_words(program, args->near, MCA_COLL_GPU_DIRECT_WORDS);
}

static const void *direct_kernel_for(const mca_coll_gpu_program_t *program)
{
    if (program->task->strided) {
        return mca_coll_gpu_strided_direct_kernel();
    }
    return NULL == program->task->workspace && NULL == program->launch->args.direct.tile_counter
               ? mca_coll_gpu_lean_direct_kernel()
               : mca_coll_gpu_direct_kernel();
}

/* A few blocks cannot be shared fairly among several tracks. Then we launch twice as many blocks of
 * half the size, which take the same room on the GPU. */
static bool splits_blocks(const mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_team_t *team = program->team;

    return program->blocks < FAIR_LANES * (program->track_count - 1)
           && 2 * program->blocks <= mca_coll_gpu_params.max_blocks
           && team->threads >= 2 * SMALL_BLOCK;
}

static void end_pipeline(mca_coll_gpu_program_t *program, bool waits)
{
    const mca_coll_gpu_team_t *team = program->team;
    mca_coll_gpu_mailbox_t *mailbox = program->node->pool->launcher.mailbox_on_device;
    mca_coll_gpu_pipeline_args_t *args = &program->launch->args.pipeline;
    const int split = splits_blocks(program) ? 2 : 1;
    const size_t on_device = program->task->uses_scratch ? mca_coll_gpu_scratch_at(program->task)
                                                         : mca_coll_gpu_slot_bytes(program->task);
    const size_t room_in_one_lane =
        (team->topology.all_linked ? on_device : MCA_COLL_GPU_HOST_SLOT_BYTES)
        / ((size_t) MCA_COLL_GPU_LINK_DEPTH * program->slots);
    const uint32_t lanes = mca_coll_gpu_share_lanes(
        program->tracks, program->track_count,
        (int) MIN((size_t) split * program->blocks, room_in_one_lane / LEAST_SLOT));
    const size_t room = room_in_one_lane / lanes;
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

    program->launch->kernel = program->task->strided ? mca_coll_gpu_strided_pipeline_kernel()
                                                     : mca_coll_gpu_pipeline_kernel();
    program->launch->threads = team->threads / split;
    program->launch->blocks = MIN((int) lanes, split * program->blocks);
    args->signals = mca_coll_gpu_signals_for(program);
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
    mca_coll_gpu_end_phase(program);
    if (program->track_count > 0) {
        end_pipeline(program, mode.waits);
    } else if (NULL == program->launch->kernel) {
        end_direct(program, mode.entry_barrier && program->team->members > 1);
        choose_tiles(program, mode.self_test);
        program->launch->kernel = direct_kernel_for(program);
    }
    if (NULL != program->task->workspace) {
        const mca_coll_gpu_counters_t *counters = &program->task->workspace->counters;

        program->launch->args.counters =
            (mca_coll_gpu_counters_t){counters->epoch, mode.captured ? NULL : counters->ended};
    }
    return has_failed(program) ? mca_coll_gpu_fail("the kernel's program %s", program->error)
                               : OMPI_SUCCESS;
}
