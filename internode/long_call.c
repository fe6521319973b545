#include "internode/long_call.h"

#include "base/resume.h"
#include "net/transport.h"

#include <stdlib.h>

static bool is_pairwise(const mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_collective_t *collective = span->call->args.collective;

    return MCA_COLL_GPU_PATTERN_ALLTOALL == collective->pattern && !collective->has_root;
}

/* Resumable. Only the root of a gather or a scatter knows its counts, and it sends them down a
 * binomial tree. */
static bool learn_offsets(mca_coll_gpu_long_call_t *run, mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_args_t *args = &span->call->args;
    const int ranks = ompi_comm_size(args->comm), own = ompi_comm_rank(args->comm);
    const int behind_root = (own + ranks - args->root) % ranks;
    size_t *offsets = (size_t *) span->offsets.base;

    RESUMABLE (run->offsets_at) {
        run->exchange = mca_coll_gpu_messages(span);
        for (run->distance = 1; run->distance < ranks; run->distance *= 2) {
            if (behind_root < MIN(run->distance, ranks - run->distance)) {
                mca_coll_gpu_send(&run->exchange, offsets, (ranks + 1) * sizeof(*offsets),
                                  (own + run->distance) % ranks);
            } else if (1 == behind_root / run->distance) {
                mca_coll_gpu_receive(&run->exchange, offsets, (ranks + 1) * sizeof(*offsets),
                                     (own + ranks - run->distance) % ranks);
            }
            mca_coll_gpu_check_posted(span, &run->exchange);
            AWAIT(mca_coll_gpu_exchanged(&run->exchange));
        }
        span->sources.bytes = span->destinations.bytes = offsets[ranks];
    }
    return DONE;
}

static size_t plan(mca_coll_gpu_long_call_t *run, mca_coll_gpu_span_t *span, unsigned flags)
{
    mca_coll_gpu_pipeline_t *pipeline = &run->pipeline;

    if (is_pairwise(span)) {
        return mca_coll_gpu_pairwise_plan(&run->pairwise, span);
    }
    const size_t bytes = mca_coll_gpu_pipeline_plan(pipeline, span, flags);

    if (!mca_coll_gpu_grow(span, &pipeline->transfers,
                           pipeline->slots * pipeline->schedule.strands
                               * sizeof(mca_coll_gpu_transfer_t))) {
        mca_coll_gpu_abort_job(span, "out of host memory");
    }
    return bytes;
}

/* A rank that is alone on its node has no peer that would have to reach its slices. */
static mca_coll_gpu_residence_t residence_for(const mca_coll_gpu_span_t *span)
{
    if (!span->on_device) {
        return MCA_COLL_GPU_ON_HOST;
    }
    if (mca_coll_gpu_pml_takes_device_memory()) {
        return MCA_COLL_GPU_ON_GPU;
    }
    return 1 == mca_coll_gpu_size_of(span->map, span->map->node) ? MCA_COLL_GPU_IN_PINNED
                                                                 : MCA_COLL_GPU_MIRRORED;
}

static void move_in(mca_coll_gpu_long_call_t *run, mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_net_staging_t *staging = span->staging;
    const mca_coll_gpu_range_t room = span->reservation.room;
    mca_coll_gpu_outcome_t *outcome = &span->call->outcome;

    if (!span->reservation.granted) {
        run->room = (mca_coll_gpu_room_t){MCA_COLL_GPU_ON_HOST, .host = malloc(MAX(room.bytes, 1))};
        outcome->reason = MCA_COLL_GPU_NET_STAGING_HELD;
    } else if (!span->on_device) {
        run->room = (mca_coll_gpu_room_t){MCA_COLL_GPU_ON_HOST, .host = staging->host + room.at};
    } else {
        run->room = (mca_coll_gpu_room_t){residence_for(span), staging->host + room.at,
                                          staging->host_on_device + room.at,
                                          staging->device.base + room.at};
    }
    if (NULL == run->room.host) {
        mca_coll_gpu_abort_job(span, "out of host memory");
    }
    if (mca_coll_gpu_is_reduction(&span->call->args)) {
        outcome->reducer =
            MCA_COLL_GPU_ON_HOST == run->room.residence ? MCA_COLL_GPU_BY_CPU : MCA_COLL_GPU_BY_GPU;
    }
}

bool mca_coll_gpu_long_call_run(mca_coll_gpu_long_call_t *run, mca_coll_gpu_consensus_t *consensus,
                                mca_coll_gpu_stages_t *stages, mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_findings_t *findings = &consensus->header.findings;
    const mca_coll_gpu_args_t *args = &span->call->args;

    RESUMABLE (run->at) {
        if (args->collective->has_root && args->collective->size_unknown) {
            AWAIT(learn_offsets(run, span));
            if (OMPI_SUCCESS != run->exchange.rc) {
                mca_coll_gpu_check_messages(span, &run->exchange);
                return DONE;
            }
        }
        run->ticket =
            mca_coll_gpu_propose(&span->reservation, args->comm, plan(run, span, findings->flags));

        /* Where the call is exclusive on all ranks, no other is in the queue. */
        if (0 != (findings->flags & MCA_COLL_GPU_ANY_SHARED)) {
            AWAIT(mca_coll_gpu_consensus_round(consensus, span, run->ticket));
        }
        if (OMPI_SUCCESS != findings->rc) {
            span->call->outcome.rc = findings->rc;
            mca_coll_gpu_unreserve(&span->reservation);
            return DONE;
        }
        mca_coll_gpu_settle(&span->reservation, MAX(run->ticket, findings->ticket));
        AWAIT(mca_coll_gpu_await_room(&span->reservation, mca_coll_gpu_blocks(span->call)));
        move_in(run, span);
        if (is_pairwise(span)) {
            AWAIT(mca_coll_gpu_pairwise_run(&run->pairwise, span, &run->room));
        } else {
            mca_coll_gpu_stages_open(stages, span,
                                     MCA_COLL_GPU_SCHEDULE_RING == run->pipeline.schedule.kind);
            AWAIT(mca_coll_gpu_pipeline_run(&run->pipeline, stages, span, &run->room));
        }
        free(span->reservation.granted ? NULL : run->room.host);
        mca_coll_gpu_unreserve(&span->reservation);
    }
    return DONE;
}

void mca_coll_gpu_long_call_free(mca_coll_gpu_long_call_t *run)
{
    free(run->pipeline.transfers.base);
}
