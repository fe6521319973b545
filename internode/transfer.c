#include "internode/transfer.h"

#include "algorithms/float16.h"
#include "base/resume.h"

static bool is_mirrored(const mca_coll_gpu_slot_t *slot)
{
    return MCA_COLL_GPU_MIRRORED == slot->room.residence;
}

static int peer_of(const mca_coll_gpu_slot_t *slot, const mca_coll_gpu_message_t *message)
{
    const mca_coll_gpu_map_t *map = slot->span->map;

    return mca_coll_gpu_ranks_on(map, message->node)[map->local_rank];
}

static size_t scratch_at(const mca_coll_gpu_slot_t *slot, const mca_coll_gpu_message_t *message)
{
    return slot->schedule->slice_bytes + message->scratch_at;
}

static bool has_any(const mca_coll_gpu_message_t messages[2])
{
    return 0 != messages[0].range.bytes + messages[1].range.bytes;
}

static void post_messages(mca_coll_gpu_transfer_t *transfer, const mca_coll_gpu_slot_t *slot)
{
    const mca_coll_gpu_span_t *span = slot->span;
    const mca_coll_gpu_step_t *step = &transfer->step;
    const bool from_device = MCA_COLL_GPU_ON_GPU == slot->room.residence;
    char *wire = from_device ? slot->room.device : slot->room.host;

    for (const mca_coll_gpu_message_t *in = step->in; in < step->in + 2; ++in) {
        if (0 != in->range.bytes) {
            transfer->receives.tag = mca_coll_gpu_schedule_tag(span, in->tag);
            mca_coll_gpu_receive(&transfer->receives,
                                 wire + (step->reduces ? scratch_at(slot, in) : in->range.at),
                                 in->range.bytes, peer_of(slot, in));
        }
    }
    for (const mca_coll_gpu_message_t *out = step->out; out < step->out + 2; ++out) {
        if (0 != out->range.bytes) {
            transfer->sends.tag = mca_coll_gpu_schedule_tag(span, out->tag);
            mca_coll_gpu_send(&transfer->sends, wire + out->range.at,
                              mca_coll_gpu_has_failed(span) ? 0 : out->range.bytes,
                              peer_of(slot, out));
        }
    }
    mca_coll_gpu_check_posted(span, &transfer->receives);
    mca_coll_gpu_check_posted(span, &transfer->sends);
}

/* Whether both messages are for the same bytes, as those of a tree's two children are. */
static bool come_together(const mca_coll_gpu_message_t in[2])
{
    return 0 != in[0].range.bytes && 0 != in[1].range.bytes && in[0].range.at == in[1].range.at;
}

/* It gives the bits that the kernel would. */
static void reduce_on_cpu(const mca_coll_gpu_step_t *step, const mca_coll_gpu_slot_t *slot)
{
    const mca_coll_gpu_args_t *args = &slot->span->call->args;
    const mca_coll_gpu_message_t *in = step->in;
    char *host = slot->room.host;
    char *theirs[] = {host + scratch_at(slot, &in[0]), host + scratch_at(slot, &in[1])};
    char *ours = host + in[0].range.at;

    if (come_together(in) && mca_coll_gpu_is_16_bit_float(slot->span->reduction)) {
        const uint16_t *inputs[] = {(void *) theirs[0], (void *) theirs[1], (void *) ours};

        mca_coll_gpu_reduce_16_bit_floats(slot->span->reduction, (void *) ours, inputs,
                                          MCA_COLL_GPU_COUNT(inputs),
                                          in[0].range.bytes / sizeof(uint16_t));
        return;
    }
    mca_coll_gpu_combine(args, theirs[0], come_together(in) ? theirs[1] : ours, in[0].range.bytes);
    mca_coll_gpu_combine(args, theirs[1], host + in[1].range.at, in[1].range.bytes);
}

/* A mirrored result goes to pinned memory too, for the next step to send. */
static void plan_reduction(mca_coll_gpu_transfer_t *transfer, const mca_coll_gpu_slot_t *slot)
{
    const mca_coll_gpu_room_t *room = &slot->room;
    const mca_coll_gpu_message_t *in = transfer->step.in;
    const char *wire = MCA_COLL_GPU_ON_GPU == room->residence ? room->device : room->host_on_device;
    char *data = MCA_COLL_GPU_IN_PINNED == room->residence ? room->host_on_device : room->device;
    mca_coll_gpu_local_move_t *moves = transfer->job.copy.moves;

    transfer->job = (mca_coll_gpu_net_job_t){.copy.reduction = slot->span->reduction};
    for (int i = 0; i < 2; ++i) {
        char *ours = data + in[i].range.at;

        moves[i] = (mca_coll_gpu_local_move_t){
            in[i].range.bytes,
            {wire + scratch_at(slot, &in[i]), ours},
            {ours, is_mirrored(slot) ? room->host_on_device + in[i].range.at : NULL}};
    }
    if (come_together(in)) {
        moves[0].from[2] = moves[0].from[1];
        moves[0].from[1] = moves[1].from[0];
        moves[1].bytes = 0;
    }
}

static void plan_copy(mca_coll_gpu_transfer_t *transfer, const mca_coll_gpu_range_t ranges[2],
                      char *to, const char *from)
{
    transfer->job = (mca_coll_gpu_net_job_t){.copy.reduction = MCA_COLL_GPU_COPY};
    for (int i = 0; i < 2; ++i) {
        transfer->job.copy.moves[i] = (mca_coll_gpu_local_move_t){
            ranges[i].bytes, {from + ranges[i].at}, {to + ranges[i].at}};
    }
}

static bool job_done(mca_coll_gpu_transfer_t *transfer, mca_coll_gpu_span_t *span)
{
    if ((transfer->job.launched || !mca_coll_gpu_has_failed(span))
        && !mca_coll_gpu_net_staging_run(span->staging, &transfer->job)) {
        return false;
    }
    mca_coll_gpu_note_failure(span, transfer->job.rc);
    return true;
}

static bool messages_done(mca_coll_gpu_exchange_t *exchange, mca_coll_gpu_span_t *span)
{
    if (!mca_coll_gpu_exchanged(exchange)) {
        return false;
    }
    mca_coll_gpu_check_messages(span, exchange);
    return true;
}

/* Results may arrive where earlier sends are reading. */
static bool may_post(mca_coll_gpu_transfer_t *transfer, mca_coll_gpu_span_t *span)
{
    return ((transfer->step.reduces || !has_any(transfer->step.in))
            && transfer->sends.count + 2 <= MCA_COLL_GPU_MAX_MESSAGES)
           || messages_done(&transfer->sends, span);
}

bool mca_coll_gpu_transfer(mca_coll_gpu_transfer_t *transfer, const mca_coll_gpu_slot_t *slot)
{
    mca_coll_gpu_span_t *span = slot->span;
    const mca_coll_gpu_room_t *room = &slot->room;
    const mca_coll_gpu_step_t *step = &transfer->step;

    RESUMABLE (transfer->at) {
        transfer->receives = transfer->sends = mca_coll_gpu_messages(span);
        while (mca_coll_gpu_next_step(slot->schedule, &transfer->strand, &transfer->step)) {
            if (is_mirrored(slot) && slot->filled) {
                plan_copy(transfer, step->unreduced, room->host_on_device, room->device);
                AWAIT(job_done(transfer, span));
            }
            AWAIT(may_post(transfer, span));
            post_messages(transfer, slot);
            AWAIT(messages_done(&transfer->receives, span));
            transfer->received_results |= !step->reduces && has_any(step->in);
            if (step->reduces && MCA_COLL_GPU_ON_HOST != room->residence) {
                plan_reduction(transfer, slot);
                AWAIT(job_done(transfer, span));
            } else if (step->reduces && !mca_coll_gpu_has_failed(span)) {
                reduce_on_cpu(step, slot);
            }
        }
        if (is_mirrored(slot) && slot->wanted && transfer->received_results) {
            plan_copy(transfer, (mca_coll_gpu_range_t[2]){transfer->strand.range}, room->device,
                      room->host_on_device);
            AWAIT(job_done(transfer, span));
        }
        AWAIT(messages_done(&transfer->sends, span));
    }
    return DONE;
}

int mca_coll_gpu_awaited_rank(const mca_coll_gpu_transfer_t *transfer,
                              const mca_coll_gpu_slot_t *slot)
{
    return peer_of(slot, has_any(transfer->step.in) ? transfer->step.in : transfer->step.out);
}
