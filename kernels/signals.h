/* How a block begins, waits and ends. */
#ifndef MCA_COLL_GPU_KERNELS_SIGNALS_H
#define MCA_COLL_GPU_KERNELS_SIGNALS_H

#include "kernels/kernels.h"
#include "kernels/platform.h"

namespace coll_gpu
{

/* Pairs with the release of whatever produced the buffers, which may be another GPU. A launch
 * alone is no system-scope acquire on AMD. */
MCA_COLL_GPU_DEVICE void begin_block()
{
    acquire();
}

/* Spins until `arrived` holds. Returns false if the host aborts the kernel first. */
template <typename Condition>
MCA_COLL_GPU_DEVICE bool spin_until(const mca_coll_gpu_signals_t *signals, const Condition &arrived)
{
    constexpr uint32_t spins_between_host_reads = 256;

    for (uint32_t spins = 1; !arrived(); ++spins) {
        if (0 == spins % spins_between_host_reads && 0 != load_relaxed(signals->abort)) {
            return false;
        }
        nap();
    }
    return true;
}

/* All threads of the block call this. The release pairs with the host's acquiring read of the
 * status. */
MCA_COLL_GPU_DEVICE void end_block(mca_coll_gpu_signals_t *signals, bool finished)
{
    drain();
    const bool stopped = barrier_any(!finished);
    if (0 == thread_index()) {
        release();
        if (nullptr != signals) {
            store_relaxed(signals->status[block_index()],
                          stopped ? MCA_COLL_GPU_STOPPED : MCA_COLL_GPU_FINISHED);
        }
    }
}

} // namespace coll_gpu

#endif
