/* Copies words from its arguments to device memory. It has one block. */
#include "kernels/kernels.h"
#include "kernels/platform.h"

namespace coll_gpu
{
namespace
{

MCA_COLL_GPU_DEVICE void upload(const mca_coll_gpu_upload_args_t &args)
{
    for (uint32_t i = thread_index(); i < args.count; i += block_threads()) {
        store(args.to + i, load_constant(args.words, nullptr, i));
    }
    release(); /* pairs with the acquire that begins the next kernel */
}

} // namespace
} // namespace coll_gpu

const void *mca_coll_gpu_upload_kernel(void)
{
    using namespace coll_gpu;
    return kernel_address<mca_coll_gpu_upload_args_t, upload, MCA_COLL_GPU_UPLOAD_THREADS>();
}
