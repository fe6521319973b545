/* Barriers among the blocks that have the same index on all members. */
#ifndef MCA_COLL_GPU_KERNELS_BARRIERS_H
#define MCA_COLL_GPU_KERNELS_BARRIERS_H

#include "kernels/link.h"

namespace coll_gpu
{

/* Raises a peer's flag, and waits for it to raise ours. */
MCA_COLL_GPU_DEVICE bool meet(const mca_coll_gpu_signals_t *signals, uint32_t *theirs,
                              uint32_t *ours)
{
    store_relaxed(theirs, 1);
    const bool met = spin_until(signals, [&] { return 0 != load_relaxed(ours); });

    clear_flag(ours);
    acquire(); /* pairs with the release before the peer's call */
    return met;
}

/* A kernel begins when the work before it on its stream is done. So once the same block of every
 * member has come, all their buffers are ready, and their earlier kernels are done with the link
 * areas. Returns false if the host aborts the wait. */
template <typename Args>
MCA_COLL_GPU_DEVICE bool entry_barrier(const Args &args, mca_coll_gpu_counters_t counters,
                                       const program &words, uint32_t members_at)
{
    bool passed = true;

    if (thread_index() < args.members && thread_index() != args.member) {
        const link_ends ends = ends_of(words, members_at, args.member, block_index());
        const uint32_t parity = launch_parity(counters);

        release_earlier_work();
        passed = meet(args.signals, &ends.theirs()->entered[parity][ends.self],
                      &ends.ours()->entered[parity][ends.peer]);
    }
    passed = !barrier_any(!passed);
    peers_have_begun(counters);
    return passed;
}

/* Ends a block that has worked in its peers' buffers. On the program's stream no host learns when
 * the peers are done with ours, so the block waits for that. It borrows a flag of the links. */
MCA_COLL_GPU_DEVICE void end_direct_block(const mca_coll_gpu_direct_args_t &args,
                                          mca_coll_gpu_counters_t counters, const program &words,
                                          bool passed)
{
    if (passed && nullptr != counters.epoch) {
        drain();
        barrier();
        if (thread_index() < args.members && thread_index() != args.member) {
            const link_ends ends = ends_of(words, args.words, args.member, block_index());

            release();
            passed = meet(args.signals, &ends.theirs()->freed[ends.self],
                          &ends.ours()->freed[ends.peer]);
        }
    }
    end_block(counters, args.signals, passed);
}

} // namespace coll_gpu

#endif
