#include "call/across.h"

#include "base/resume.h"
#include "device/pack.h"

#include <stdlib.h>

mca_coll_gpu_across_t *mca_coll_gpu_across_new(mca_coll_gpu_local_t *local)
{
    const mca_coll_gpu_map_t *map = &local->node.map;
    const size_t starts = map->nodes + 1;
    mca_coll_gpu_across_t *across =
        calloc(1, sizeof(*across) + map->nodes * sizeof(*across->node_shares)
                      + MCA_COLL_GPU_NET_TRANSFERS * starts * sizeof(size_t));
    if (NULL == across) {
        return NULL;
    }
    across->local = local;
    across->map = map;
    across->node_shares = (mca_coll_gpu_node_share_t *) (across + 1);
    for (int i = 0; i < MCA_COLL_GPU_NET_TRANSFERS; ++i) {
        across->transfers[i].map = map;
        across->transfers[i].starts = (size_t *) (across->node_shares + map->nodes) + i * starts;
        across->transfers[i].slot = i;
    }
    return across;
}

void mca_coll_gpu_across_free(mca_coll_gpu_across_t *across)
{
    free(across);
}

void mca_coll_gpu_view(mca_coll_gpu_across_t *across, int side, const char *at, size_t bytes,
                       const mca_coll_gpu_memory_t *memory)
{
    mca_coll_gpu_buffer_of(&across->views[side], at, bytes, MPI_BYTE);
    if (NULL != memory && 0 != bytes) {
        across->views[side].memory = *memory;
    }
}

/* A short call's rail is the node's first rank, which launches kernels itself, so they can work in
 * its pinned bay. Where the CPU can read the inputs, that is faster than any launch. */
static bool kernels_use_bay(const mca_coll_gpu_across_t *across, int side)
{
    const mca_coll_gpu_buffer_t *input = &across->call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_buffer_t *read =
        0 != input->bytes ? input : &across->call->buffers[MCA_COLL_GPU_OUTPUT];

    return across->on_device
           && (MCA_COLL_GPU_INPUT == side
               || !mca_coll_gpu_reads_by_cpu(&read->memory, across->call->bytes));
}

void mca_coll_gpu_view_flight(mca_coll_gpu_across_t *across, int side,
                              const mca_coll_gpu_transfer_t *transfer, mca_coll_gpu_range_t range)
{
    const mca_coll_gpu_net_staging_t *staging = across->staging;
    const mca_coll_gpu_memory_t pinned = {.context = staging->device.context};

    if (!mca_coll_gpu_has_rail(across)) {
        mca_coll_gpu_view(across, side, NULL, 0, NULL);
    } else if (!transfer->on_device && kernels_use_bay(across, side)) {
        mca_coll_gpu_view(across, side,
                          staging->host_on_device + (transfer->data - staging->host) + range.at,
                          range.bytes, &pinned);
    } else {
        mca_coll_gpu_view(across, side, transfer->data + range.at, range.bytes,
                          transfer->on_device ? &staging->device : NULL);
    }
}

static bool is_on(const mca_coll_gpu_buffer_t *buffer, mca_coll_gpu_context_t context)
{
    return 0 != context && (0 == buffer->bytes || context == buffer->memory.context);
}

/* Returns whether the call is ours to serve. Types and operations are the same on all ranks. */
static bool begin(mca_coll_gpu_across_t *across, mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_buffer_t *buffers = call->buffers;

    across->call = call;
    across->reduction = mca_coll_gpu_describe_post(call, &across->post);
    if (!across->post.suits_host || (NULL != call->args.op && !ompi_op_is_commute(call->args.op))) {
        call->outcome.reason =
            across->post.suits_host ? MCA_COLL_GPU_IN_RANK_ORDER : MCA_COLL_GPU_ODD_REDUCTION;
        return false;
    }
    const bool kernels =
        MCA_COLL_GPU_NO_REASON == across->post.reason && MCA_COLL_GPU_HOST != across->post.forced;

    if (NULL
        == (across->staging =
                mca_coll_gpu_net_staging_acquire(kernels ? mca_coll_gpu_call_context(call) : 0))) {
        call->outcome.rc = OMPI_ERR_OUT_OF_RESOURCE;
        return false;
    }
    across->on_device = kernels
                        && is_on(&buffers[MCA_COLL_GPU_INPUT], across->staging->device.context)
                        && is_on(&buffers[MCA_COLL_GPU_OUTPUT], across->staging->device.context);
    across->is_short = call->bytes <= mca_coll_gpu_params.net_short_max;
    across->rails = across->is_short ? 1 : across->map->fewest;
    across->course =
        NULL != call->args.op ? &mca_coll_gpu_reduce_across : &mca_coll_gpu_gather_across;
    across->collected = across->spread = 0;
    across->rc = OMPI_SUCCESS;
    across->copying = across->delivers = false;
    call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_AUTO};
    for (int i = 0; i < MCA_COLL_GPU_NET_TRANSFERS; ++i) {
        across->transfers[i].on_device = across->on_device && !across->is_short;
    }
    across->course->begin(across);
    if (0 == ompi_comm_rank(call->args.comm)) {
        MCA_COLL_GPU_TRACE(1, "%s of %zu bytes across %d nodes: %zu chunks on %d rails",
                           mca_coll_gpu_call_name(call), call->bytes, across->map->nodes,
                           across->chunks, across->rails);
    }
    return true;
}

static bool has_failed(const mca_coll_gpu_across_t *across)
{
    return OMPI_SUCCESS != across->call->outcome.rc;
}

static bool copies_done(mca_coll_gpu_across_t *across)
{
    if (across->copying && mca_coll_gpu_both_idle(across->streams, &across->rc)) {
        across->copying = false;
        mca_coll_gpu_node_save_cause(&across->local->node, across->rc);
    }
    return !across->copying;
}

static void open_stage(mca_coll_gpu_across_t *across, bool collects)
{
    mca_coll_gpu_stage_t *stage = &across->local->stage;

    stage->call = across->call;
    stage->is_whole = false;
    stage->buffers = across->views;
    stage->post = across->post;
    stage->task.reduction = collects ? across->reduction : MCA_COLL_GPU_COPY;
    if (OMPI_SUCCESS != across->rc) {
        stage->post.reason = MAX(stage->post.reason, MCA_COLL_GPU_FAULT);
    }
}

/* After a failure that the whole node knows of, only the flights go on. */
static bool stage_done(mca_coll_gpu_across_t *across)
{
    mca_coll_gpu_outcome_t *outcome = &across->call->outcome;

    if (has_failed(across)) {
        return true;
    }
    if (!mca_coll_gpu_local_serve(across->local)) {
        return false;
    }
    if (MCA_COLL_GPU_HOST != outcome->algorithm
        || OMPI_SUCCESS != across->local->stage.outcome.rc) {
        *outcome = across->local->stage.outcome;
    }
    return true;
}

/* Such a call has nothing else to do while it sends. */
static bool may_block(const mca_coll_gpu_across_t *across)
{
    return 1 == across->chunks && mca_coll_gpu_blocks(across->call)
           && 0 == mca_coll_gpu_params.wait_notice;
}

static void take_off(mca_coll_gpu_across_t *across, mca_coll_gpu_transfer_t *transfer, int tag)
{
    transfer->exchange =
        (mca_coll_gpu_exchange_t){.comm = across->call->args.comm, .tag = tag - transfer->slot};
    transfer->may_block = may_block(across);
    transfer->staging = across->staging;
    transfer->reduction = across->reduction;
    transfer->op = across->call->args.op;
    transfer->type = across->call->args.type;
    transfer->failed = has_failed(across);
    transfer->under_way =
        mca_coll_gpu_has_rail(across) && !mca_coll_gpu_transfer_progress(transfer);
}

static bool has_landed(mca_coll_gpu_across_t *across, const mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_step_t *step = &transfer->step;

    if (transfer->under_way) {
        mca_coll_gpu_notice(&across->local->notice, across->call,
                            mca_coll_gpu_ranks_on(
                                across->map, 0 != step->in.blocks ? step->in.node : step->out.node),
                            bit(across->map->local_rank));
    }
    return !transfer->under_way;
}

static void land(mca_coll_gpu_across_t *across, const mca_coll_gpu_transfer_t *transfer)
{
    if (transfer->failed && !has_failed(across) && OMPI_SUCCESS == across->rc) {
        across->rc = mca_coll_gpu_node_save_cause(&across->local->node,
                                                  mca_coll_gpu_fail("%s", transfer->cause));
    }
}

static mca_coll_gpu_transfer_t *transfer_of(mca_coll_gpu_across_t *across, size_t chunk)
{
    return &across->transfers[chunk % MCA_COLL_GPU_NET_TRANSFERS];
}

static void end(mca_coll_gpu_across_t *across)
{
    if (OMPI_SUCCESS != across->rc && !has_failed(across)) {
        mca_coll_gpu_tell_failure(across->call, across->local->node.cause);
        across->call->outcome.rc = MPI_ERR_OTHER;
    }
    if (NULL != across->course->end) {
        across->course->end(across);
    }
    mca_coll_gpu_net_staging_release(across->staging);
}

/* All ranks of a node take the stages in the same order, whenever their flights land. */
bool mca_coll_gpu_across_serve(mca_coll_gpu_across_t *across, mca_coll_gpu_call_t *call, int tag)
{
    for (int i = 0; i < MCA_COLL_GPU_NET_TRANSFERS; ++i) {
        across->transfers[i].under_way = across->transfers[i].under_way
                                         && !mca_coll_gpu_transfer_progress(&across->transfers[i]);
    }
    RESUMABLE (across->at) {
        if (!begin(across, call)) {
            return DONE;
        }
        AWAIT(copies_done(across));
        while (across->spread < across->chunks) {
            if (across->collected
                < MIN(across->chunks, across->spread + MCA_COLL_GPU_NET_TRANSFERS)) {
                across->course->collect(across, across->collected,
                                        transfer_of(across, across->collected));
                AWAIT(copies_done(across));
                open_stage(across, true);
                AWAIT(stage_done(across));
                if (0 != across->local->minutes.odd_rank) {
                    break; /* the node's ranks do not even agree on the chunks */
                }
                take_off(across, transfer_of(across, across->collected++), tag);
                continue;
            }
            across->local->notice = (mca_coll_gpu_notice_t){0};
            AWAIT(has_landed(across, transfer_of(across, across->spread)));
            land(across, transfer_of(across, across->spread));
            across->course->spread(across, across->spread, transfer_of(across, across->spread));
            open_stage(across, false);
            AWAIT(stage_done(across));
            if (across->delivers && !has_failed(across)) {
                across->course->deliver(across, across->spread,
                                        transfer_of(across, across->spread));
                AWAIT(copies_done(across));
            }
            ++across->spread;
        }
        end(across);
    }
    return DONE;
}
