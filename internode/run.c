#include "internode/run.h"

#include "base/resume.h"

#include <stdlib.h>

mca_coll_gpu_internode_t *mca_coll_gpu_internode_new(mca_coll_gpu_intranode_t *intranode)
{
    const mca_coll_gpu_map_t *map = &intranode->setup.node.map;
    mca_coll_gpu_internode_t *internode = calloc(1, sizeof(*internode));

    if (NULL != internode) {
        internode->span =
            (mca_coll_gpu_span_t){intranode, map, .cube = mca_coll_gpu_hypercube(map->nodes)};
    }
    return internode;
}

void mca_coll_gpu_internode_free(mca_coll_gpu_internode_t *internode)
{
    if (NULL != internode) {
        mca_coll_gpu_consensus_free(&internode->consensus);
        mca_coll_gpu_long_call_free(&internode->long_call);
        free(internode->span.offsets.base);
        free(internode->stages.outputs.base);
        free(internode->vector.scratch.base);
        free(internode->blocks.records.base);
        free(internode->blocks.spare.base);
        free(internode);
    }
}

/* Beginning */

static bool moves_blocks(const mca_coll_gpu_call_t *call)
{
    return MCA_COLL_GPU_PATTERN_ALLTOALL == call->args.collective->pattern;
}

/* Types and operations are the same on all ranks. */
static mca_coll_gpu_reason_t why_below(const mca_coll_gpu_args_t *args)
{
    return !mca_coll_gpu_suits_host(args)        ? MCA_COLL_GPU_UNSLICEABLE_TYPE
           : mca_coll_gpu_needs_rank_order(args) ? MCA_COLL_GPU_IN_RANK_ORDER
                                                 : MCA_COLL_GPU_NO_REASON;
}

static bool is_on(const mca_coll_gpu_buffer_t *buffer, mca_coll_gpu_context_t context)
{
    return 0 == buffer->bytes || context == buffer->memory.context;
}

/* A program can change them between calls. They go into the signature, so that ranks which have
 * changed them differently get an error, instead of messages that do not match. */
static void take_sizes(mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_net_sizes_t sizes = mca_coll_gpu_net_sizes();
    const uint64_t hash =
        hash_in(hash_in(hash_in(1, sizes.whole_max), sizes.short_max), sizes.chunk_size);

    span->sizes = sizes;
    span->post.signature ^= (uint32_t) (hash ^ hash >> 32) & ~MCA_COLL_GPU_SIGNATURE_SWAPS;
}

static void take_staging(mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_buffer_t *buffers = span->call->buffers;
    const mca_coll_gpu_context_t context =
        MCA_COLL_GPU_NO_REASON == span->post.reason && MCA_COLL_GPU_HOST != span->post.forced
            ? mca_coll_gpu_work_context(span->call)
            : 0;

    span->staging = mca_coll_gpu_net_staging_acquire(context, &span->on_device);
    span->on_device &= is_on(&buffers[MCA_COLL_GPU_INPUT], context)
                       && is_on(&buffers[MCA_COLL_GPU_OUTPUT], context);
    if (NULL == span->staging) {
        mca_coll_gpu_note_failure(span, mca_coll_gpu_fail("out of host memory"));
    }
}

/* The offsets of uneven parts are filled in from a buffer's blocks. Where only the root knows them,
 * the others learn them if the call turns out to be long. */
static void find_parts(mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_call_t *call = span->call;
    const mca_coll_gpu_args_t *args = &call->args;
    const mca_coll_gpu_collective_t *collective = args->collective;
    const int ranks = ompi_comm_size(args->comm);
    const bool uneven = collective->has_counts || collective->size_unknown;
    const mca_coll_gpu_parts_t all = {MCA_COLL_GPU_ALL_HAVE_ALL, args->bytes, ranks, -1, NULL};
    const mca_coll_gpu_parts_t root = {MCA_COLL_GPU_ONE_HAS_ALL, args->bytes, ranks, args->root,
                                       NULL};
    const mca_coll_gpu_parts_t each = {uneven ? MCA_COLL_GPU_UNEVEN_PARTS
                                              : MCA_COLL_GPU_EQUAL_PARTS,
                                       args->bytes, ranks, -1, (size_t *) span->offsets.base};

    span->sources = span->destinations = all;
    if (MCA_COLL_GPU_PATTERN_ALLGATHER == collective->pattern) {
        span->sources = mca_coll_gpu_blocks_as_parts(span, &call->buffers[MCA_COLL_GPU_OUTPUT]);
    } else if (MCA_COLL_GPU_PATTERN_REDUCE_SCATTER == collective->pattern) {
        span->destinations = collective->has_root ? root : each;
        if (collective->has_counts) {
            span->destinations = mca_coll_gpu_blocks_as_parts(
                span, &(mca_coll_gpu_buffer_t){.type = args->receive.type,
                                               .counts = args->receive.counts});
        }
    } else if (moves_blocks(call) && collective->has_root) {
        span->sources = collective->to_root ? each : root;
        span->destinations = collective->to_root ? root : each;
        if (collective->size_unknown && mca_coll_gpu_is_root(args->comm, args->root)) {
            mca_coll_gpu_blocks_as_parts(
                span,
                &call->buffers[collective->to_root ? MCA_COLL_GPU_OUTPUT : MCA_COLL_GPU_INPUT]);
        }
    }
}

static unsigned flag_if(bool holds, unsigned flag)
{
    return holds ? flag : 0;
}

static unsigned flags_of(mca_coll_gpu_internode_t *internode)
{
    const mca_coll_gpu_call_t *call = internode->span.call;
    const mca_coll_gpu_args_t *args = &call->args;
    const bool *packs = internode->stages.packs;
    const bool on_device = mca_coll_gpu_has_flag(&internode->span.post, MCA_COLL_GPU_ON_DEVICE);
    const bool stays_hot = on_device || !call->may_cool
                           || mca_coll_gpu_history_of(&internode->cooling, args)->seen_device;
    const bool is_long = !moves_blocks(call) && args->bytes > internode->span.sizes.short_max;
    const bool goes_below = MCA_COLL_GPU_NO_REASON != why_below(args);

    return flag_if(on_device, MCA_COLL_GPU_ANY_ON_DEVICE)
           | flag_if(stays_hot, MCA_COLL_GPU_ANY_STAYS_HOT)
           | flag_if(!call->exclusive, MCA_COLL_GPU_ANY_SHARED)
           | flag_if(packs[MCA_COLL_GPU_INPUT] || packs[MCA_COLL_GPU_OUTPUT],
                     MCA_COLL_GPU_ANY_PACKS)
           | flag_if(mca_coll_gpu_in_place(args) || MPI_IN_PLACE == args->receive.base,
                     MCA_COLL_GPU_ANY_IN_PLACE)
           | flag_if(is_long || goes_below, MCA_COLL_GPU_ANY_LONG)
           | flag_if(!mca_coll_gpu_blocks(call), MCA_COLL_GPU_ANY_REQUEST)
           | flag_if(goes_below, MCA_COLL_GPU_ANY_BELOW);
}

static void prepare_payload(mca_coll_gpu_internode_t *internode)
{
    mca_coll_gpu_span_t *span = &internode->span;
    const unsigned flags = internode->showing.findings.flags;

    if (moves_blocks(span->call)) {
        mca_coll_gpu_short_blocks_begin(&internode->blocks, span, &internode->showing);
        internode->payload = &internode->blocks.payload;
    } else if (0 == (flags & MCA_COLL_GPU_ANY_LONG)) {
        mca_coll_gpu_short_vector_begin(&internode->vector, span,
                                        0 != (flags & MCA_COLL_GPU_ANY_PACKS)
                                            || span->call->buffers[MCA_COLL_GPU_OUTPUT].read_only);
        internode->payload = &internode->vector.payload;
    }
    if (NULL != internode->payload
        && !mca_coll_gpu_make_room_for(&internode->consensus, span, internode->payload)) {
        internode->payload = NULL;
    }
}

static void begin(mca_coll_gpu_internode_t *internode, mca_coll_gpu_call_t *call, int tag)
{
    const mca_coll_gpu_collective_t *collective = call->args.collective;
    mca_coll_gpu_span_t *span = &internode->span;
    mca_coll_gpu_stages_t *stages = &internode->stages;

    call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_AUTO};
    span->call = call;
    span->tag = tag;
    span->rc = OMPI_SUCCESS;
    span->reduction = mca_coll_gpu_describe_post(call, &span->post);

    /* A call that goes below has no payload, so the nodes must agree on that too. */
    span->post.signature ^= why_below(&call->args);
    take_sizes(span);
    take_staging(span);
    if (collective->has_counts || collective->size_unknown) {
        mca_coll_gpu_grow(span, &span->offsets,
                          (ompi_comm_size(call->args.comm) + 1) * sizeof(size_t));
    }
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        stages->packs[side] = mca_coll_gpu_needs_packing(call, side);
    }
    stages->spreads_from_source = stages->source_keeps_part = false;
    internode->showing = (mca_coll_gpu_showing_t){.findings.flags = flags_of(internode)};
    internode->payload = NULL;
    if (OMPI_SUCCESS == span->rc) {
        find_parts(span);
        prepare_payload(internode);
    }
    if (OMPI_SUCCESS != span->rc) {
        span->post.reason = MAX(span->post.reason, MCA_COLL_GPU_FAULT);
    }
}

/* After the consensus */

/* A root's buffer in a broadcast is not written. Its node takes the data from there, unless that
 * would mean packing it again. Then the root unpacks like any rank, which skips such a buffer. */
static void settle_root(mca_coll_gpu_internode_t *internode)
{
    const mca_coll_gpu_span_t *span = &internode->span;
    const unsigned flags = internode->consensus.header.findings.flags;
    mca_coll_gpu_stages_t *stages = &internode->stages;

    if (MCA_COLL_GPU_ONE_HAS_ALL != span->sources.division) {
        return;
    }
    if (!mca_coll_gpu_all_have_all(&span->destinations)) {
        stages->source_keeps_part = 0 != (flags & MCA_COLL_GPU_ANY_IN_PLACE);
    } else if (0 == (flags & MCA_COLL_GPU_ANY_PACKS)) {
        stages->spreads_from_source = span->map->node_of[span->sources.owner] == span->map->node;
    } else {
        stages->packs[MCA_COLL_GPU_OUTPUT] |= span->call->buffers[MCA_COLL_GPU_OUTPUT].read_only;
    }
}

/* A blocking call of host buffers goes below, unless it has been served along with the consensus.
 */
static mca_coll_gpu_reason_t why_left(const mca_coll_gpu_internode_t *internode)
{
    const mca_coll_gpu_call_t *call = internode->span.call;
    const unsigned flags = internode->consensus.header.findings.flags;

    if (0 != (flags & MCA_COLL_GPU_ANY_BELOW)) {
        return MAX(why_below(&call->args), MCA_COLL_GPU_UNSLICEABLE_TYPE);
    }
    return MCA_COLL_GPU_ANY_LONG == (flags & (MCA_COLL_GPU_ANY_LONG | MCA_COLL_GPU_ANY_ON_DEVICE))
                   && mca_coll_gpu_blocks(call)
               ? MCA_COLL_GPU_HOST_BUFFERS
               : MCA_COLL_GPU_NO_REASON;
}

/* Resumable: what a node does for a short call before or after the nodes meet, when it reads its
 * input or writes its output. */
static bool short_stage(mca_coll_gpu_internode_t *internode, int side)
{
    mca_coll_gpu_span_t *span = &internode->span;
    const bool is_first = MCA_COLL_GPU_INPUT == side;

    if (moves_blocks(span->call)) {
        return (is_first ? mca_coll_gpu_collect_records
                         : mca_coll_gpu_deliver_records)(&internode->blocks);
    }
    RESUMABLE (internode->short_at) {
        mca_coll_gpu_stages_open(&internode->stages, span, false);
        internode->chunk = mca_coll_gpu_short_chunk(&internode->vector, side);
        AWAIT((is_first ? mca_coll_gpu_first_stage
                        : mca_coll_gpu_last_stage)(&internode->stages, span, &internode->chunk));
        mca_coll_gpu_stages_close(&internode->stages);
    }
    return DONE;
}

static void end(mca_coll_gpu_internode_t *internode)
{
    mca_coll_gpu_span_t *span = &internode->span;
    mca_coll_gpu_outcome_t *outcome = &span->call->outcome;

    if (OMPI_SUCCESS != span->rc && OMPI_SUCCESS == outcome->rc) {
        mca_coll_gpu_show_failure(span->call, span->intranode->setup.node.cause);
        outcome->rc = MPI_ERR_OTHER;
    }
    if (MCA_COLL_GPU_AUTO == outcome->algorithm) { /* this node has had no stage */
        outcome->algorithm = span->on_device ? MCA_COLL_GPU_DIRECT : MCA_COLL_GPU_HOST;
    }
    if (MCA_COLL_GPU_BELOW != outcome->algorithm
        && 0 == (internode->consensus.header.findings.flags & MCA_COLL_GPU_ANY_ON_DEVICE)) {
        outcome->reason = MCA_COLL_GPU_HOST_PROBE;
    }
    mca_coll_gpu_stages_close(&internode->stages);
    if (NULL != span->staging) {
        mca_coll_gpu_net_staging_release(span->staging);
    }
}

bool mca_coll_gpu_internode_run(mca_coll_gpu_internode_t *internode, mca_coll_gpu_call_t *call,
                                int tag)
{
    mca_coll_gpu_span_t *span = &internode->span;
    mca_coll_gpu_consensus_t *consensus = &internode->consensus;
    mca_coll_gpu_findings_t *findings = &consensus->header.findings;

    /* That thread may not use the PML. It ends a stage that has begun, which frees the pools. */
    if (mca_coll_gpu_on_helper_thread) {
        span->stage_ended |=
            0 != span->intranode->at && mca_coll_gpu_intranode_run(span->intranode);
        return false;
    }
    RESUMABLE (internode->at) {
        begin(internode, call, tag);
        do {
            AWAIT(mca_coll_gpu_meet_node(consensus, span, &internode->showing));
            if (mca_coll_gpu_is_short(findings) && moves_blocks(call)) {
                findings->flags |= mca_coll_gpu_short_blocks_flag(&internode->blocks);
            }
            if (mca_coll_gpu_is_short(findings)) {
                AWAIT(short_stage(internode, MCA_COLL_GPU_INPUT));
                findings->rc = call->outcome.rc;
            }
            AWAIT(mca_coll_gpu_meet_nodes(consensus, span, internode->payload));
            if (!mca_coll_gpu_is_sound(findings) || 0 != findings->balance) {
                AWAIT(mca_coll_gpu_report_dissent(consensus, span));
                end(internode);
                return DONE;
            }
        } while (moves_blocks(call)
                 && mca_coll_gpu_short_blocks_settle(&internode->blocks, findings->flags));
        mca_coll_gpu_record_consensus(&internode->cooling, &call->args,
                                      0 == (findings->flags & MCA_COLL_GPU_ANY_STAYS_HOT));
        settle_root(internode);
        if (mca_coll_gpu_is_short(findings)) {
            AWAIT(short_stage(internode, MCA_COLL_GPU_OUTPUT));
        } else if (MCA_COLL_GPU_NO_REASON != why_left(internode)) {
            call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_BELOW,
                                                     .reason = why_left(internode)};
        } else {
            call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_AUTO};
            AWAIT(mca_coll_gpu_long_call_run(&internode->long_call, consensus, &internode->stages,
                                             span));
        }
        end(internode);
    }
    return DONE;
}
