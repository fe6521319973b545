/*
 * One lane's link to one other member: a queue of MCA_COLL_GPU_LINK_DEPTH messages each way.
 *
 * The sender writes a message into the receiver's slots and raises the receiver's `ready` flag.
 * The receiver consumes it and raises the sender's `freed` flag. Each side spins only on its own
 * memory, and no flag is raised that will not be awaited, so the last wait can clear it.
 */
#ifndef MCA_COLL_GPU_KERNELS_LINK_H
#define MCA_COLL_GPU_KERNELS_LINK_H

#include "kernels/move.h"
#include "kernels/signals.h"

namespace coll_gpu
{

struct link_ends {
    uint64_t our_area, their_area;
    uint32_t lane, self, peer;

    MCA_COLL_GPU_METHOD mca_coll_gpu_lane_flags_t *ours() const
    {
        return reinterpret_cast<mca_coll_gpu_lane_flags_t *>(our_area) + lane;
    }

    MCA_COLL_GPU_METHOD mca_coll_gpu_lane_flags_t *theirs() const
    {
        return reinterpret_cast<mca_coll_gpu_lane_flags_t *>(their_area) + lane;
    }
};

/* Thread m of a block looks after the link to member m. */
MCA_COLL_GPU_DEVICE link_ends ends_of(const program &words, uint32_t members_at, uint32_t self,
                                      uint32_t lane)
{
    const uint32_t at = members_at + thread_index() * MCA_COLL_GPU_MEMBER_WORDS;

    return {words[at + 1], words[at], lane, self, thread_index()};
}

/* Counts messages. */
struct link {
    link_ends ends;
    uint32_t received, to_receive;
    uint32_t sent, to_send;

    /* Both flags are read at once. */
    MCA_COLL_GPU_METHOD bool is_ready(bool receives, bool sends) const
    {
        const uint32_t ready = load_relaxed(&ends.ours()->ready[ends.peer]);
        const uint32_t freed = load_relaxed(&ends.ours()->freed[ends.peer]);

        return (!receives || ready > received)
               && (!sends || freed + MCA_COLL_GPU_LINK_DEPTH > sent);
    }

    /* The block has read the message, and has written the one that it sends. */
    MCA_COLL_GPU_METHOD void complete(bool receives, bool sends)
    {
        received += receives ? 1 : 0;
        sent += sends ? 1 : 0;

        const bool frees = receives && received + MCA_COLL_GPU_LINK_DEPTH <= to_receive;
        if (sends || frees) {
            release(); /* pairs with the acquire after the peer's wait */
            if (sends) {
                store_relaxed(&ends.theirs()->ready[ends.self], sent);
            }
            if (frees) {
                store_relaxed(&ends.theirs()->freed[ends.self], received);
            }
        }
        if (receives && received == to_receive) {
            clear_flag(&ends.ours()->ready[ends.peer]);
        }
        if (sends && sent == to_send) {
            clear_flag(&ends.ours()->freed[ends.peer]);
        }
    }
};

} // namespace coll_gpu

#endif
