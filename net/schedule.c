#include "net/schedule.h"

static int nodes_of(const mca_coll_gpu_schedule_t *schedule)
{
    return schedule->demand.map->nodes;
}

/* A message's tag names the strand that receives it. */
static mca_coll_gpu_message_t message(const mca_coll_gpu_strand_t *strand, int node,
                                      mca_coll_gpu_range_t range)
{
    const int tag =
        (int) (strand->chunk % MCA_COLL_GPU_MAX_WINDOW) * MCA_COLL_GPU_MAX_STRANDS + strand->index;

    return (mca_coll_gpu_message_t){node, tag, range, range.at};
}

/* Recursive halving */

/* Long and short blocks alternate evenly, so that any run of blocks is within a unit of its fair
 * share. Otherwise the nodes with the long ones would hold up all others. */
static size_t block_at(const mca_coll_gpu_schedule_t *schedule, const mca_coll_gpu_strand_t *strand,
                       int block)
{
    const size_t unit = schedule->demand.unit, units = divide_up(strand->range.bytes, unit);

    return strand->range.at + MIN(units * block / nodes_of(schedule) * unit, strand->range.bytes);
}

/* A strand is a circle of blocks, one for each node. The second range is what runs on from the
 * first block. */
static void ranges_of_blocks(const mca_coll_gpu_schedule_t *schedule,
                             const mca_coll_gpu_strand_t *strand, int first, int blocks,
                             mca_coll_gpu_range_t ranges[2])
{
    const int end = MIN(first + blocks, nodes_of(schedule));
    const size_t at = block_at(schedule, strand, first), start = strand->range.at;

    ranges[0] = (mca_coll_gpu_range_t){at, block_at(schedule, strand, end) - at};
    ranges[1] =
        (mca_coll_gpu_range_t){start, block_at(schedule, strand, first + blocks - end) - start};
}

/*
 * Counting from its own, a node is responsible for `before` blocks. It hands the upper half to the
 * node at which that half begins, and gets as many blocks from the node as far behind. Halves are
 * rounded up, which serves any number of nodes. Then the results take the same ways backwards.
 */
static bool halving_step(const mca_coll_gpu_schedule_t *schedule,
                         const mca_coll_gpu_strand_t *strand, mca_coll_gpu_step_t *step)
{
    const int nodes = nodes_of(schedule), node = strand->node, levels = ceil_log2(nodes);

    if (2 * levels == strand->steps) {
        return false;
    }
    const bool forwards = strand->steps < levels;
    const int level = forwards ? strand->steps : 2 * levels - 1 - strand->steps;
    const int before = ((nodes - 1) >> level) + 1, after = (before + 1) / 2, moved = before - after;
    const int ahead = (node + after) % nodes, behind = (node + nodes - after) % nodes;
    mca_coll_gpu_range_t theirs[2], ours[2];

    ranges_of_blocks(schedule, strand, ahead, moved, theirs);
    ranges_of_blocks(schedule, strand, node, moved, ours);
    for (int i = 0; i < 2; ++i) {
        (forwards ? step->out : step->in)[i] = message(strand, ahead, theirs[i]);
        (forwards ? step->in : step->out)[i] = message(strand, behind, ours[i]);
    }
    step->in[0].scratch_at = 0;
    step->in[1].scratch_at = step->in[0].range.bytes;
    step->reduces = forwards;
    if (0 == strand->steps) {
        ranges_of_blocks(schedule, strand, (node + moved) % nodes, nodes - moved, step->unreduced);
    }
    return true;
}

/* The ring */

/* Chunks are numbered by round, then by segment, then by the hops that they have made when they get
 * here, and then by lane. */
static int hops_of(const mca_coll_gpu_schedule_t *schedule, size_t number)
{
    return (int) (number / schedule->lanes % nodes_of(schedule));
}

/* A part that is gathered starts at its owner, and one that is reduced ends there. */
int mca_coll_gpu_ring_owner(const mca_coll_gpu_schedule_t *schedule, int node, size_t number)
{
    const int nodes = nodes_of(schedule);

    return (node + nodes - hops_of(schedule, number) - mca_coll_gpu_schedule_reduces(schedule))
           % nodes;
}

static mca_coll_gpu_range_t ring_chunk(const mca_coll_gpu_schedule_t *schedule, int node,
                                       size_t number)
{
    const mca_coll_gpu_demand_t *demand = &schedule->demand;
    const size_t lap = number / schedule->lanes / nodes_of(schedule);
    const size_t segments = mca_coll_gpu_most_segments(demand->map);
    const mca_coll_gpu_range_t segment = mca_coll_gpu_segment_of(
        mca_coll_gpu_schedule_reduces(schedule) ? &demand->destinations : &demand->sources,
        demand->map, mca_coll_gpu_ring_owner(schedule, node, number), (int) (lap % segments));
    const size_t piece = lap / segments * schedule->lanes + number % schedule->lanes;
    const size_t pitch = schedule->slice_pitch, slice = schedule->slice_bytes;
    const size_t step = 0 != pitch ? slice : slice * schedule->rails;
    const size_t bytes = 0 != pitch ? slice + (schedule->rails - 1) * pitch : step;

    /* The last round may have more lanes than pieces. */
    if (0 != pitch && piece * slice >= pitch) {
        return (mca_coll_gpu_range_t){0, 0};
    }
    return overlap_of(segment, (mca_coll_gpu_range_t){segment.at + piece * step, bytes});
}

static bool ring_step(const mca_coll_gpu_schedule_t *schedule, mca_coll_gpu_strand_t *strand,
                      mca_coll_gpu_step_t *step)
{
    const int nodes = nodes_of(schedule), hops = hops_of(schedule, strand->chunk);

    if (0 == strand->steps && hops > 0) {
        step->in[0] = message(strand, (strand->node + nodes - 1) % nodes, strand->range);
        step->reduces = mca_coll_gpu_schedule_reduces(schedule);
        return true;
    }
    if (strand->steps == (hops > 0) && hops < nodes - 1) {
        const mca_coll_gpu_strand_t there = {.chunk = strand->chunk + schedule->lanes,
                                             .index = strand->index};

        step->out[0] = message(&there, (strand->node + 1) % nodes, strand->range);
        return true;
    }
    return false;
}

/* The trees */

/* Each is -1 if there is none. */
typedef struct {
    int parent, children[2];
} relatives_t;

/* In a tree of the numbers up to `last`, in order. The root is 0 and has one child, and odd numbers
 * are leaves. */
static relatives_t relatives_in_order(int number, int last)
{
    if (0 == number) {
        return (relatives_t){-1, {1 << floor_log2(last), -1}};
    }
    const int height = number & -number, above = (number ^ height) | height << 1;
    int right = height / 2;

    while (number + right > last) {
        right /= 2;
    }
    return (relatives_t){above <= last ? above : number ^ height,
                         {height > 1 ? number - height / 2 : -1, right > 0 ? number + right : -1}};
}

/* A root runs a kernel for every strand of its tree. Equal parts favour no node, so two share that.
 */
static bool has_two_roots(const mca_coll_gpu_schedule_t *schedule)
{
    return mca_coll_gpu_schedule_reduces(schedule)
           && MCA_COLL_GPU_EQUAL_PARTS == schedule->demand.destinations.division;
}

static int root_of(const mca_coll_gpu_schedule_t *schedule, const mca_coll_gpu_strand_t *strand)
{
    return (schedule->root + (has_two_roots(schedule) ? strand->index % 2 : 0))
           % nodes_of(schedule);
}

/* A node's numbers in the two trees differ by one, so that it has two children in at most one.
 * Either the root moves on by a node, or it stays and all other nodes take the next number. */
static relatives_t relatives_of(const mca_coll_gpu_schedule_t *schedule,
                                const mca_coll_gpu_strand_t *strand)
{
    const int nodes = nodes_of(schedule), last = nodes - 1, root = root_of(schedule, strand);
    const int shift = has_two_roots(schedule) ? 0 : strand->index % 2;
    const int distance = (strand->node + nodes - root) % nodes;
    relatives_t found =
        relatives_in_order(0 == distance ? 0 : (distance - 1 + shift) % last + 1, last);
    int *const all[] = {&found.parent, &found.children[0], &found.children[1]};

    for (int i = 0; i < MCA_COLL_GPU_COUNT(all); ++i) {
        const int number = *all[i];

        if (number >= 0) {
            *all[i] = (root + (0 == number ? 0 : (number - 1 + last - shift) % last + 1)) % nodes;
        }
    }
    return found;
}

/* The next message between the root and the owner of some of the strand. */
static bool next_with_owner(const mca_coll_gpu_schedule_t *schedule, mca_coll_gpu_strand_t *strand,
                            const mca_coll_gpu_parts_t *parts, mca_coll_gpu_message_t *next)
{
    const mca_coll_gpu_map_t *map = schedule->demand.map;
    const mca_coll_gpu_range_t whole = {strand->slice_at + strand->range.at, strand->range.bytes};
    const int root = root_of(schedule, strand);
    const bool is_root = strand->node == root;

    /* The root goes through the strand's bytes, and any other node through its own segments. */
    while (strand->position < (is_root ? whole.bytes : (size_t) mca_coll_gpu_most_segments(map))) {
        const int rank = is_root ? mca_coll_gpu_owner_of(parts, whole.at + strand->position) : 0;
        const int owner = is_root ? map->node_of[rank] : strand->node;
        const mca_coll_gpu_range_t part =
            overlap_of(whole, is_root && !map->in_blocks
                                  ? mca_coll_gpu_parts_of(parts, rank, 1)
                                  : mca_coll_gpu_segment_of(parts, map, owner,
                                                            is_root ? 0 : (int) strand->position));

        strand->position += is_root ? part.bytes : 1;
        if (owner != root && 0 != part.bytes) {
            *next = message(strand, is_root ? owner : root,
                            (mca_coll_gpu_range_t){part.at - strand->slice_at, part.bytes});
            return true;
        }
    }
    strand->position = 0;
    return false;
}

static bool with_parent(const mca_coll_gpu_schedule_t *schedule,
                        const mca_coll_gpu_strand_t *strand, mca_coll_gpu_message_t *messages)
{
    const int parent = relatives_of(schedule, strand).parent;

    if (parent >= 0) {
        messages[0] = message(strand, parent, strand->range);
    }
    return parent >= 0;
}

/* What the second child sends arrives in the scratch memory of the neighbouring strand. That one
 * is in the other tree, where this node is a leaf. */
static bool with_children(const mca_coll_gpu_schedule_t *schedule,
                          const mca_coll_gpu_strand_t *strand, mca_coll_gpu_message_t *messages)
{
    const relatives_t relatives = relatives_of(schedule, strand);

    for (int i = 0; i < 2 && relatives.children[i] >= 0; ++i) {
        messages[i] = message(strand, relatives.children[i], strand->range);
        messages[i].scratch_at = (size_t) (strand->index ^ i) * strand->pitch;
    }
    return relatives.children[0] >= 0;
}

enum {
    COLLECT,
    FROM_CHILDREN,
    TO_PARENT,
    FROM_PARENT,
    TO_CHILDREN,
    DELIVER,
};

static bool rooted_step(const mca_coll_gpu_schedule_t *schedule, mca_coll_gpu_strand_t *strand,
                        mca_coll_gpu_step_t *step)
{
    const mca_coll_gpu_demand_t *demand = &schedule->demand;
    const bool is_root = strand->node == root_of(schedule, strand);
    const bool reduces = mca_coll_gpu_schedule_reduces(schedule);
    const bool broadcasts = mca_coll_gpu_all_have_all(&demand->destinations);

    if (COLLECT == strand->phase && !reduces
        && next_with_owner(schedule, strand, &demand->sources, is_root ? step->in : step->out)) {
        return true;
    }
    for (strand->phase = MAX(strand->phase, FROM_CHILDREN); strand->phase < DELIVER;) {
        const int phase = strand->phase++;
        mca_coll_gpu_message_t *messages =
            FROM_CHILDREN == phase || FROM_PARENT == phase ? step->in : step->out;

        if ((phase <= TO_PARENT ? reduces : broadcasts)
            && (TO_PARENT == phase || FROM_PARENT == phase ? with_parent : with_children)(
                schedule, strand, messages)) {
            step->reduces = FROM_CHILDREN == phase;
            return true;
        }
    }
    return !broadcasts
           && next_with_owner(schedule, strand, &demand->destinations,
                              is_root ? step->out : step->in);
}

/* Any schedule */

mca_coll_gpu_range_t mca_coll_gpu_chunk_range(const mca_coll_gpu_schedule_t *schedule, int node,
                                              size_t number)
{
    const size_t bytes = schedule->slice_bytes * schedule->rails;

    return MCA_COLL_GPU_SCHEDULE_RING == schedule->kind
               ? ring_chunk(schedule, node, number)
               : overlap_of((mca_coll_gpu_range_t){0, schedule->demand.sources.bytes},
                            (mca_coll_gpu_range_t){number * bytes, bytes});
}

mca_coll_gpu_strand_t mca_coll_gpu_strand(const mca_coll_gpu_schedule_t *schedule, int node,
                                          int rail, size_t chunk, int index)
{
    const mca_coll_gpu_range_t slice =
        mca_coll_gpu_slice_range(schedule, mca_coll_gpu_chunk_range(schedule, node, chunk), rail);
    const mca_coll_gpu_range_t whole = {0, slice.bytes};
    const size_t unit = schedule->demand.unit;

    return (mca_coll_gpu_strand_t){.node = node,
                                   .chunk = chunk,
                                   .index = index,
                                   .slice_at = slice.at,
                                   .range = part_of(whole, index, schedule->strands, unit),
                                   .pitch = part_of(whole, 0, schedule->strands, unit).bytes};
}

bool mca_coll_gpu_next_step(const mca_coll_gpu_schedule_t *schedule, mca_coll_gpu_strand_t *strand,
                            mca_coll_gpu_step_t *step)
{
    *step = (mca_coll_gpu_step_t){0};
    if (0 == strand->range.bytes
        || !(MCA_COLL_GPU_SCHEDULE_HALVING == schedule->kind ? halving_step(schedule, strand, step)
             : MCA_COLL_GPU_SCHEDULE_RING == schedule->kind
                 ? ring_step(schedule, strand, step)
                 : rooted_step(schedule, strand, step))) {
        return false;
    }
    if (0 == strand->steps++ && !step->reduces) {
        step->unreduced[0] = strand->range;
    }
    return true;
}
