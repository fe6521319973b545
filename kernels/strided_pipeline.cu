/* The pipeline for strided moves. Data is packed while it lies in a slot. */
#include "kernels/pipeline.h"
#include "kernels/strided.h"

namespace coll_gpu
{
namespace
{

MCA_COLL_GPU_DEVICE void run_strided_moves(const args_t &args, const program &words, const phase &p,
                                           uint32_t piece)
{
    const uint64_t offset = block_shared<origins>()[MCA_COLL_GPU_ADDRESS];
    thread_group block{thread_index(), block_threads()};

    MCA_COLL_GPU_KEEP_ROLLED
    for (uint32_t at = p.moves_at; at < p.end;) {
        const strided_move m = strided_move_at(words, at);
        const auto places = [&](uint32_t i) MCA_COLL_GPU_LAMBDA {
            const place whole =
                place_at(words, m.operands_at + i * MCA_COLL_GPU_STRIDED_OPERAND_WORDS);

            return 0 != whole.strides_at
                       ? place{whole.base, whole.skipped + offset, whole.strides_at}
                       : place{address_of(args, whole.base, m.shape.skew), 0, 0};
        };

        if (offset < m.bytes) {
            run_strided_move(words, m.shape, m.bytes - offset < piece ? m.bytes - offset : piece,
                             places, block);
        }
        at += m.shape.words;
    }
}

MCA_COLL_GPU_DEVICE void strided_pipeline(const args_t &args)
{
    run_lanes<run_strided_moves>(args);
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_strided_pipeline_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, strided_pipeline, MCA_COLL_GPU_MAX_THREADS>();
}
