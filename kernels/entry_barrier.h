/* The one wait of a kernel that works in its peers' buffers. */
#ifndef MCA_COLL_GPU_KERNELS_ENTRY_BARRIER_H
#define MCA_COLL_GPU_KERNELS_ENTRY_BARRIER_H

#include "kernels/link.h"

namespace coll_gpu
{

/* A kernel begins when the work before it on its stream is done. So once the same block of every
 * member has come, all their buffers are ready. Returns false if the host aborts the wait. */
MCA_COLL_GPU_DEVICE bool entry_barrier(const mca_coll_gpu_direct_args_t &args, const program &words)
{
    bool passed = true;

    if (thread_index() < args.members && thread_index() != args.member) {
        const link_ends ends = ends_of(words, args.words, args.member, block_index());
        uint32_t *theirs = &ends.ours()->ready[ends.peer];

        release_earlier_work(); /* pairs with the acquire after the peer's wait */
        store_relaxed(&ends.theirs()->ready[ends.self], 1);
        passed = spin_until(args.signals, [&] { return 0 != load_relaxed(theirs); });
        clear_flag(theirs);
        acquire();
    }
    return !barrier_any(!passed);
}

} // namespace coll_gpu

#endif
