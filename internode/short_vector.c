#include "internode/short_vector.h"

#include <string.h>

/* Packs ranges of the data into a message, or takes them from one. */
typedef struct {
    const mca_coll_gpu_short_vector_t *vector;
    const mca_coll_gpu_hop_t *hop;
    bool packs;
    char *next;
} mover_t;

/* Where both partners reduce the same bytes, the lower one's go on the left, so that both get the
 * same bits. */
static void move_range(mover_t *mover, mca_coll_gpu_range_t range)
{
    const mca_coll_gpu_span_t *span = mover->vector->span;
    const mca_coll_gpu_args_t *args = &span->call->args;
    char *ours = mover->vector->data + range.at, *theirs = mover->next;

    mover->next += range.bytes;
    if (mover->packs) {
        memcpy(theirs, ours, range.bytes);
    } else if (!mca_coll_gpu_all_have_all(&span->sources)
               || mover->hop->kind >= MCA_COLL_GPU_BACK) {
        memcpy(ours, theirs, range.bytes);
    } else if (span->map->node < mover->hop->partner) {
        mca_coll_gpu_combine(args, ours, theirs, range.bytes);
        memcpy(ours, theirs, range.bytes);
    } else {
        mca_coll_gpu_combine(args, theirs, ours, range.bytes);
    }
}

/* The nodes of `count` corners, `stride` apart, but for one. */
typedef struct {
    int first, stride, count;
    int except; /* a node, or -1 */
} nodes_t;

static bool includes(nodes_t nodes, mca_coll_gpu_hypercube_t cube, int node)
{
    const int distance = mca_coll_gpu_corner_of(cube, node) - nodes.first;

    return node != nodes.except && distance >= 0 && 0 == distance % nodes.stride
           && distance / nodes.stride < nodes.count;
}

static void move_parts(mover_t *mover, const mca_coll_gpu_parts_t *parts, nodes_t nodes)
{
    const mca_coll_gpu_map_t *map = mover->vector->span->map;
    const mca_coll_gpu_hypercube_t cube = mover->vector->span->cube;

    if (MCA_COLL_GPU_ONE_HAS_ALL == parts->division) {
        if (includes(nodes, cube, map->node_of[parts->owner])) {
            move_range(mover, (mca_coll_gpu_range_t){0, parts->bytes});
        }
        return;
    }
    /* Then they are one range, and the host's work does not grow with their number. */
    if (map->in_blocks && 1 == nodes.stride && nodes.except < 0) {
        const int first = map->starts[mca_coll_gpu_node_at(cube, nodes.first)];
        const int end = map->starts[mca_coll_gpu_node_at(cube, nodes.first + nodes.count)];

        move_range(mover, mca_coll_gpu_parts_of(parts, first, end - first));
        return;
    }
    for (int i = 0, corner = nodes.first; i < nodes.count; ++i, corner += nodes.stride) {
        for (int node = mca_coll_gpu_node_at(cube, corner);
             node < mca_coll_gpu_node_at(cube, corner + 1); ++node) {
            for (int j = 0; node != nodes.except && j < mca_coll_gpu_most_segments(map); ++j) {
                move_range(mover, mca_coll_gpu_segment_of(parts, map, node, j));
            }
        }
    }
}

/* What a corner is responsible for after that many levels of halving. */
static mca_coll_gpu_range_t half_of(const mca_coll_gpu_span_t *span, int corner, int levels)
{
    mca_coll_gpu_range_t range = {0, span->sources.bytes};

    for (int level = 0; level < levels; ++level) {
        range = part_of(range, corner >> level & 1, 2, mca_coll_gpu_unit_of(span));
    }
    return range;
}

static void move(mover_t *mover)
{
    const mca_coll_gpu_span_t *span = mover->vector->span;
    const mca_coll_gpu_hop_t *hop = mover->hop;
    const mca_coll_gpu_hypercube_t cube = span->cube;
    const int sender = mover->packs ? span->map->node : hop->partner;
    const int receiver = mover->packs ? hop->partner : span->map->node;
    const int from = mca_coll_gpu_corner_of(cube, sender),
              to = mca_coll_gpu_corner_of(cube, receiver);
    const int corners = 1 << cube.levels, across = 1 << hop->level;
    const bool reduces = mca_coll_gpu_all_have_all(&span->sources);

    if (reduces && mca_coll_gpu_all_have_all(&span->destinations)) {
        const bool halves = mover->vector->payload.goes_back && from != to;

        move_range(mover, half_of(span, MCA_COLL_GPU_BACK == hop->kind ? from : to,
                                  halves ? hop->level + 1 : 0));
    } else if (MCA_COLL_GPU_ACROSS == hop->kind && reduces) {
        move_parts(mover, &span->destinations,
                   (nodes_t){to % (2 * across), 2 * across, corners / across / 2, -1});
    } else if (MCA_COLL_GPU_ACROSS == hop->kind) {
        move_parts(mover, &span->sources, (nodes_t){from / across * across, 1, across, -1});
    } else if (MCA_COLL_GPU_FOLD_IN == hop->kind) {
        move_parts(mover, reduces ? &span->destinations : &span->sources,
                   reduces ? (nodes_t){0, 1, corners, -1} : (nodes_t){from, 1, 1, receiver});
    } else {
        move_parts(mover, reduces ? &span->destinations : &span->sources,
                   reduces ? (nodes_t){to, 1, 1, sender} : (nodes_t){0, 1, corners, receiver});
    }
}

static size_t pack(mca_coll_gpu_payload_t *payload, const mca_coll_gpu_hop_t *hop, char *to)
{
    mover_t mover = {(mca_coll_gpu_short_vector_t *) payload, hop, true, to};

    move(&mover);
    return mover.next - to;
}

static void unpack(mca_coll_gpu_payload_t *payload, const mca_coll_gpu_hop_t *hop, char *from,
                   size_t bytes)
{
    (void) bytes;
    move(&(mover_t){(mca_coll_gpu_short_vector_t *) payload, hop, false, from});
}

/* Between two nodes, halving would send as much in twice the steps. */
static mca_coll_gpu_schedule_kind_t schedule_for(const mca_coll_gpu_span_t *span)
{
    if (MCA_COLL_GPU_ONE_HAS_ALL == span->sources.division
        || MCA_COLL_GPU_ONE_HAS_ALL == span->destinations.division) {
        return MCA_COLL_GPU_SCHEDULE_BINOMIAL;
    }
    return mca_coll_gpu_all_have_all(&span->sources)
                   && (!mca_coll_gpu_all_have_all(&span->destinations)
                       || (span->sources.bytes > span->sizes.whole_max && span->cube.levels > 1))
               ? MCA_COLL_GPU_SCHEDULE_HALVING
               : MCA_COLL_GPU_SCHEDULE_DOUBLING;
}

/* No other call can want the pinned memory during an exclusive one, so the data stays there. */
static bool stays_pinned(const mca_coll_gpu_span_t *span)
{
    return span->on_device && span->call->exclusive;
}

void mca_coll_gpu_short_vector_begin(mca_coll_gpu_short_vector_t *vector, mca_coll_gpu_span_t *span,
                                     bool packs)
{
    mca_coll_gpu_outcome_t *outcome = &span->call->outcome;

    outcome->schedule = schedule_for(span);
    outcome->reducer =
        mca_coll_gpu_all_have_all(&span->sources) ? MCA_COLL_GPU_BY_CPU : MCA_COLL_GPU_NO_REDUCER;
    vector->payload =
        (mca_coll_gpu_payload_t){pack, unpack, span->sources.bytes,
                                 MCA_COLL_GPU_SCHEDULE_HALVING == outcome->schedule
                                     && mca_coll_gpu_all_have_all(&span->destinations)};
    vector->span = span;
    if (!stays_pinned(span) && (packs || 0 == span->map->local_rank)) {
        mca_coll_gpu_grow(span, &vector->scratch, span->sources.bytes);
    }
    vector->data =
        stays_pinned(span) ? span->staging->host + MCA_COLL_GPU_NET_ROOM : vector->scratch.base;
}

/* The node's first rank always launches kernels itself, so they can work in its pinned memory. But
 * where the CPU can read the inputs, that beats any launch. */
static bool takes_kernels(const mca_coll_gpu_span_t *span, int side)
{
    const mca_coll_gpu_buffer_t *input = &span->call->buffers[MCA_COLL_GPU_INPUT];
    const mca_coll_gpu_buffer_t *read =
        0 != input->bytes ? input : &span->call->buffers[MCA_COLL_GPU_OUTPUT];

    return span->on_device
           && (MCA_COLL_GPU_OUTPUT == side
               || !mca_coll_gpu_reads_by_cpu(&read->memory, span->sources.bytes));
}

mca_coll_gpu_chunk_t mca_coll_gpu_short_chunk(const mca_coll_gpu_short_vector_t *vector, int side)
{
    const mca_coll_gpu_span_t *span = vector->span;
    mca_coll_gpu_location_t data = {.host = vector->data};

    if (takes_kernels(span, side)) {
        data.device = span->staging->host_on_device + MCA_COLL_GPU_NET_ROOM;
        data.pinned = stays_pinned(span) ? NULL : span->staging->host + MCA_COLL_GPU_NET_ROOM;
    }
    return (mca_coll_gpu_chunk_t){{0, span->sources.bytes}, 1, .slice = data, .packing = data};
}
