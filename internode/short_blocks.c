#include "internode/short_blocks.h"

#include "base/resume.h"
#include "call/observation.h"
#include "internode/stages.h"

#include <string.h>

enum {
    MOST_HELD = 4 << 20, /* bytes of records that a node may have to hold on their way */

    /* Fewer bytes add too little to a consensus to be worth the risk of a second one. */
    LEAST_DEFERRED = 4096,
};

/* Its data follows it, with no padding. */
typedef struct {
    int32_t from, to;
    uint32_t bytes;
} record_t;

static record_t record_at(const char *at)
{
    record_t record;

    memcpy(&record, at, sizeof(record));
    return record;
}

static size_t length_of(record_t record)
{
    return sizeof(record) + record.bytes;
}

/* The blocks of a side that can have data: all, or that of the root. */
static mca_coll_gpu_range_t peers_of(const mca_coll_gpu_buffer_t *buffer)
{
    return 0 == buffer->bytes                        ? (mca_coll_gpu_range_t){0, 0}
           : 0 != buffer->counts || buffer->only < 0 ? (mca_coll_gpu_range_t){0, buffer->blocks}
                                                     : (mca_coll_gpu_range_t){buffer->only, 1};
}

/* A root that scatters in place has no buffer for its own block. */
static bool travels(const mca_coll_gpu_args_t *args, int peer, size_t bytes)
{
    return 0 != bytes && (MPI_IN_PLACE != args->receive.base || peer != ompi_comm_rank(args->comm));
}

/* Routing */

static bool leaves(const mca_coll_gpu_span_t *span, const mca_coll_gpu_hop_t *hop, record_t record)
{
    const int node = span->map->node_of[record.to];
    const int apart = mca_coll_gpu_corner_of(span->cube, node)
                      ^ mca_coll_gpu_corner_of(span->cube, span->map->node);

    return MCA_COLL_GPU_ACROSS == hop->kind ? has(apart, hop->level) : node != span->map->node;
}

static size_t pack(mca_coll_gpu_payload_t *payload, const mca_coll_gpu_hop_t *hop, char *to)
{
    mca_coll_gpu_short_blocks_t *blocks = (mca_coll_gpu_short_blocks_t *) payload;
    char *records = blocks->records.base;
    size_t kept = 0, sent = 0;

    while (kept + sent < blocks->held) {
        const char *next = records + kept + sent;
        const record_t record = record_at(next);
        const bool goes = leaves(blocks->span, hop, record);

        memmove(goes ? to + sent : records + kept, next, length_of(record));
        *(goes ? &sent : &kept) += length_of(record);
    }
    blocks->held = kept;
    return sent;
}

/* If they do not fit, some node has too many, or the counts do not match. All nodes learn either.
 */
static void unpack(mca_coll_gpu_payload_t *payload, const mca_coll_gpu_hop_t *hop, char *from,
                   size_t bytes)
{
    mca_coll_gpu_short_blocks_t *blocks = (mca_coll_gpu_short_blocks_t *) payload;

    (void) hop;
    if (blocks->held + bytes <= payload->most_bytes) {
        memcpy(blocks->records.base + blocks->held, from, bytes);
        blocks->held += bytes;
    }
}

/* How many nodes' records a node may hold at once. After k levels they come from 2^k corners, and
 * go to all but k levels of them. With a root they are all that node's. */
static size_t nodes_held(const mca_coll_gpu_span_t *span)
{
    return span->call->args.collective->has_root
               ? 1
               : (size_t) (span->cube.resting > 0 ? 2 : 1) << span->cube.levels / 2;
}

void mca_coll_gpu_short_blocks_begin(mca_coll_gpu_short_blocks_t *blocks, mca_coll_gpu_span_t *span,
                                     mca_coll_gpu_showing_t *showing)
{
    const mca_coll_gpu_args_t *args = &span->call->args;

    blocks->span = span;
    blocks->size_bit = 0;
    blocks->node_limit = MIN(span->sizes.short_max, MOST_HELD / nodes_held(span));
    blocks->payload =
        (mca_coll_gpu_payload_t){pack, unpack, blocks->node_limit * nodes_held(span), false};
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        const mca_coll_gpu_buffer_t *buffer = &span->call->buffers[side];
        const mca_coll_gpu_range_t peers = peers_of(buffer);

        for (int peer = (int) peers.at; peer < (int) (peers.at + peers.bytes); ++peer) {
            const size_t bytes = mca_coll_gpu_block_bytes(buffer, peer);

            if (travels(args, peer, bytes)) {
                showing->record_bytes[side] += sizeof(record_t) + bytes;
                showing->findings.balance +=
                    mca_coll_gpu_balance_of(side, ompi_comm_rank(args->comm), peer, 0, bytes);
            }
        }
    }
    /* A root's own block is packed with the others, even if it does not travel. */
    if (span->call->buffers[MCA_COLL_GPU_INPUT].bytes > blocks->node_limit) {
        showing->findings.flags |= MCA_COLL_GPU_ANY_LONG;
    }
    if (mca_coll_gpu_grow(span, &blocks->records,
                          0 == span->map->local_rank ? blocks->payload.most_bytes
                                                     : blocks->node_limit)) {
        mca_coll_gpu_grow(span, &blocks->spare, blocks->node_limit);
    }
}

static bool node_fits(mca_coll_gpu_short_blocks_t *blocks)
{
    const mca_coll_gpu_span_t *span = blocks->span;
    const mca_coll_gpu_args_t *args = &span->call->args;

    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        blocks->node_bytes[side] = 0;
        for (int rank = 0; rank < mca_coll_gpu_size_of(span->map, span->map->node); ++rank) {
            const size_t bytes = mca_coll_gpu_showing_of(span, rank)->record_bytes[side];

            blocks->shares[side][rank] = (mca_coll_gpu_range_t){blocks->node_bytes[side], bytes};
            blocks->node_bytes[side] += bytes;
        }
    }
    /* Where all ranks know that the root has too many, none need collect its own. */
    return MAX(blocks->node_bytes[MCA_COLL_GPU_INPUT], blocks->node_bytes[MCA_COLL_GPU_OUTPUT])
               <= blocks->node_limit
           && (args->collective->size_unknown || args->bytes <= blocks->node_limit);
}

static uint64_t *were_long(mca_coll_gpu_short_blocks_t *blocks)
{
    return &blocks->were_long[blocks->span->call->args.collective->index];
}

unsigned mca_coll_gpu_short_blocks_flag(mca_coll_gpu_short_blocks_t *blocks)
{
    if (!node_fits(blocks)) {
        return MCA_COLL_GPU_ANY_LONG;
    }
    const size_t bytes = blocks->node_bytes[MCA_COLL_GPU_INPUT];

    blocks->size_bit = bytes >= LEAST_DEFERRED ? bit(floor_log2(bytes)) : 0;
    return 0 != (*were_long(blocks) & blocks->size_bit) ? MCA_COLL_GPU_ANY_DEFERS : 0;
}

bool mca_coll_gpu_short_blocks_settle(mca_coll_gpu_short_blocks_t *blocks, unsigned flags)
{
    const bool is_long = 0 != (flags & MCA_COLL_GPU_ANY_LONG);

    if (is_long) {
        *were_long(blocks) |= blocks->size_bit;
    } else {
        *were_long(blocks) &= ~blocks->size_bit;
    }
    return !is_long && 0 != (flags & MCA_COLL_GPU_ANY_DEFERS);
}

/* On the node */

/* For a rank's blocks, without their records. Copies are fastest with pinned memory. */
static char *packed_blocks(const mca_coll_gpu_short_blocks_t *blocks)
{
    const mca_coll_gpu_span_t *span = blocks->span;

    return span->on_device && span->call->exclusive ? span->staging->host + MCA_COLL_GPU_NET_ROOM
                                                    : blocks->spare.base;
}

static void copy_blocks(mca_coll_gpu_short_blocks_t *blocks, int side)
{
    const mca_coll_gpu_buffer_t *buffer = &blocks->span->call->buffers[side];
    const mca_coll_gpu_range_t peers = peers_of(buffer);
    mca_coll_gpu_cursor_t cursor;

    mca_coll_gpu_cursor_open_range(&cursor, buffer, (int) peers.at, (int) peers.bytes);
    mca_coll_gpu_pack(blocks->span, side, &cursor, packed_blocks(blocks), buffer->bytes, NULL);
    mca_coll_gpu_cursor_close(&cursor);
}

static void write_records(mca_coll_gpu_short_blocks_t *blocks)
{
    const mca_coll_gpu_call_t *call = blocks->span->call;
    const mca_coll_gpu_buffer_t *input = &call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_range_t peers = peers_of(input);
    const char *data = packed_blocks(blocks);
    char *next = blocks->records.base;

    for (int peer = (int) peers.at; peer < (int) (peers.at + peers.bytes); ++peer) {
        const record_t record = {ompi_comm_rank(call->args.comm), peer,
                                 mca_coll_gpu_block_bytes(input, peer)};

        if (travels(&call->args, peer, record.bytes)) {
            next = mempcpy(mempcpy(next, &record, sizeof(record)), data, record.bytes);
        }
        data += record.bytes;
    }
}

static void read_records(mca_coll_gpu_short_blocks_t *blocks)
{
    mca_coll_gpu_span_t *span = blocks->span;
    const mca_coll_gpu_parts_t parts =
        mca_coll_gpu_blocks_as_parts(span, &span->call->buffers[MCA_COLL_GPU_OUTPUT]);
    const char *next = blocks->records.base;
    const char *end = next + blocks->shares[MCA_COLL_GPU_OUTPUT][span->map->local_rank].bytes;

    for (; next < end; next += length_of(record_at(next))) {
        const mca_coll_gpu_range_t part = mca_coll_gpu_parts_of(&parts, record_at(next).from, 1);

        memcpy(packed_blocks(blocks) + part.at, next + sizeof(record_t), part.bytes);
    }
}

/* Into the spare memory, rank by rank. */
static void sort_records(mca_coll_gpu_short_blocks_t *blocks)
{
    const mca_coll_gpu_map_t *map = blocks->span->map;
    size_t filled[MCA_COLL_GPU_MAX_RANKS] = {0};

    for (size_t at = 0, length; at < blocks->held; at += length) {
        const record_t record = record_at(blocks->records.base + at);
        int rank = 0;

        while (record.to != mca_coll_gpu_ranks_on(map, map->node)[rank]) {
            ++rank;
        }
        length = length_of(record);
        memcpy(blocks->spare.base + blocks->shares[MCA_COLL_GPU_OUTPUT][rank].at + filled[rank],
               blocks->records.base + at, length);
        filled[rank] += length;
    }
}

/* Moves the records of one side between all ranks and the first, through shared memory. */
static void describe_stage(mca_coll_gpu_short_blocks_t *blocks, int side)
{
    const mca_coll_gpu_map_t *map = blocks->span->map;
    const bool collects = MCA_COLL_GPU_INPUT == side;
    mca_coll_gpu_stage_t *stage = mca_coll_gpu_open_stage(blocks->span);
    mca_coll_gpu_task_t *task = &stage->task;

    stage->buffers = blocks->buffers;
    stage->post.forced = MCA_COLL_GPU_HOST;
    task->pattern = MCA_COLL_GPU_PATTERN_REDISTRIBUTE;
    task->bytes = blocks->node_bytes[side];
    for (int rank = 0; rank < mca_coll_gpu_size_of(map, map->node); ++rank) {
        (collects ? task->shares : task->output_ranges)[rank] = blocks->shares[side][rank];
        (collects ? task->output_ranges : task->shares)[rank] =
            (mca_coll_gpu_range_t){0, 0 == rank ? task->bytes : 0};
    }
    mca_coll_gpu_buffer_of(&blocks->buffers[MCA_COLL_GPU_INPUT],
                           collects ? blocks->records.base : blocks->spare.base,
                           task->shares[map->local_rank].bytes, MPI_BYTE);
    mca_coll_gpu_buffer_of(&blocks->buffers[MCA_COLL_GPU_OUTPUT], blocks->records.base,
                           task->output_ranges[map->local_rank].bytes, MPI_BYTE);
}

/* A rank that is alone on its node has no records to move. But a stage is what reports a failure.
 */
static bool needs_stage(const mca_coll_gpu_span_t *span)
{
    return mca_coll_gpu_size_of(span->map, span->map->node) > 1 || mca_coll_gpu_has_failed(span);
}

/* The records are in host memory by design, which is no reason for the report to give. */
static bool run_stage(mca_coll_gpu_span_t *span)
{
    const bool done = mca_coll_gpu_run_stage(span);

    span->call->outcome.reason = MCA_COLL_GPU_NO_REASON;
    return done;
}

bool mca_coll_gpu_collect_records(mca_coll_gpu_short_blocks_t *blocks)
{
    mca_coll_gpu_span_t *span = blocks->span;

    RESUMABLE (blocks->at) {
        blocks->held = blocks->node_bytes[MCA_COLL_GPU_INPUT];
        if (0 != blocks->held) {
            AWAIT(mca_coll_gpu_ready_to_pack(span));
            copy_blocks(blocks, MCA_COLL_GPU_INPUT);
            AWAIT(mca_coll_gpu_copies_done(span));
            write_records(blocks);
            if (needs_stage(span)) {
                describe_stage(blocks, MCA_COLL_GPU_INPUT);
                AWAIT(run_stage(span));
            }
        }
    }
    return DONE;
}

bool mca_coll_gpu_deliver_records(mca_coll_gpu_short_blocks_t *blocks)
{
    mca_coll_gpu_span_t *span = blocks->span;

    RESUMABLE (blocks->at) {
        span->call->outcome.algorithm = MCA_COLL_GPU_HOST;
        span->call->outcome.schedule = MCA_COLL_GPU_SCHEDULE_HYPERCUBE;
        mca_coll_gpu_observe_algorithm(span->call, MCA_COLL_GPU_HOST);
        if (0 == blocks->node_bytes[MCA_COLL_GPU_OUTPUT]) {
            return DONE;
        }
        if (needs_stage(span)) {
            if (0 == span->map->local_rank) {
                sort_records(blocks);
            }
            describe_stage(blocks, MCA_COLL_GPU_OUTPUT);
            AWAIT(run_stage(span));
        }
        if (!mca_coll_gpu_has_failed(span)) {
            read_records(blocks);
            AWAIT(mca_coll_gpu_ready_to_pack(span));
            copy_blocks(blocks, MCA_COLL_GPU_OUTPUT);
            AWAIT(mca_coll_gpu_copies_done(span));
        }
    }
    return DONE;
}
