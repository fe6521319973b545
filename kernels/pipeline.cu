/* The pipeline for moves without gaps, which may reduce. */
#include "kernels/pipeline.h"

namespace coll_gpu
{
namespace
{

MCA_COLL_GPU_DEVICE void run_moves(const args_t &args, const program &words, const phase &p,
                                   uint32_t piece)
{
    const uint64_t offset = block_shared<origins>()[MCA_COLL_GPU_ADDRESS];
    thread_group block{thread_index(), block_threads()};

    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t at = p.moves_at; at < p.end;) {
        const move m = move_at(words, at);
        const auto operands = [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            return address_of(args, words[m.operands_at + i], m.shape.skew);
        };

        if (offset < m.bytes) {
            run_move<moves::staged>(m.shape, m.bytes - offset < piece ? m.bytes - offset : piece,
                                    operands, block, args.reduction);
        }
        at = m.end();
    }
}

MCA_COLL_GPU_DEVICE void pipeline(const args_t &args)
{
    run_lanes<run_moves>(args);
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_pipeline_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, pipeline, MCA_COLL_GPU_MAX_THREADS>();
}
