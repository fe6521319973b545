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

/* The counters are passed by value below. With a reference, nvcc 13.0 never ends. */

/* A kernel's first act. */
MCA_COLL_GPU_DEVICE void await_stream(mca_coll_gpu_counters_t counters)
{
    if (nullptr != counters.epoch) {
        await_previous_kernel();
    }
}

/* The next kernel's blocks take room on the GPU while they wait for ours. So they may come only
 * once the peers' blocks that we wait for have begun. */
MCA_COLL_GPU_DEVICE void peers_have_begun(mca_coll_gpu_counters_t counters)
{
    if (nullptr != counters.epoch) {
        let_next_kernel_begin();
    }
}

/* 1 in every other launch on the program's stream, and otherwise 0. The counter stays short of the
 * next launch's values until this block has ended too. */
MCA_COLL_GPU_DEVICE uint32_t launch_parity(mca_coll_gpu_counters_t counters)
{
    return nullptr != counters.epoch ? load(counters.epoch) / MCA_COLL_GPU_LAUNCH_STEP % 2 : 0;
}

MCA_COLL_GPU_DEVICE void count_block(mca_coll_gpu_counters_t counters,
                                     mca_coll_gpu_signals_t *signals)
{
    const uint32_t share = 0 == block_index() ? MCA_COLL_GPU_LAUNCH_STEP + 1 - grid_blocks() : 1;

    fetch_add(counters.epoch, share);
    if (nullptr != counters.ended) {
        const uint32_t ended = fetch_add(counters.ended, share) + share;

        if (0 == ended % MCA_COLL_GPU_LAUNCH_STEP) {
            report(signals->status[0], ended);
        }
    }
}

/* All threads of the block call this. The release pairs with the host's acquiring read of the
 * status. */
MCA_COLL_GPU_DEVICE void end_block(mca_coll_gpu_counters_t counters,
                                   mca_coll_gpu_signals_t *signals, bool finished)
{
    drain();
    const bool stopped = barrier_any(!finished);

    if (0 == thread_index() && nullptr != counters.epoch) {
        count_block(counters, signals);
    } else if (0 == thread_index()) {
        release();
        if (nullptr != signals) {
            store_relaxed(signals->status[block_index()],
                          stopped ? MCA_COLL_GPU_STOPPED : MCA_COLL_GPU_FINISHED);
        }
    }
}

} // namespace coll_gpu

#endif
