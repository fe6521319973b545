#include "net/transfer.h"

#include "base/messages.h"
#include "base/resume.h"
#include "device/buffer.h"
#include "net/transport.h"

#include <stdio.h>
#include <string.h>

enum {
    INCOMING =
        MCA_COLL_GPU_NET_SLOT_BYTES / 2 /* where in a slot blocks arrive that are to be reduced */
};

/* Device data that the PML cannot take travels from a mirror in the slot's host memory. */
static bool is_mirrored(const mca_coll_gpu_transfer_t *transfer)
{
    return transfer->on_device && !mca_coll_gpu_pml_takes_device_memory();
}

static char *slot_in(const mca_coll_gpu_transfer_t *transfer, char *memory)
{
    return memory + (size_t) transfer->slot * MCA_COLL_GPU_NET_SLOT_BYTES;
}

/* The second range is what runs on from the first block. */
static void ranges_of(const mca_coll_gpu_transfer_t *transfer, mca_coll_gpu_message_t message,
                      mca_coll_gpu_range_t ranges[2])
{
    const int end = MIN(message.first + message.blocks, transfer->map->nodes);
    const size_t *starts = transfer->starts;

    ranges[0] = (mca_coll_gpu_range_t){starts[message.first], starts[end] - starts[message.first]};
    ranges[1] = (mca_coll_gpu_range_t){0, starts[message.first + message.blocks - end]};
}

static void post_messages(mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_map_t *map = transfer->map;
    const mca_coll_gpu_step_t *step = &transfer->step;
    const bool from_device = transfer->on_device && !is_mirrored(transfer);
    char *slot =
        slot_in(transfer, from_device ? transfer->staging->device.base : transfer->staging->host);
    char *wire = is_mirrored(transfer) ? slot : transfer->data;
    mca_coll_gpu_range_t in[2], out[2];

    /* If the send blocks, UCX sends host memory eagerly up to a far greater size. That saves the
     * round trip of a rendezvous. */
    transfer->exchange.sends_block = transfer->may_block && !from_device;
    ranges_of(transfer, step->in, in);
    ranges_of(transfer, step->out, out);
    for (int i = 0; i < 2; ++i) {
        if (0 != in[i].bytes) {
            mca_coll_gpu_receive(&transfer->exchange,
                                 (step->reduces ? slot + INCOMING : wire) + in[i].at, in[i].bytes,
                                 mca_coll_gpu_ranks_on(map, step->in.node)[map->local_rank]);
        }
    }
    for (int i = 0; i < 2; ++i) {
        if (0 != out[i].bytes) {
            mca_coll_gpu_send(&transfer->exchange, wire + out[i].at,
                              transfer->failed ? 0 : out[i].bytes,
                              mca_coll_gpu_ranks_on(map, step->out.node)[map->local_rank]);
        }
    }
}

static void check(mca_coll_gpu_transfer_t *transfer)
{
    if (transfer->failed) {
        return;
    }
    transfer->failed = true;
    if (OMPI_SUCCESS != transfer->rc) {
        snprintf(transfer->cause, sizeof(transfer->cause), "%s", mca_coll_gpu_cause());
    } else if (OMPI_SUCCESS != transfer->exchange.rc) {
        snprintf(transfer->cause, sizeof(transfer->cause),
                 "a message between nodes failed with error %d", transfer->exchange.rc);
    } else if (0 != transfer->exchange.missing) {
        snprintf(transfer->cause, sizeof(transfer->cause),
                 "another node has failed, or is not making the same call");
    } else {
        transfer->failed = false;
    }
}

/* The lower node's operand goes on the left, so that two partners get the same bits. */
static void reduce_on_host(const mca_coll_gpu_transfer_t *transfer)
{
    const opal_datatype_t *type = &transfer->type->super;
    const bool ours_first = MCA_COLL_GPU_RECURSIVE_DOUBLING == transfer->schedule
                            && transfer->map->node < transfer->step.in.node;
    mca_coll_gpu_range_t ranges[2];

    ranges_of(transfer, transfer->step.in, ranges);
    for (int i = 0; i < 2; ++i) {
        char *ours = transfer->data + ranges[i].at, *theirs = ours + INCOMING;

        if (0 != ranges[i].bytes) {
            ompi_op_reduce(transfer->op,
                           mca_coll_gpu_address(ours_first ? ours : theirs, -type->true_lb),
                           mca_coll_gpu_address(ours_first ? theirs : ours, -type->true_lb),
                           ranges[i].bytes / type->size, transfer->type);
            memcpy(ours, theirs, ours_first ? ranges[i].bytes : 0);
        }
    }
}

static void plan_reduction(mca_coll_gpu_transfer_t *transfer)
{
    const bool mirrored = is_mirrored(transfer);
    char *slot = slot_in(transfer, mirrored ? transfer->staging->host_on_device
                                            : transfer->staging->device.base);

    transfer->copy = (mca_coll_gpu_local_copy_t){{slot + INCOMING, transfer->data},
                                                 {transfer->data, mirrored ? slot : NULL},
                                                 .reduction = transfer->reduction};
    ranges_of(transfer, transfer->step.in, transfer->copy.ranges);
}

/* Before the exchange, mirrors the blocks that are sent before any reduction has done so. After it,
 * copies the received blocks to the device. */
static void plan_mirroring(mca_coll_gpu_transfer_t *transfer, bool outwards)
{
    const int nodes = transfer->map->nodes, node = transfer->map->node;
    char *mirror = slot_in(transfer, transfer->staging->host_on_device);
    mca_coll_gpu_message_t blocks = {.first = (node + 1) % nodes, .blocks = nodes - 1};

    if (outwards && MCA_COLL_GPU_BRUCK_ALLGATHER == transfer->schedule) {
        blocks = (mca_coll_gpu_message_t){.first = node, .blocks = 1};
    } else if (outwards) {
        const int reduced = mca_coll_gpu_step(transfer->schedule, nodes, node, 0).in.blocks;

        blocks =
            (mca_coll_gpu_message_t){.first = (node + reduced) % nodes, .blocks = nodes - reduced};
    }
    transfer->copy = (mca_coll_gpu_local_copy_t){{outwards ? transfer->data : mirror},
                                                 {outwards ? mirror : transfer->data},
                                                 .reduction = MCA_COLL_GPU_COPY};
    ranges_of(transfer, blocks, transfer->copy.ranges);
}

static bool local_copy_done(mca_coll_gpu_transfer_t *transfer)
{
    if (!transfer->failed
        && !mca_coll_gpu_net_staging_copy(transfer->staging, &transfer->copy, &transfer->rc)) {
        return false;
    }
    check(transfer);
    return true;
}

bool mca_coll_gpu_transfer_progress(mca_coll_gpu_transfer_t *transfer)
{
    const int nodes = transfer->map->nodes;

    RESUMABLE (transfer->at) {
        transfer->rc = OMPI_SUCCESS;
        if (is_mirrored(transfer)) {
            plan_mirroring(transfer, true);
            AWAIT(local_copy_done(transfer));
        }
        for (transfer->index = 0; transfer->index < mca_coll_gpu_steps(transfer->schedule, nodes);
             ++transfer->index) {
            transfer->step =
                mca_coll_gpu_step(transfer->schedule, nodes, transfer->map->node, transfer->index);
            post_messages(transfer);
            AWAIT(mca_coll_gpu_exchanged(&transfer->exchange));
            check(transfer);
            if (transfer->step.reduces && transfer->on_device) {
                plan_reduction(transfer);
                AWAIT(local_copy_done(transfer));
            } else if (transfer->step.reduces && !transfer->failed) {
                reduce_on_host(transfer);
            }
        }
        if (is_mirrored(transfer)) {
            plan_mirroring(transfer, false);
            AWAIT(local_copy_done(transfer));
        }
    }
    return DONE;
}
