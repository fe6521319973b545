/* Packs and unpacks the runs of a derived datatype, leaving its gaps untouched. */
#include "kernels/access.h"
#include "kernels/signals.h"

namespace coll_gpu
{
namespace
{

using args_t = mca_coll_gpu_scatter_args_t;

MCA_COLL_GPU_DEVICE void scatter(const args_t &args)
{
    const uint32_t thread = block_index() * block_threads() + thread_index();
    const uint32_t index = thread / MCA_COLL_GPU_SCATTER_GROUP;

    begin_block();
    if (index < args.count) {
        const mca_coll_gpu_run_t *run = &args.runs[index];
        const auto spread = reinterpret_cast<uint64_t>(load(&run->at));
        const auto packed = reinterpret_cast<uint64_t>(args.packed) + load(&run->packed_at);
        const uint64_t from = 0 != args.unpack ? packed : spread;
        const uint64_t to = 0 != args.unpack ? spread : packed;
        const uint32_t bytes = load(&run->bytes);

        for (uint32_t at = thread % MCA_COLL_GPU_SCATTER_GROUP * sizeof(pack); at < bytes;
             at += MCA_COLL_GPU_SCATTER_GROUP * sizeof(pack)) {
            const uint32_t mask = mask_before(at, bytes);

            store_pack(to + at, load_pack(from + at, mask), mask);
        }
    }
    release(); /* pairs with the host's wait for the stream */
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_scatter_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<args_t, scatter, MCA_COLL_GPU_SCATTER_THREADS>();
}
