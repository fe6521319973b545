#include "internode/pipeline.h"

#include "base/resume.h"
#include "internode/consensus.h"

enum {
    PACKING_BYTES = 4 << 20 /* a chunk's most, if some rank has to hold all of it */
};

size_t mca_coll_gpu_pipeline_plan(mca_coll_gpu_pipeline_t *pipeline, mca_coll_gpu_span_t *span,
                                  unsigned flags)
{
    const bool packs = 0 != (flags & MCA_COLL_GPU_ANY_PACKS);
    const bool reduces = mca_coll_gpu_all_have_all(&span->sources);
    const mca_coll_gpu_args_t *args = &span->call->args;
    mca_coll_gpu_schedule_t *schedule = &pipeline->schedule;

    mca_coll_gpu_choose_schedule(
        schedule, &(mca_coll_gpu_demand_t){span->map, span->sources, span->destinations,
                                           mca_coll_gpu_unit_of(span), span->sizes.chunk_size,
                                           packs ? PACKING_BYTES : SIZE_MAX,
                                           MCA_COLL_GPU_NET_ROOM - (packs ? PACKING_BYTES : 0),
                                           reduces && 0 != (flags & MCA_COLL_GPU_ANY_IN_PLACE)});
    span->call->outcome.schedule = schedule->kind;
    pipeline->slots = MIN(schedule->chunks, (size_t) schedule->window);
    if (0 == ompi_comm_rank(args->comm)) {
        MCA_COLL_GPU_TRACE(1, "%s of %zu bytes across %d nodes: %zu chunks on %d rails",
                           mca_coll_gpu_name_of(args), span->sources.bytes, span->map->nodes,
                           schedule->chunks, schedule->rails);
    }
    return mca_coll_gpu_slot_at(schedule, pipeline->slots)
           + (packs ? schedule->slice_bytes * schedule->rails : 0);
}

static mca_coll_gpu_room_t room_from(const mca_coll_gpu_room_t *room, size_t at)
{
    return MCA_COLL_GPU_ON_HOST == room->residence
               ? (mca_coll_gpu_room_t){room->residence, .host = room->host + at}
               : (mca_coll_gpu_room_t){room->residence, room->host + at, room->host_on_device + at,
                                       room->device + at};
}

static mca_coll_gpu_location_t location_of(const mca_coll_gpu_span_t *span,
                                           mca_coll_gpu_room_t room, bool in_pinned)
{
    if (MCA_COLL_GPU_ON_HOST == room.residence || in_pinned) {
        return (mca_coll_gpu_location_t){room.host, .device = room.host_on_device};
    }
    return (mca_coll_gpu_location_t){.device = room.device, .allocation = &span->staging->device};
}

static mca_coll_gpu_chunk_t chunk_of(const mca_coll_gpu_pipeline_t *pipeline,
                                     const mca_coll_gpu_span_t *span,
                                     const mca_coll_gpu_room_t *room, size_t number)
{
    const mca_coll_gpu_schedule_t *schedule = &pipeline->schedule;

    return (mca_coll_gpu_chunk_t){
        mca_coll_gpu_chunk_range(schedule, span->map->node, number), schedule->rails,
        schedule->slice_pitch,
        location_of(span, room_from(room, mca_coll_gpu_slot_at(schedule, number % pipeline->slots)),
                    MCA_COLL_GPU_IN_PINNED == room->residence),
        location_of(span, room_from(room, mca_coll_gpu_slot_at(schedule, pipeline->slots)), false)};
}

static mca_coll_gpu_transfer_t *transfer_of(const mca_coll_gpu_pipeline_t *pipeline, size_t slot,
                                            int strand)
{
    return (mca_coll_gpu_transfer_t *) pipeline->transfers.base + slot * pipeline->schedule.strands
           + strand;
}

static void progress(mca_coll_gpu_pipeline_t *pipeline, size_t slot)
{
    MCA_COLL_GPU_FOREACH_BIT (strand, pipeline->under_way[slot]) {
        if (mca_coll_gpu_transfer(transfer_of(pipeline, slot, strand), &pipeline->slot[slot])) {
            pipeline->under_way[slot] &= ~bit(strand);
        }
    }
}

static void start_transfers(mca_coll_gpu_pipeline_t *pipeline, mca_coll_gpu_span_t *span,
                            const mca_coll_gpu_room_t *room, size_t number)
{
    const mca_coll_gpu_schedule_t *schedule = &pipeline->schedule;
    const mca_coll_gpu_map_t *map = span->map;
    const size_t slot = number % pipeline->slots;

    pipeline->slot[slot] = (mca_coll_gpu_slot_t){
        span, schedule, room_from(room, mca_coll_gpu_slot_at(schedule, slot)),
        mca_coll_gpu_node_has(span, &span->sources, pipeline->chunk.range),
        mca_coll_gpu_node_has(span, &span->destinations, pipeline->chunk.range)};
    pipeline->under_way[slot] =
        map->local_rank < schedule->rails ? first_bits(schedule->strands) : 0;
    MCA_COLL_GPU_FOREACH_BIT (strand, pipeline->under_way[slot]) {
        *transfer_of(pipeline, slot, strand) = (mca_coll_gpu_transfer_t){
            .strand = mca_coll_gpu_strand(schedule, map->node, map->local_rank, number, strand)};
    }
    progress(pipeline, slot);
}

static bool transfers_done(const mca_coll_gpu_pipeline_t *pipeline, mca_coll_gpu_span_t *span,
                           size_t slot)
{
    if (0 != pipeline->under_way[slot]) {
        const int peer = mca_coll_gpu_awaited_rank(
            transfer_of(pipeline, slot, lowest(pipeline->under_way[slot])), &pipeline->slot[slot]);

        mca_coll_gpu_wait_notice(&span->notice, mca_coll_gpu_name_of(&span->call->args),
                                 span->call->args.comm, &peer, 1);
    }
    return 0 == pipeline->under_way[slot];
}

/* With no chunk under way, the next one always may. */
static bool may_start_chunk(const mca_coll_gpu_pipeline_t *pipeline)
{
    const size_t under_way = pipeline->started - pipeline->finished;

    return 0 == under_way
           || (under_way < pipeline->slots && pipeline->started < pipeline->schedule.chunks);
}

/* After a failure the transfers go on, because the other nodes wait for them. */
bool mca_coll_gpu_pipeline_run(mca_coll_gpu_pipeline_t *pipeline, mca_coll_gpu_stages_t *stages,
                               mca_coll_gpu_span_t *span, const mca_coll_gpu_room_t *room)
{
    const mca_coll_gpu_schedule_t *schedule = &pipeline->schedule;

    for (size_t number = pipeline->finished; number < pipeline->started; ++number) {
        progress(pipeline, number % pipeline->slots);
    }
    RESUMABLE (pipeline->at) {
        pipeline->started = pipeline->finished = 0;
        while (pipeline->finished < schedule->chunks) {
            if (may_start_chunk(pipeline)) {
                pipeline->chunk = chunk_of(pipeline, span, room, pipeline->started);
                AWAIT(mca_coll_gpu_first_stage(stages, span, &pipeline->chunk));
                start_transfers(pipeline, span, room, pipeline->started++);
                continue;
            }
            span->notice = (mca_coll_gpu_wait_notice_t){0};
            AWAIT(transfers_done(pipeline, span, pipeline->finished % pipeline->slots));
            pipeline->chunk = chunk_of(pipeline, span, room, pipeline->finished);
            AWAIT(mca_coll_gpu_last_stage(stages, span, &pipeline->chunk));
            mca_coll_gpu_note_progress(&span->reservation);
            ++pipeline->finished;
        }
    }
    return DONE;
}
