#include "internode/chunks.h"

#include "device/pack.h"

void mca_coll_gpu_set_stage_buffer(mca_coll_gpu_internode_t *internode, int side, const char *at,
                                   size_t bytes, const mca_coll_gpu_memory_t *memory)
{
    mca_coll_gpu_buffer_of(&internode->stage_buffers[side], at, bytes, MPI_BYTE);
    if (NULL != memory && 0 != bytes) {
        internode->stage_buffers[side].memory = *memory;
    }
}

/* A short call has one rail, on the node's first rank. That rank always launches kernels itself, so
 * they can work in its pinned slot. But where the CPU can read the inputs, that beats any launch.
 */
static bool kernels_use_pinned_slot(const mca_coll_gpu_internode_t *internode, int side)
{
    const mca_coll_gpu_buffer_t *input = &internode->call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_buffer_t *read =
        0 != input->bytes ? input : &internode->call->buffers[MCA_COLL_GPU_OUTPUT];

    return internode->on_device
           && (MCA_COLL_GPU_INPUT == side
               || !mca_coll_gpu_reads_by_cpu(&read->memory, internode->call->args.bytes));
}

void mca_coll_gpu_set_stage_buffer_in_transfer(mca_coll_gpu_internode_t *internode, int side,
                                               const mca_coll_gpu_transfer_t *transfer,
                                               mca_coll_gpu_range_t range)
{
    const mca_coll_gpu_net_staging_t *staging = internode->staging;
    const mca_coll_gpu_memory_t pinned = {.context = staging->device.context};

    if (!mca_coll_gpu_has_rail(internode)) {
        mca_coll_gpu_set_stage_buffer(internode, side, NULL, 0, NULL);
    } else if (!transfer->on_device && kernels_use_pinned_slot(internode, side)) {
        mca_coll_gpu_set_stage_buffer(
            internode, side, staging->host_on_device + (transfer->data - staging->host) + range.at,
            range.bytes, &pinned);
    } else {
        mca_coll_gpu_set_stage_buffer(internode, side, transfer->data + range.at, range.bytes,
                                      transfer->on_device ? &staging->device : NULL);
    }
}
