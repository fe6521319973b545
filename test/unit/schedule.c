/* The schedules between nodes, played out with real values for jobs of up to 4,096 nodes. */
#include "net/schedule.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#define MIB ((size_t) 1 << 20)

enum {
    ELEMENT = 4 /* bytes. Parts are multiples of it, but need not be multiples of the unit. */
};

typedef mca_coll_gpu_range_t range_t;

typedef enum {
    ALLREDUCE,
    ALLGATHER,
    BCAST,
    REDUCE,
    REDUCE_SCATTER,
    GATHER,
    SCATTER,
    COLLECTIVES,
} collective_t;

typedef enum {
    EQUAL,
    UNEVEN,
    MOSTLY_EMPTY,
    ONE_OWNER,
    SHARINGS,
} sharing_t;

typedef struct {
    collective_t collective;
    sharing_t sharing;
    int nodes, ranks_a_node;
    bool uneven_nodes, round_robin, in_place;
    size_t bytes; /* roughly */
    size_t unit, most_slice, most_chunk, room;
} job_t;

typedef struct {
    mca_coll_gpu_strand_t strand;
    mca_coll_gpu_step_t step;
    enum {
        BETWEEN_STEPS,
        ABOUT_TO_POST,
        RECEIVING,
        ENDED
    } state;
    int sends, receives; /* that are posted and not matched */
} runner_t;

typedef struct {
    size_t bytes;
    uint8_t *data;
    uint8_t *users; /* of each byte: 0, or 1 + the strand that may send it or has it for scratch */
    runner_t *runners;
} slot_t;

typedef struct posted {
    struct posted *next;
    int from, tag;
    uint8_t *data;
    size_t bytes;
    int *pending;
} posted_t;

typedef struct {
    size_t started, finished;
    slot_t slots[MCA_COLL_GPU_MAX_WINDOW];
    posted_t *sends, *receives; /* unmatched messages to this node, oldest first */
    uint8_t *read;              /* in place: which bytes of the input have been read */
    size_t sent, delivered;
    size_t on_other_rails;  /* bytes of its ranks' own parts */
    uint64_t delivered_sum; /* tells one set of positions from another of the same size */
} node_t;

typedef struct {
    job_t job;
    mca_coll_gpu_map_t map;
    mca_coll_gpu_schedule_t schedule;
    size_t *offsets;
    node_t *nodes;
    int rail;
} play_t;

static unsigned kinds_played;

static void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (NULL == memory) {
        abort();
    }
    return memory;
}

static size_t random_below(size_t end)
{
    static uint64_t seed = 1;

    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (seed >> 33) % end;
}

#define EXPECT(play, condition) ((condition) ? (void) 0 : report(&(play)->job, #condition))

static void report(const job_t *job, const char *condition)
{
    fail_msg("not %s: collective %d, sharing %d, %d nodes of %d (uneven %d, round-robin %d), %zu "
             "bytes in slices of %zu",
             condition, job->collective, job->sharing, job->nodes, job->ranks_a_node,
             job->uneven_nodes, job->round_robin, job->bytes, job->most_slice);
}

/* Values */

static uint8_t value_at(size_t byte)
{
    return (uint8_t) ((byte + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 56);
}

/* What a node adds to a reduction. */
static uint8_t term_at(int node, size_t byte)
{
    return (uint8_t) (value_at(byte) + (size_t) node * value_at(~byte));
}

static uint8_t sum_at(size_t nodes, size_t byte)
{
    return (uint8_t) (nodes * value_at(byte) + nodes * (nodes - 1) / 2 * value_at(~byte));
}

static uint64_t sum_of_positions(range_t range)
{
    return range.bytes * (2 * range.at + range.bytes);
}

/* The part of a node's rank. Where all have all, the first rank stands for the node. */
static range_t part_on(const play_t *play, const mca_coll_gpu_parts_t *parts, int node, int index)
{
    return index > 0 && mca_coll_gpu_all_have_all(parts)
               ? (range_t){0, 0}
               : mca_coll_gpu_parts_of(parts, mca_coll_gpu_ranks_on(&play->map, node)[index], 1);
}

/* Messages */

/* Takes the oldest message of the other kind with that sender and tag, or else waits for one. */
static void post(play_t *play, node_t *receiver, posted_t message, bool sends)
{
    posted_t **link = sends ? &receiver->receives : &receiver->sends;

    while (NULL != *link && ((*link)->from != message.from || (*link)->tag != message.tag)) {
        link = &(*link)->next;
    }
    posted_t *match = *link;

    if (NULL != match) {
        EXPECT(play, match->bytes == message.bytes);
        memcpy(sends ? match->data : message.data, sends ? message.data : match->data,
               message.bytes);
        --*match->pending;
        *link = match->next;
        free(match);
        return;
    }
    for (link = sends ? &receiver->sends : &receiver->receives; NULL != *link;) {
        link = &(*link)->next;
    }
    *link = zeroed(1, sizeof(message));
    **link = message;
    ++*message.pending;
}

static void use(play_t *play, slot_t *slot, const runner_t *runner, range_t range)
{
    EXPECT(play, range.at + range.bytes <= slot->bytes);
    for (size_t i = range.at; i < range.at + range.bytes; ++i) {
        EXPECT(play, 0 == slot->users[i] || runner->strand.index + 1 == slot->users[i]);
        slot->users[i] = (uint8_t) (runner->strand.index + 1);
    }
}

static range_t arrival_of(const play_t *play, const mca_coll_gpu_step_t *step, int i)
{
    return step->reduces ? (range_t){play->schedule.slice_bytes + step->in[i].scratch_at,
                                     step->in[i].range.bytes}
                         : step->in[i].range;
}

static void check_message(play_t *play, const runner_t *runner, mca_coll_gpu_message_t message)
{
    EXPECT(play, message.node >= 0 && message.node < play->map.nodes);
    EXPECT(play, message.node != runner->strand.node);
    EXPECT(play, message.tag >= 0 && message.tag < MCA_COLL_GPU_SCHEDULE_TAGS);
    EXPECT(play, overlap_of(message.range, runner->strand.range).bytes == message.range.bytes);
}

static void post_step(play_t *play, slot_t *slot, runner_t *runner)
{
    const mca_coll_gpu_step_t *step = &runner->step;
    const int node = runner->strand.node;

    EXPECT(play, 0 == overlap_of(arrival_of(play, step, 0), arrival_of(play, step, 1)).bytes);
    for (int i = 0; i < 2; ++i) {
        use(play, slot, runner, step->unreduced[i]);
    }
    for (int i = 0; i < 2; ++i) {
        const mca_coll_gpu_message_t in = step->in[i], out = step->out[i];
        const range_t arrival = arrival_of(play, step, i);

        if (0 != in.range.bytes) {
            check_message(play, runner, in);
            use(play, slot, runner, arrival);
            post(play, &play->nodes[node],
                 (posted_t){NULL, in.node, in.tag, slot->data + arrival.at, arrival.bytes,
                            &runner->receives},
                 false);
        }
        if (0 != out.range.bytes) {
            check_message(play, runner, out);
            EXPECT(play, NULL == memchr(slot->users + out.range.at, 0, out.range.bytes));
            play->nodes[node].sent += out.range.bytes;
            post(play, &play->nodes[out.node],
                 (posted_t){NULL, node, out.tag, slot->data + out.range.at, out.range.bytes,
                            &runner->sends},
                 true);
        }
    }
}

static void reduce(play_t *play, slot_t *slot, const runner_t *runner)
{
    for (int i = 0; i < 2; ++i) {
        const range_t range = runner->step.in[i].range;
        const size_t from = arrival_of(play, &runner->step, i).at;

        EXPECT(play, 0 == (range.at | range.bytes | from) % ELEMENT);
        use(play, slot, runner, range);
        for (size_t byte = 0; byte < range.bytes; ++byte) {
            slot->data[range.at + byte] += slot->data[from + byte];
        }
    }
}

/* Returns false if the strand has to wait, or has ended. */
static bool advance_strand(play_t *play, slot_t *slot, runner_t *runner)
{
    const mca_coll_gpu_step_t *step = &runner->step;

    if (BETWEEN_STEPS == runner->state) {
        runner->state = mca_coll_gpu_next_step(&play->schedule, &runner->strand, &runner->step)
                            ? ABOUT_TO_POST
                            : ENDED;
    } else if (ABOUT_TO_POST == runner->state
               && (0 == runner->sends || step->reduces
                   || 0 == step->in[0].range.bytes + step->in[1].range.bytes)) {
        post_step(play, slot, runner);
        runner->state = RECEIVING;
    } else if (RECEIVING == runner->state && 0 == runner->receives) {
        if (step->reduces) {
            reduce(play, slot, runner);
        }
        runner->state = BETWEEN_STEPS;
    } else {
        return false;
    }
    return true;
}

/* Chunks */

static void count_rail(play_t *play, const mca_coll_gpu_parts_t *parts, int node, range_t slice)
{
    for (int i = 0; i < mca_coll_gpu_size_of(&play->map, node); ++i) {
        if (i != play->rail && !mca_coll_gpu_all_have_all(parts)) {
            play->nodes[node].on_other_rails +=
                overlap_of(slice, part_on(play, parts, node, i)).bytes;
        }
    }
}

static void start_chunk(play_t *play, int node, size_t number)
{
    const mca_coll_gpu_schedule_t *schedule = &play->schedule;
    const range_t chunk = mca_coll_gpu_chunk_range(schedule, node, number);
    const range_t slice = mca_coll_gpu_slice_range(schedule, chunk, play->rail);
    const bool reduces = mca_coll_gpu_schedule_reduces(schedule);
    slot_t *slot = &play->nodes[node].slots[number % schedule->window];

    EXPECT(play, slice.bytes <= schedule->slice_bytes);
    count_rail(play, reduces ? &schedule->demand.destinations : &schedule->demand.sources, node,
               slice);
    memset(slot->data, 0xa5, slot->bytes);
    memset(slot->users, 0, slot->bytes);
    for (int i = 0; i < mca_coll_gpu_size_of(&play->map, node); ++i) {
        const range_t ours = overlap_of(slice, part_on(play, &schedule->demand.sources, node, i));

        for (size_t byte = ours.at; byte < ours.at + ours.bytes; ++byte) {
            slot->data[byte - slice.at] = reduces ? term_at(node, byte) : value_at(byte);
        }
    }
    for (int rail = 0; play->job.in_place && rail < schedule->rails; ++rail) {
        const range_t read = mca_coll_gpu_slice_range(schedule, chunk, rail);

        memset(play->nodes[node].read + (0 != read.bytes ? read.at : 0), 1, read.bytes);
    }
    for (int i = 0; i < schedule->strands; ++i) {
        slot->runners[i] =
            (runner_t){.strand = mca_coll_gpu_strand(schedule, node, play->rail, number, i)};
    }
}

static void finish_chunk(play_t *play, int node, size_t number)
{
    const mca_coll_gpu_schedule_t *schedule = &play->schedule;
    const range_t slice = mca_coll_gpu_slice_range(
        schedule, mca_coll_gpu_chunk_range(schedule, node, number), play->rail);
    const bool reduces = mca_coll_gpu_schedule_reduces(schedule);
    node_t *self = &play->nodes[node];
    const uint8_t *data = self->slots[number % schedule->window].data;

    for (int i = 0; i < mca_coll_gpu_size_of(&play->map, node); ++i) {
        const range_t part = part_on(play, &schedule->demand.destinations, node, i);
        const range_t ours = overlap_of(slice, part);

        for (size_t byte = ours.at; byte < ours.at + ours.bytes; ++byte) {
            EXPECT(play, data[byte - slice.at]
                             == (reduces ? sum_at(play->map.nodes, byte) : value_at(byte)));
            EXPECT(play, !play->job.in_place || self->read[byte - part.at]);
        }
        self->delivered += ours.bytes;
        self->delivered_sum += sum_of_positions(ours);
    }
}

/* One turn of the driver's loop. Returns false if the node has to wait, or has ended. */
static bool advance_node(play_t *play, int node)
{
    const mca_coll_gpu_schedule_t *schedule = &play->schedule;
    node_t *self = &play->nodes[node];
    bool moved = false, oldest_ended = self->finished < self->started;

    for (size_t number = self->finished; number < self->started; ++number) {
        slot_t *slot = &self->slots[number % schedule->window];

        for (runner_t *runner = slot->runners; runner < slot->runners + schedule->strands;
             ++runner) {
            while (advance_strand(play, slot, runner)) {
                moved = true;
            }
            oldest_ended &=
                number > self->finished || (ENDED == runner->state && 0 == runner->sends);
        }
    }
    if (self->started < MIN(schedule->chunks, self->finished + schedule->window)) {
        start_chunk(play, node, self->started++);
    } else if (oldest_ended) {
        finish_chunk(play, node, self->finished++);
    } else {
        return moved;
    }
    return true;
}

/* Nodes are left out of rounds at random, so that some run ahead of others. */
static void play_rail(play_t *play)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (int pass = 0; pass < 2 && !moved; ++pass) {
            for (int node = 0; node < play->map.nodes; ++node) {
                moved |= (pass > 0 || 0 != random_below(3)) && advance_node(play, node);
            }
        }
    }
    for (node_t *node = play->nodes; node < play->nodes + play->map.nodes; ++node) {
        EXPECT(play, node->finished == play->schedule.chunks); /* else it is a deadlock */
        EXPECT(play, NULL == node->sends && NULL == node->receives);
        node->started = node->finished = 0;
        memset(node->read, 0, play->job.in_place ? play->schedule.demand.sources.bytes : 0);
    }
}

/* Jobs */

static void deal_ranks(play_t *play)
{
    const job_t *job = &play->job;
    const int most = job->ranks_a_node + 2;
    uint64_t *hosts = zeroed((size_t) job->nodes * most, sizeof(*hosts));
    int ranks = 0;

    for (int i = 0; i < job->nodes * most; ++i) {
        const int node = job->round_robin ? i % job->nodes : i / most;
        const int index = job->round_robin ? i / job->nodes : i % most;

        if (index < job->ranks_a_node + (job->uneven_nodes ? node * 2 % 3 : 0)) {
            hosts[ranks++] = node;
        }
    }
    assert_true(mca_coll_gpu_map_init(&play->map, hosts, ranks, 0));
    free(hosts);
}

static mca_coll_gpu_parts_t share_out(play_t *play)
{
    const int ranks = play->map.starts[play->map.nodes], owner = (int) random_below(ranks);
    const size_t each = divide_up(play->job.bytes, (size_t) ranks * ELEMENT);
    const sharing_t sharing = play->job.sharing;

    play->offsets = zeroed(ranks + 1, sizeof(size_t));
    for (int rank = 0; rank < ranks; ++rank) {
        const size_t elements[SHARINGS] = {[EQUAL] = each,
                                           [UNEVEN] = random_below(2 * each) + (rank == owner),
                                           [MOSTLY_EMPTY] =
                                               rank == owner || 0 == random_below(4) ? 4 * each : 0,
                                           [ONE_OWNER] = rank == owner ? ranks * each : 0};

        play->offsets[rank + 1] = play->offsets[rank] + elements[sharing] * ELEMENT;
    }
    return (mca_coll_gpu_parts_t){EQUAL == sharing ? MCA_COLL_GPU_EQUAL_PARTS
                                                   : MCA_COLL_GPU_UNEVEN_PARTS,
                                  play->offsets[ranks], ranks, owner, play->offsets};
}

static void choose(play_t *play)
{
    const job_t *job = &play->job;
    const mca_coll_gpu_parts_t each = share_out(play);
    const mca_coll_gpu_parts_t all = {MCA_COLL_GPU_ALL_HAVE_ALL, each.bytes, each.ranks, 0, NULL};
    const mca_coll_gpu_parts_t one = {MCA_COLL_GPU_ONE_HAS_ALL, each.bytes, each.ranks, each.owner,
                                      NULL};
    const mca_coll_gpu_parts_t sides[COLLECTIVES][2] = {
        [ALLREDUCE] = {all, all}, [ALLGATHER] = {each, all},      [BCAST] = {one, all},
        [REDUCE] = {all, one},    [REDUCE_SCATTER] = {all, each}, [GATHER] = {each, one},
        [SCATTER] = {one, each}};
    const mca_coll_gpu_demand_t demand = {.map = &play->map,
                                          .sources = sides[job->collective][0],
                                          .destinations = sides[job->collective][1],
                                          .unit = job->unit,
                                          .most_slice = job->most_slice,
                                          .most_chunk = job->most_chunk ?: SIZE_MAX,
                                          .room = job->room ?: 20 * MIB,
                                          .in_place = job->in_place};
    const mca_coll_gpu_schedule_t *schedule = &play->schedule;

    mca_coll_gpu_choose_schedule(&play->schedule, &demand);
    kinds_played |= 1U << schedule->kind;
    EXPECT(play, schedule->window > 0 && schedule->window <= MCA_COLL_GPU_MAX_WINDOW);
    EXPECT(play, schedule->strands > 0 && schedule->strands <= MCA_COLL_GPU_MAX_STRANDS);
    EXPECT(play, mca_coll_gpu_slot_at(schedule, schedule->window) <= demand.room);
    EXPECT(play, schedule->slice_bytes <= demand.most_slice);
    EXPECT(play, schedule->slice_bytes * schedule->rails <= demand.most_chunk);
}

static size_t bytes_on(const play_t *play, const mca_coll_gpu_parts_t *parts, int node)
{
    size_t bytes = 0;

    for (int i = 0; i < mca_coll_gpu_size_of(&play->map, node); ++i) {
        bytes += part_on(play, parts, node, i).bytes;
    }
    return bytes;
}

/* The textbook's bytes. Where a schedule cuts slices into equal pieces, each may be a unit off. */
static void check_volume(play_t *play, int node)
{
    const mca_coll_gpu_schedule_t *schedule = &play->schedule;
    const mca_coll_gpu_demand_t *demand = &schedule->demand;
    const size_t nodes = play->map.nodes, all = demand->sources.bytes;
    const size_t sent = play->nodes[node].sent;
    const size_t given = bytes_on(play, &demand->sources, node);
    const size_t taken = bytes_on(play, &demand->destinations, node);
    const size_t rounding = schedule->chunks * schedule->rails * schedule->strands * demand->unit;
    const bool reduces = mca_coll_gpu_schedule_reduces(schedule), is_root = node == schedule->root;

    if (MCA_COLL_GPU_SCHEDULE_HALVING == schedule->kind) {
        EXPECT(play, sent <= 2 * all * (nodes - 1) / nodes + rounding * (ceil_log2(nodes) + 1));
    } else if (MCA_COLL_GPU_SCHEDULE_RING == schedule->kind) {
        const size_t of_next = bytes_on(play, &demand->sources, (node + 1) % play->map.nodes);

        EXPECT(play, sent == all - (reduces ? taken : of_next));
        if (EQUAL == play->job.sharing && !play->job.uneven_nodes && !play->job.round_robin
            && 0 == play->job.most_chunk) {
            EXPECT(play, 0 == play->nodes[node].on_other_rails);
        }
    } else if (MCA_COLL_GPU_SCHEDULE_LINEAR == schedule->kind) {
        EXPECT(play, sent
                         == (GATHER == play->job.collective ? (is_root ? 0 : given)
                                                            : (is_root ? all - taken : 0)));
    } else if (reduces && MCA_COLL_GPU_EQUAL_PARTS == demand->destinations.division) {
        /* The trees have two roots. */
        EXPECT(play, sent <= all && sent >= all - taken);
    } else if (reduces) {
        EXPECT(play, sent == all - (is_root ? taken : 0));
    } else {
        EXPECT(play, is_root ? sent == all : sent <= all + given + rounding);
    }
}

static void check_delivery(play_t *play, int node)
{
    const mca_coll_gpu_parts_t *parts = &play->schedule.demand.destinations;
    uint64_t sum = 0;

    for (int i = 0; i < mca_coll_gpu_size_of(&play->map, node); ++i) {
        sum += sum_of_positions(part_on(play, parts, node, i));
    }
    EXPECT(play, play->nodes[node].delivered == bytes_on(play, parts, node));
    EXPECT(play, play->nodes[node].delivered_sum == sum);
}

/* Returns the kind of schedule that has served. */
static mca_coll_gpu_schedule_kind_t play_job(job_t job)
{
    play_t play = {.job = job, .nodes = zeroed(job.nodes, sizeof(node_t))};
    const mca_coll_gpu_schedule_t *schedule = &play.schedule;

    deal_ranks(&play);
    choose(&play);
    for (node_t *node = play.nodes; node < play.nodes + job.nodes; ++node) {
        node->read = zeroed(job.in_place ? schedule->demand.sources.bytes : 1, 1);
        for (int i = 0; i < schedule->window; ++i) {
            const size_t bytes =
                mca_coll_gpu_slot_at(schedule, i + 1) - mca_coll_gpu_slot_at(schedule, i);

            node->slots[i] = (slot_t){bytes, zeroed(bytes, 1), zeroed(bytes, 1),
                                      zeroed(schedule->strands, sizeof(runner_t))};
        }
    }
    for (play.rail = 0; play.rail < schedule->rails; ++play.rail) {
        play_rail(&play);
    }
    for (int node = 0; node < job.nodes; ++node) {
        check_delivery(&play, node);
        check_volume(&play, node);
        free(play.nodes[node].read);
        for (int i = 0; i < schedule->window; ++i) {
            free(play.nodes[node].slots[i].data);
            free(play.nodes[node].slots[i].users);
            free(play.nodes[node].slots[i].runners);
        }
    }
    free(play.nodes);
    free(play.offsets);
    mca_coll_gpu_map_free(&play.map);
    return schedule->kind;
}

static void play_all_collectives(job_t job)
{
    for (job.collective = 0; job.collective < COLLECTIVES; ++job.collective) {
        job.in_place = REDUCE_SCATTER == job.collective && 0 == random_below(2);
        play_job(job);
    }
}

TEST(every_collective_is_right_for_any_layout_and_parts)
{
    kinds_played = 0;
    for (int nodes = 2; nodes <= 40; ++nodes) {
        /* Many nodes take long, so each such count gets only some of the variants. */
        const int stride = nodes <= 10 ? 1 : 7;

        for (int variant = nodes % stride; variant < 4 * SHARINGS; variant += stride) {
            const size_t slice = 16 + 24 * random_below(6);

            play_all_collectives((job_t){.sharing = variant / 4,
                                         .nodes = nodes,
                                         .ranks_a_node = 1 + (int) random_below(3),
                                         .uneven_nodes = variant & 1,
                                         .round_robin = variant & 2,
                                         .bytes = 1 + random_below(slice * nodes * 12),
                                         .unit = 8,
                                         .most_slice = slice,
                                         .most_chunk = random_below(4) ? 0 : 64,
                                         .room = 2 * slice * (2 + random_below(16))});
        }
    }
    assert_int_equal(count_bits(kinds_played), 4);
}

TEST(a_call_may_be_shorter_than_a_unit_for_each_rail)
{
    for (int nodes = 2; nodes <= 9; ++nodes) {
        for (sharing_t sharing = 0; sharing < SHARINGS; ++sharing) {
            play_all_collectives((job_t){.sharing = sharing,
                                         .nodes = nodes,
                                         .ranks_a_node = 8,
                                         .bytes = 1,
                                         .unit = 128,
                                         .most_slice = MIB});
        }
    }
}

TEST(large_slices_are_right_in_many_strands)
{
    play_all_collectives((job_t){.sharing = UNEVEN,
                                 .nodes = 5,
                                 .ranks_a_node = 1,
                                 .bytes = 9 * MIB,
                                 .unit = 128,
                                 .most_slice = 2 * MIB});
}

TEST(thousands_of_nodes_are_served)
{
    static const int counts[] = {255, 600, 4096};

    for (int i = 0; i < MCA_COLL_GPU_COUNT(counts); ++i) {
        play_all_collectives((job_t){.sharing = 1 == i ? MOSTLY_EMPTY : EQUAL,
                                     .nodes = counts[i],
                                     .ranks_a_node = 1,
                                     .uneven_nodes = i < 2,
                                     .round_robin = 1 == i,
                                     .bytes = 1,
                                     .unit = 4,
                                     .most_slice = 4096});
    }
}

/* Blocks that were all rounded up would leave half of these nodes with none. */
TEST(halving_spreads_a_slice_evenly_that_the_nodes_do_not_divide)
{
    play_job((job_t){.collective = ALLREDUCE,
                     .nodes = 255,
                     .ranks_a_node = 1,
                     .bytes = (size_t) 255 * 132,
                     .unit = 128,
                     .most_slice = MIB});
}

TEST(a_few_equal_segments_go_round_a_ring_at_any_size)
{
    for (int nodes = 2; nodes <= 8; ++nodes) {
        for (size_t bytes = 64; bytes <= 4 * MIB; bytes *= 256) {
            job_t job = {.collective = ALLGATHER,
                         .nodes = nodes,
                         .ranks_a_node = 2,
                         .bytes = bytes,
                         .unit = 128,
                         .most_slice = MIB};

            assert_int_equal(play_job(job), MCA_COLL_GPU_SCHEDULE_RING);
            job.collective = REDUCE_SCATTER;
            assert_int_equal(play_job(job), MCA_COLL_GPU_SCHEDULE_RING);
        }
    }
}

TEST(rails_carry_their_own_ranks_parts_in_pieces_of_any_length)
{
    for (int nodes = 2; nodes <= 6; ++nodes) {
        for (size_t part = 4; part <= 400; part += 44) {
            play_all_collectives((job_t){.nodes = nodes,
                                         .ranks_a_node = 3,
                                         .bytes = part * 3 * nodes,
                                         .unit = 16,
                                         .most_slice = 48});
        }
    }
    /* Two lanes and an odd number of pieces. */
    play_job((job_t){.collective = ALLGATHER,
                     .nodes = 5,
                     .ranks_a_node = 2,
                     .bytes = 6 * MIB,
                     .unit = 128,
                     .most_slice = 1000});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_collective_is_right_for_any_layout_and_parts),
        cmocka_unit_test(a_call_may_be_shorter_than_a_unit_for_each_rail),
        cmocka_unit_test(large_slices_are_right_in_many_strands),
        cmocka_unit_test(thousands_of_nodes_are_served),
        cmocka_unit_test(halving_spreads_a_slice_evenly_that_the_nodes_do_not_divide),
        cmocka_unit_test(a_few_equal_segments_go_round_a_ring_at_any_size),
        cmocka_unit_test(rails_carry_their_own_ranks_parts_in_pieces_of_any_length),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
