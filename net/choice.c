/* Chooses the schedule of a long call between nodes, and cuts the call into chunks and strands. */
#include "net/schedule.h"

/* These come from the simulator (docs/simulation.md), for cards of 25 GB/s. */
enum {
    /* What a card moves while the host takes one more chunk through its stages. */
    CHUNK_COST_BYTES = 1024 * 1024,

    /* With more rails than this, a chunk's stages take as long as its messages, which doubles the
     * time for filling the pipeline. */
    FEW_RAILS = 4,

    /* With more than two nodes a chunk takes several steps, and the room must hold enough chunks to
     * cover them. */
    MOST_RELAYED_SLICE = 2048 * 1024,
    LEAST_WINDOW = 3, /* a chunk in each stage, and one between the nodes */

    /* Shorter strands fill the trees sooner. But each costs messages, and in a reduction a kernel,
     * which must not take longer than the cards do. */
    LEAST_COPIED_STRAND = 32 * 1024,
    LEAST_REDUCED_STRAND = 128 * 1024,

    /* With owners all over the trees, a chunk holds its slot for the whole way between leaves and
     * root. Short slices keep that way short. A reduction has room for only half as many. */
    MOST_SHARED_COPIED_SLICE = 1024 * 1024,
    MOST_SHARED_REDUCED_SLICE = 768 * 1024,

    /* A ring takes a step for each segment. With more than a few, it beats the trees only if a rail
     * has RING_BYTES_A_STEP of a segment for each step, or enough to hide a step's latency. */
    FEW_SEGMENTS = 8,
    RING_BYTES_A_STEP = 16 * 1024,
    RING_HIDING_BYTES = 1024 * 1024,

    /* Up to this many nodes, the window reaches into a ring's next lap, and that keeps the cards
     * busy. A longer ring needs two chunks side by side. More would only delay the last stages. */
    MOST_ONE_LANE_NODES = 4,
};

_Static_assert(0 == MCA_COLL_GPU_MAX_WINDOW % 2, "a window may consist of pairs of slots");

typedef struct {
    size_t longest_segment;
    int heaviest_node;
    size_t heaviest_bytes;
} survey_t;

/* Only uneven parts take time that grows with the number of nodes, as their counts do anyway. */
static survey_t survey(const mca_coll_gpu_parts_t *parts, const mca_coll_gpu_map_t *map)
{
    survey_t found = {0};

    if (MCA_COLL_GPU_ONE_HAS_ALL == parts->division) {
        return (survey_t){parts->bytes, map->node_of[parts->owner], parts->bytes};
    }
    if (MCA_COLL_GPU_EQUAL_PARTS == parts->division) {
        return (survey_t){mca_coll_gpu_parts_of(parts, 0, map->in_blocks ? map->most : 1).bytes, 0,
                          mca_coll_gpu_parts_of(parts, 0, mca_coll_gpu_size_of(map, 0)).bytes};
    }
    for (int node = 0; node < map->nodes; ++node) {
        size_t bytes = 0;

        for (int i = 0; i < mca_coll_gpu_most_segments(map); ++i) {
            const size_t segment = mca_coll_gpu_segment_of(parts, map, node, i).bytes;

            found.longest_segment = MAX(found.longest_segment, segment);
            bytes += segment;
        }
        if (bytes > found.heaviest_bytes) {
            found.heaviest_node = node;
            found.heaviest_bytes = bytes;
        }
    }
    return found;
}

/* Such a call is much like a broadcast or a reduce, which the trees serve best. */
static bool one_owns_most(const mca_coll_gpu_demand_t *demand, survey_t owners)
{
    return owners.heaviest_bytes > demand->sources.bytes / 4 * 3;
}

/* In place, a ring could overwrite a later segment before it has been read. Each of its steps takes
 * as long as the longest segment needs, so a long ring wants nearly equal ones. */
static bool suits_ring(const mca_coll_gpu_demand_t *demand, survey_t owners)
{
    const mca_coll_gpu_map_t *map = demand->map;
    const size_t segments = (size_t) map->nodes * mca_coll_gpu_most_segments(map);
    const size_t mean = demand->sources.bytes / segments;
    const size_t enough = MIN(segments * RING_BYTES_A_STEP, (size_t) RING_HIDING_BYTES);

    return !one_owns_most(demand, owners) && (map->in_blocks || !demand->in_place)
           && (segments <= FEW_SEGMENTS
               || (owners.longest_segment <= mean + mean / 4
                   && mean >= MIN(MIN(enough, demand->most_slice) * map->fewest,
                                  demand->most_chunk)));
}

/* Filling and draining the pipeline costs the time of `fill` slices, and each chunk has a fixed
 * cost. The sum is least at their geometric mean, which is rounded to a power of two. */
static size_t best_slice(const mca_coll_gpu_demand_t *demand, size_t fill)
{
    const size_t rails = demand->map->fewest;
    const size_t product = divide_up(demand->sources.bytes, rails)
                           * (CHUNK_COST_BYTES / fill / (rails > FEW_RAILS ? 2 : 1));
    const size_t balanced = (size_t) 1 << (floor_log2(product) + 1) / 2;
    const bool doubles_slot = mca_coll_gpu_all_have_all(&demand->sources)
                              && !mca_coll_gpu_all_have_all(&demand->destinations);
    const size_t for_window = demand->room / LEAST_WINDOW / (doubles_slot ? 2 : 1);
    const size_t most =
        MIN(demand->most_slice, demand->map->nodes > 2 ? MOST_RELAYED_SLICE : SIZE_MAX);

    return MIN(MIN(balanced, for_window), MIN(most, demand->most_chunk / rails));
}

/* Halving takes in at most half of the blocks at once, which differ by a unit. */
static size_t scratch_bytes(const mca_coll_gpu_schedule_t *schedule)
{
    const size_t slice = schedule->slice_bytes, unit = schedule->demand.unit;

    if (MCA_COLL_GPU_SCHEDULE_HALVING == schedule->kind) {
        return MIN(slice, round_up(slice / 2, unit) + unit);
    }
    return mca_coll_gpu_schedule_reduces(schedule) ? slice : 0;
}

/* Cuts that many bytes into equal chunks, and returns their number. */
static size_t cut(mca_coll_gpu_schedule_t *schedule, size_t bytes, size_t slice)
{
    const size_t grain = schedule->strands * schedule->demand.unit;
    const size_t for_rail = divide_up(bytes, schedule->rails);

    schedule->slice_bytes =
        round_up(divide_up(for_rail, divide_up(for_rail, MAX(slice / grain, 1) * grain)), grain);
    schedule->slot_bytes = schedule->slice_bytes + scratch_bytes(schedule);

    const size_t group = mca_coll_gpu_slots_are_paired(schedule) ? 2 : 1;

    schedule->window =
        (int) MIN(schedule->demand.room / mca_coll_gpu_slot_at(schedule, group) * group,
                  (size_t) MCA_COLL_GPU_MAX_WINDOW);
    return divide_up(for_rail, schedule->slice_bytes);
}

/* Whether every rank has a rail, and all have as much to carry on it. */
static bool rails_carry_own_parts(const mca_coll_gpu_demand_t *demand)
{
    const mca_coll_gpu_map_t *map = demand->map;

    return (MCA_COLL_GPU_EQUAL_PARTS == demand->sources.division
            || MCA_COLL_GPU_EQUAL_PARTS == demand->destinations.division)
           && map->in_blocks && map->fewest == map->most && map->most > 1
           && SIZE_MAX == demand->most_chunk;
}

/* A send in the ring goes to a chunk that the next node starts `lanes` later, so the window must be
 * wider than that. */
static void cut_ring(mca_coll_gpu_schedule_t *schedule, size_t longest_segment)
{
    const mca_coll_gpu_map_t *map = schedule->demand.map;
    const size_t for_rail = divide_up(longest_segment, schedule->rails);
    const size_t lanes =
        map->nodes > MOST_ONE_LANE_NODES && for_rail > CHUNK_COST_BYTES / 2 ? 2 : 1;
    const size_t slice = best_slice(&schedule->demand, 1);

    /* Equal pieces that fill all lanes of every round. */
    const size_t even = divide_up(for_rail, round_up(divide_up(for_rail, MAX(slice, 1)), lanes));
    const size_t pieces =
        cut(schedule, longest_segment, MIN(slice, round_up(even, schedule->demand.unit)));

    schedule->slice_pitch = rails_carry_own_parts(&schedule->demand) ? for_rail : 0;
    schedule->lanes = (int) MIN(MIN(lanes, pieces), (size_t) schedule->window / 2);
    schedule->chunks =
        round_up(pieces, schedule->lanes) * mca_coll_gpu_most_segments(map) * map->nodes;
}

static void cut_trees(mca_coll_gpu_schedule_t *schedule, survey_t owners)
{
    const mca_coll_gpu_demand_t *demand = &schedule->demand;
    size_t slice = best_slice(demand, 1);

    /* Two nodes have one edge, and no tree to fill. */
    if (demand->map->nodes > 2) {
        const bool reduces = mca_coll_gpu_schedule_reduces(schedule);

        /* A single root runs a kernel for every strand, and other nodes for every second one. */
        const size_t roots = MCA_COLL_GPU_EQUAL_PARTS == demand->destinations.division ? 2 : 1;
        const size_t least = reduces ? LEAST_REDUCED_STRAND * (2 / roots) : LEAST_COPIED_STRAND;
        const size_t most_shared = reduces ? MOST_SHARED_REDUCED_SLICE : MOST_SHARED_COPIED_SLICE;

        slice = MIN(best_slice(demand, 4), one_owns_most(demand, owners) ? SIZE_MAX : most_shared);
        schedule->strands =
            2 * (int) MAX(MIN(slice / MAX(least, demand->unit), MCA_COLL_GPU_MAX_STRANDS) / 2, 1);
    }
    schedule->chunks = cut(schedule, demand->sources.bytes, slice);
}

void mca_coll_gpu_choose_schedule(mca_coll_gpu_schedule_t *schedule,
                                  const mca_coll_gpu_demand_t *demand)
{
    const mca_coll_gpu_map_t *map = demand->map;
    const mca_coll_gpu_parts_t *sources = &demand->sources, *destinations = &demand->destinations;
    const bool reduces = mca_coll_gpu_all_have_all(sources);
    const bool broadcasts = mca_coll_gpu_all_have_all(destinations);

    *schedule = (mca_coll_gpu_schedule_t){*demand, .rails = map->fewest, .strands = 1};
    if (reduces != broadcasts) {
        const survey_t owners = survey(reduces ? destinations : sources, map);

        if (suits_ring(demand, owners)) {
            schedule->kind = MCA_COLL_GPU_SCHEDULE_RING;
            cut_ring(schedule, owners.longest_segment);
        } else {
            schedule->kind = MCA_COLL_GPU_SCHEDULE_TREES;
            schedule->root = owners.heaviest_node;
            cut_trees(schedule, owners);
        }
        return;
    }
    if (reduces) {
        schedule->kind = MCA_COLL_GPU_SCHEDULE_HALVING;
    } else {
        schedule->kind = MCA_COLL_GPU_SCHEDULE_LINEAR;
        schedule->root =
            survey(MCA_COLL_GPU_ONE_HAS_ALL == sources->division ? sources : destinations, map)
                .heaviest_node;
    }
    schedule->chunks = cut(schedule, sources->bytes, best_slice(demand, 1));
}
