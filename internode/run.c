#include "internode/run.h"

#include "base/resume.h"
#include "call/ordering.h"

#include <stdlib.h>

mca_coll_gpu_internode_t *mca_coll_gpu_internode_new(mca_coll_gpu_intranode_t *intranode)
{
    const mca_coll_gpu_map_t *map = &intranode->setup.node.map;
    const size_t starts = map->nodes + 1;
    mca_coll_gpu_internode_t *internode =
        calloc(1, sizeof(*internode) + map->nodes * sizeof(*internode->node_shares)
                      + MCA_COLL_GPU_NET_TRANSFERS * starts * sizeof(size_t));
    if (NULL == internode) {
        return NULL;
    }
    internode->intranode = intranode;
    internode->map = map;
    internode->node_shares = (mca_coll_gpu_node_share_t *) (internode + 1);
    for (int i = 0; i < MCA_COLL_GPU_NET_TRANSFERS; ++i) {
        internode->transfers[i].map = map;
        internode->transfers[i].starts =
            (size_t *) (internode->node_shares + map->nodes) + i * starts;
        internode->transfers[i].slot = i;
    }
    return internode;
}

void mca_coll_gpu_internode_free(mca_coll_gpu_internode_t *internode)
{
    free(internode);
}

static bool is_on(const mca_coll_gpu_buffer_t *buffer, mca_coll_gpu_context_t context)
{
    return 0 != context && (0 == buffer->bytes || context == buffer->memory.context);
}

/* Returns whether the call is ours to serve. Types and operations are the same on all ranks. */
static bool begin(mca_coll_gpu_internode_t *internode, mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_buffer_t *buffers = call->buffers;

    internode->call = call;
    internode->reduction = mca_coll_gpu_describe_post(call, &internode->post);
    if (!mca_coll_gpu_has_flag(&internode->post, MCA_COLL_GPU_SUITS_HOST)
        || mca_coll_gpu_needs_rank_order(&call->args)) {
        call->outcome.reason = mca_coll_gpu_has_flag(&internode->post, MCA_COLL_GPU_SUITS_HOST)
                                   ? MCA_COLL_GPU_IN_RANK_ORDER
                                   : MCA_COLL_GPU_UNSLICEABLE_TYPE;
        return false;
    }
    const bool kernels = MCA_COLL_GPU_NO_REASON == internode->post.reason
                         && MCA_COLL_GPU_HOST != internode->post.forced;

    if (NULL
        == (internode->staging =
                mca_coll_gpu_net_staging_acquire(kernels ? mca_coll_gpu_call_context(call) : 0))) {
        call->outcome.rc = OMPI_ERR_OUT_OF_RESOURCE;
        return false;
    }
    internode->on_device =
        kernels && is_on(&buffers[MCA_COLL_GPU_INPUT], internode->staging->device.context)
        && is_on(&buffers[MCA_COLL_GPU_OUTPUT], internode->staging->device.context);
    internode->is_short = call->args.bytes <= mca_coll_gpu_params.net_short_max;
    internode->rails = internode->is_short ? 1 : internode->map->fewest;
    internode->stages = mca_coll_gpu_is_reduction(&call->args) ? &mca_coll_gpu_reduction_stages
                                                               : &mca_coll_gpu_gather_stages;
    internode->started = internode->finished = 0;
    internode->rc = OMPI_SUCCESS;
    internode->copying = internode->unpacks = false;
    call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_AUTO};
    for (int i = 0; i < MCA_COLL_GPU_NET_TRANSFERS; ++i) {
        internode->transfers[i].on_device = internode->on_device && !internode->is_short;
    }
    internode->stages->begin(internode);
    if (0 == ompi_comm_rank(call->args.comm)) {
        MCA_COLL_GPU_TRACE(1, "%s of %zu bytes across %d nodes: %zu chunks on %d rails",
                           mca_coll_gpu_name_of(&call->args), call->args.bytes,
                           internode->map->nodes, internode->chunks, internode->rails);
    }
    return true;
}

static bool has_failed(const mca_coll_gpu_internode_t *internode)
{
    return OMPI_SUCCESS != internode->call->outcome.rc;
}

static bool copies_done(mca_coll_gpu_internode_t *internode)
{
    if (internode->copying && mca_coll_gpu_await_earlier_work(internode->call, &internode->rc)
        && mca_coll_gpu_both_idle(internode->streams, &internode->rc)) {
        internode->copying = false;
        mca_coll_gpu_node_save_cause(&internode->intranode->setup.node, internode->rc);
    }
    return !internode->copying;
}

static void open_stage(mca_coll_gpu_internode_t *internode, bool is_first)
{
    mca_coll_gpu_stage_t *stage = &internode->intranode->stage;

    stage->call = internode->call;
    stage->is_whole = false;
    stage->buffers = internode->stage_buffers;
    stage->post = internode->post;
    stage->task.reduction = is_first ? internode->reduction : MCA_COLL_GPU_COPY;
    if (OMPI_SUCCESS != internode->rc) {
        stage->post.reason = MAX(stage->post.reason, MCA_COLL_GPU_FAULT);
    }
}

/* After a failure that the whole node knows of, the stages are skipped. The transfers go on,
 * because the other nodes wait for them. */
static bool stage_done(mca_coll_gpu_internode_t *internode)
{
    mca_coll_gpu_outcome_t *outcome = &internode->call->outcome;

    if (has_failed(internode)) {
        return true;
    }
    if (!internode->stage_ended && !mca_coll_gpu_intranode_run(internode->intranode)) {
        return false;
    }
    internode->stage_ended = false;
    if (MCA_COLL_GPU_HOST != outcome->algorithm
        || OMPI_SUCCESS != internode->intranode->outcome.rc) {
        const mca_coll_gpu_reason_t earlier = outcome->reason;

        *outcome = internode->intranode->outcome;
        outcome->reason = MAX(outcome->reason, earlier);
    }
    return true;
}

/* A blocking call of one chunk has nothing else to do while it sends. */
static bool may_block(const mca_coll_gpu_internode_t *internode)
{
    return 1 == internode->chunks && mca_coll_gpu_blocks(internode->call)
           && 0 == mca_coll_gpu_params.wait_notice;
}

static void start_transfer(mca_coll_gpu_internode_t *internode, mca_coll_gpu_transfer_t *transfer,
                           int tag)
{
    transfer->exchange =
        (mca_coll_gpu_exchange_t){.comm = internode->call->args.comm, .tag = tag - transfer->slot};
    transfer->may_block = may_block(internode);
    transfer->staging = internode->staging;
    transfer->reduction = internode->reduction;
    transfer->op = internode->call->args.op;
    transfer->type = internode->call->args.receive.type;
    transfer->failed = has_failed(internode);
    transfer->under_way =
        mca_coll_gpu_has_rail(internode) && !mca_coll_gpu_transfer_progress(transfer);
}

static bool transfer_done(mca_coll_gpu_internode_t *internode,
                          const mca_coll_gpu_transfer_t *transfer)
{
    const mca_coll_gpu_step_t *step = &transfer->step;

    if (transfer->under_way) {
        mca_coll_gpu_wait_notice(&internode->notice, mca_coll_gpu_name_of(&internode->call->args),
                                 internode->call->args.comm,
                                 mca_coll_gpu_ranks_on(internode->map, 0 != step->in.blocks
                                                                           ? step->in.node
                                                                           : step->out.node),
                                 bit(internode->map->local_rank));
    }
    return !transfer->under_way;
}

static void check_transfer(mca_coll_gpu_internode_t *internode,
                           const mca_coll_gpu_transfer_t *transfer)
{
    if (transfer->failed && !has_failed(internode) && OMPI_SUCCESS == internode->rc) {
        internode->rc = mca_coll_gpu_node_save_cause(&internode->intranode->setup.node,
                                                     mca_coll_gpu_fail("%s", transfer->cause));
    }
}

static mca_coll_gpu_transfer_t *transfer_of(mca_coll_gpu_internode_t *internode, size_t chunk)
{
    return &internode->transfers[chunk % MCA_COLL_GPU_NET_TRANSFERS];
}

static void end(mca_coll_gpu_internode_t *internode)
{
    if (OMPI_SUCCESS != internode->rc && !has_failed(internode)) {
        mca_coll_gpu_show_failure(internode->call, internode->intranode->setup.node.cause);
        internode->call->outcome.rc = MPI_ERR_OTHER;
    }
    if (NULL != internode->stages->end) {
        internode->stages->end(internode);
    }
    mca_coll_gpu_net_staging_release(internode->staging);
}

/* All ranks of a node take the stages in the same order, whenever their transfers end. */
bool mca_coll_gpu_internode_run(mca_coll_gpu_internode_t *internode, mca_coll_gpu_call_t *call,
                                int tag)
{
    /* That thread may not use the PML. It ends a stage that has begun, which frees the pools. */
    if (mca_coll_gpu_on_helper_thread) {
        internode->stage_ended |=
            0 != internode->intranode->at && mca_coll_gpu_intranode_run(internode->intranode);
        return false;
    }
    for (int i = 0; i < MCA_COLL_GPU_NET_TRANSFERS; ++i) {
        internode->transfers[i].under_way =
            internode->transfers[i].under_way
            && !mca_coll_gpu_transfer_progress(&internode->transfers[i]);
    }
    RESUMABLE (internode->at) {
        if (!begin(internode, call)) {
            return DONE;
        }
        AWAIT(copies_done(internode));
        while (internode->finished < internode->chunks) {
            if (internode->started
                < MIN(internode->chunks, internode->finished + MCA_COLL_GPU_NET_TRANSFERS)) {
                internode->stages->before_exchange(internode, internode->started,
                                                   transfer_of(internode, internode->started));
                AWAIT(copies_done(internode));
                open_stage(internode, true);
                AWAIT(stage_done(internode));
                if (0 != internode->intranode->agreement.mismatched_rank) {
                    break; /* the node's ranks do not even agree on the chunks */
                }
                start_transfer(internode, transfer_of(internode, internode->started++), tag);
                continue;
            }
            internode->notice = (mca_coll_gpu_wait_notice_t){0};
            AWAIT(transfer_done(internode, transfer_of(internode, internode->finished)));
            check_transfer(internode, transfer_of(internode, internode->finished));
            internode->stages->after_exchange(internode, internode->finished,
                                              transfer_of(internode, internode->finished));
            open_stage(internode, false);
            AWAIT(stage_done(internode));
            if (internode->unpacks && !has_failed(internode)) {
                internode->stages->unpack(internode, internode->finished,
                                          transfer_of(internode, internode->finished));
                AWAIT(copies_done(internode));
            }
            ++internode->finished;
        }
        end(internode);
    }
    return DONE;
}
