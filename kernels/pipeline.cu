/*
 * Runs the tracks of a program, passing data between members through staging slots.
 *
 * Thread m of a block tends the link to member m. A phase waits until all its links are ready,
 * runs its moves, and signals all its links at once. A kernel that may not wait notes its place
 * and ends instead, and a later launch resumes there.
 */
#include "kernels/link.h"
#include "kernels/move.h"

namespace coll_gpu
{
namespace
{

using args_t = mca_coll_gpu_pipeline_args_t;

/* Where the current phase's messages lie. */
struct messages {
    uint64_t from[MCA_COLL_GPU_MAX_RANKS];
    uint64_t to[MCA_COLL_GPU_MAX_RANKS];
};

struct piece_operands {
    const args_t &args;
    const move &m;
    const messages &slots;
    uint64_t offset;

    MCA_COLL_GPU_METHOD uint64_t resolve(uint32_t i, const uint64_t *message) const
    {
        const uint64_t operand = word_at(args, m.operands_at + i);

        if (0 == (operand & MCA_COLL_GPU_LINK)) {
            return operand + offset;
        }
        return message[uint8_t(operand >> 8)] + uint8_t(operand) * args.pitch + m.skew;
    }

    MCA_COLL_GPU_METHOD uint64_t input(uint32_t i) const
    {
        return resolve(i, slots.from);
    }

    MCA_COLL_GPU_METHOD uint64_t output(uint32_t i) const
    {
        return resolve(m.inputs + i, slots.to);
    }
};

struct track {
    uint32_t first_lane, lanes, phases, phases_at, rounds, piece;
};

MCA_COLL_GPU_DEVICE track track_of(const args_t &args, uint32_t lane)
{
    uint32_t first_lane = 0;
    uint32_t at = args.tracks_at;

    while (lane >= uint16_t(word_at(args, at))) {
        first_lane = uint16_t(word_at(args, at));
        at += MCA_COLL_GPU_TRACK_WORDS;
    }
    const uint64_t head = word_at(args, at);
    const uint64_t size = word_at(args, at + 1);
    return {first_lane,     uint16_t(head) - first_lane, uint16_t(head >> 16), uint32_t(head >> 32),
            uint32_t(size), uint32_t(size >> 32)};
}

/* A phase as the calling thread's link sees it. */
struct phase {
    bool receives, sends;
    uint32_t moves_at, end;
};

MCA_COLL_GPU_DEVICE phase phase_at(const args_t &args, uint32_t at)
{
    const uint64_t mine = thread_index() < args.members ? uint64_t(1) << thread_index() : 0;
    const uint32_t moves_at = at + MCA_COLL_GPU_PHASE_WORDS;

    return {0 != (word_at(args, at) & mine), 0 != (word_at(args, at + 1) & mine), moves_at,
            moves_at + uint32_t(word_at(args, at + 2))};
}

/* Sets the calling thread's link to where it stands after `done` phases. */
MCA_COLL_GPU_DEVICE void wind(link &l, const args_t &args, const track &t, uint32_t done)
{
    const uint32_t rounds_done = 0 == done ? 0 : done / t.phases;

    l = link{};
    for (uint32_t i = 0, at = t.phases_at; i < t.phases; ++i) {
        const phase p = phase_at(args, at);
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

MCA_COLL_GPU_DEVICE link_ends ends_of(const args_t &args, uint32_t lane)
{
    const uint32_t at = args.members_at + thread_index() * MCA_COLL_GPU_MEMBER_WORDS;

    return {word_at(args, at + 1), word_at(args, at), lane, args.member, thread_index()};
}

/* Waits for the calling thread's link, and publishes where its messages lie. */
MCA_COLL_GPU_DEVICE bool open_phase(const args_t &args, const phase &p, const link &l,
                                    uint32_t lane)
{
    if (!p.receives && !p.sends) {
        return true;
    }
    const link_ends ends = ends_of(args, lane);
    const auto ready = [&] {
        return (!p.receives || l.can_receive(ends)) && (!p.sends || l.can_send(ends));
    };
    const bool open = nullptr == args.cursors ? spin_until(args.signals, ready) : ready();
    messages &slots = block_shared<messages>();

    acquire(); /* pairs with the release in the peer's link::complete */
    slots.from[ends.peer] = message_at(args, ends.our_area, lane, l.received);
    slots.to[ends.peer] = message_at(args, ends.their_area, lane, l.sent);
    return open;
}

MCA_COLL_GPU_DEVICE void run_moves(const args_t &args, const phase &p, uint64_t offset,
                                   uint32_t piece)
{
    crew block{thread_index(), block_threads()};

    for (uint32_t at = p.moves_at; at < p.end;) {
        const move m = move_at(args, at);

        if (offset < m.bytes) {
            run_move(m, m.bytes - offset < piece ? m.bytes - offset : piece,
                     piece_operands{args, m, block_shared<messages>(), offset}, block,
                     args.reduction);
        }
        at = m.end();
    }
}

/* Returns whether the lane ran to its end. */
MCA_COLL_GPU_DEVICE bool run_lane(const args_t &args, uint32_t lane)
{
    const track t = track_of(args, lane);
    const uint32_t steps = t.rounds * t.phases;
    uint32_t step = 0 != args.resume ? load(&args.cursors[lane]) : 0;
    uint32_t round = 0 == step ? 0 : step / t.phases;
    uint32_t at = t.phases_at;
    link l;

    wind(l, args, t, step);
    for (uint32_t skipped = round * t.phases; skipped < step; ++skipped) {
        at = phase_at(args, at).end;
    }
    barrier(); /* all have read the cursor, and are done with the last lane's messages */
    while (step < steps) {
        const phase p = phase_at(args, at);

        if (barrier_any(!open_phase(args, p, l, lane))) {
            break;
        }
        run_moves(args, p, (uint64_t(round) * t.lanes + lane - t.first_lane) * t.piece, t.piece);
        drain();
        barrier();
        if (p.receives || p.sends) {
            l.complete(ends_of(args, lane), p.receives, p.sends);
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
MCA_COLL_GPU_DEVICE void pipeline(const args_t &args)
{
    bool finished = true;

    begin_block();
    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t lane = block_index(); lane < args.lanes; lane += grid_blocks()) {
        finished &= run_lane(args, lane);
    }
    end_block(args.signals, finished);
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_pipeline_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, pipeline, MCA_COLL_GPU_MAX_THREADS,
                          MCA_COLL_GPU_BLOCKS_PER_UNIT>();
}
