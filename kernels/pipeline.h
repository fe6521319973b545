/*
 * Runs the tracks of a program, passing data between members through staging slots.
 *
 * Thread m of a block looks after the link to member m. A phase waits until all its links are
 * ready, runs its moves, and signals all its links at once. A kernel that may not wait saves its
 * position and ends instead, and a later launch resumes there.
 */
#ifndef MCA_COLL_GPU_KERNELS_PIPELINE_H
#define MCA_COLL_GPU_KERNELS_PIPELINE_H

#include "kernels/barriers.h"
#include "kernels/move.h"

namespace coll_gpu
{

using args_t = mca_coll_gpu_pipeline_args_t;

/* What the current phase's operands count from, by their top byte. */
using origins = uint64_t[MCA_COLL_GPU_ORIGINS];

struct track {
    uint32_t first_lane, lanes, phases, phases_at, rounds, piece;
};

MCA_COLL_GPU_DEVICE track track_of(const args_t &args, const program &words, uint32_t lane)
{
    uint32_t first_lane = 0;
    uint32_t at = args.tracks_at;

    while (lane >= uint16_t(words[at])) {
        first_lane = uint16_t(words[at]);
        at += MCA_COLL_GPU_TRACK_WORDS;
    }
    const uint64_t head = words[at];
    const uint64_t size = words[at + 1];
    return {first_lane,     uint16_t(head) - first_lane, uint16_t(head >> 16), uint32_t(head >> 32),
            uint32_t(size), uint32_t(size >> 32)};
}

/* A phase as the calling thread's link sees it. */
struct phase {
    bool receives, sends;
    uint32_t moves_at, end;
};

MCA_COLL_GPU_DEVICE phase phase_at(const program &words, uint32_t at)
{
    const uint64_t mine =
        thread_index() < MCA_COLL_GPU_MAX_RANKS ? uint64_t(1) << thread_index() : 0;
    const uint32_t moves_at = at + MCA_COLL_GPU_PHASE_WORDS;

    return {0 != (words[at] & mine), 0 != (words[at + 1] & mine), moves_at,
            moves_at + uint32_t(words[at + 2])};
}

/* Sets the calling thread's link to where it stands after `done` phases. */
MCA_COLL_GPU_DEVICE void seek(link &l, const program &words, const track &t, uint32_t done)
{
    const uint32_t rounds_done = 0 == done ? 0 : done / t.phases;

    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t i = 0, at = t.phases_at; i < t.phases; ++i) {
        const phase p = phase_at(words, at);
        const uint32_t times = rounds_done + (rounds_done * t.phases + i < done ? 1 : 0);

        l.received += p.receives ? times : 0;
        l.to_receive += p.receives ? t.rounds : 0;
        l.sent += p.sends ? times : 0;
        l.to_send += p.sends ? t.rounds : 0;
        at = p.end;
    }
}

MCA_COLL_GPU_DEVICE uint64_t message_at(const args_t &args, uint64_t area, uint32_t lane,
                                        uint32_t number)
{
    const uint32_t message = lane * MCA_COLL_GPU_LINK_DEPTH + number % MCA_COLL_GPU_LINK_DEPTH;

    return area + MCA_COLL_GPU_FLAG_BYTES + message * args.slots * args.pitch;
}

/* Waits for the calling thread's link, and publishes where its messages lie. */
MCA_COLL_GPU_DEVICE bool open_phase(const args_t &args, const phase &p, const link &shared)
{
    if (!p.receives && !p.sends) {
        return true;
    }
    const link l = shared;
    const auto ready = [&] { return l.is_ready(p.receives, p.sends); };
    origins &origin = block_shared<origins>();

    origin[MCA_COLL_GPU_FROM_MEMBER + l.ends.peer] =
        message_at(args, l.ends.our_area, l.ends.lane, l.received);
    origin[MCA_COLL_GPU_TO_MEMBER + l.ends.peer] =
        message_at(args, l.ends.their_area, l.ends.lane, l.sent);

    const bool open = nullptr == args.cursors ? spin_until(args.signals, ready) : ready();
    acquire(); /* pairs with the release in the peer's link::complete */
    return open;
}

/* The address of a slot, or of a buffer, for the piece that the block is moving. */
MCA_COLL_GPU_DEVICE uint64_t address_of(const args_t &args, uint64_t operand, uint32_t skew)
{
    const uint32_t kind = operand >> MCA_COLL_GPU_ORIGIN_SHIFT;
    const uint32_t in_message = uint32_t(operand) * args.pitch + skew;

    return block_shared<origins>()[kind] + (MCA_COLL_GPU_ADDRESS == kind ? operand : in_message);
}

/* Moves one piece of each of a phase's moves. */
using run_moves_t = void(const args_t &args, const program &words, const phase &p, uint32_t piece);

/* Returns whether the lane ran to its end. */
template <run_moves_t RunMoves>
MCA_COLL_GPU_DEVICE bool run_lane(const args_t &args, const program &words, uint32_t lane)
{
    const track t = track_of(args, words, lane);
    const uint32_t steps = t.rounds * t.phases;
    uint32_t step = 0 != args.resume ? load(&args.cursors[lane]) : 0;
    uint32_t round = 0 == step ? 0 : step / t.phases;
    uint32_t at = t.phases_at;
    link &l = block_shared<link[MCA_COLL_GPU_MAX_RANKS]>()[thread_index() % MCA_COLL_GPU_MAX_RANKS];

    if (thread_index() < args.members) {
        l = link{};
        l.ends = ends_of(words, args.members_at, args.member, lane);
        seek(l, words, t, step);
    }
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t skipped = round * t.phases; skipped < step; ++skipped) {
        at = phase_at(words, at).end;
    }
    barrier(); /* all have read the cursor */
    while (step < steps) {
        const phase p = phase_at(words, at);

        if (0 == thread_index()) {
            block_shared<origins>()[MCA_COLL_GPU_ADDRESS] =
                (uint64_t(round) * t.lanes + lane - t.first_lane) * t.piece;
        }
        if (barrier_any(!open_phase(args, p, l))) {
            break;
        }
        RunMoves(args, words, p, t.piece);
        drain();
        barrier();
        if (p.receives || p.sends) {
            l.complete(p.receives, p.sends);
        }

        at = p.end;
        if (++step == (round + 1) * t.phases) {
            ++round;
            at = t.phases_at;
        }
    }
    if (nullptr != args.cursors && 0 == thread_index()) {
        store(&args.cursors[lane], step);
    }
    return step == steps;
}

/* Every member takes its lanes in rising order, so waiting blocks cannot wait in a circle. */
template <run_moves_t RunMoves>
MCA_COLL_GPU_DEVICE void run_lanes(const args_t &args)
{
    await_stream(args.counters);

    const program words{args.near, args.far};
    const bool passed = nullptr == args.counters.epoch
                        || entry_barrier(args, args.counters, words, args.members_at);
    bool finished = passed;

    begin_block();
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t lane = block_index(); passed && lane < args.lanes; lane += grid_blocks()) {
        finished &= run_lane<RunMoves>(args, words, lane);
    }
    end_block(args.counters, args.signals, finished);
}

} // namespace coll_gpu

#endif
