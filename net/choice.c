/* Chooses the schedule of a long call between nodes, and cuts the call into chunks and strands. */
#include "net/schedule.h"

enum {
    /* What a card moves while the host takes one more chunk through its stages. */
    CHUNK_COST_BYTES = 512 * 1024,

    /* Of a strand in the trees. Shorter ones fill the trees sooner, but each costs messages. */
    STRAND_BYTES = 256 * 1024,

    /* A ring takes a chunk for each segment, and its latency grows with their number. With more
     * than a few, each must fill a good part of a slice. */
    FEW_SEGMENTS = 8,
    MOST_RING_NODES = 64,
};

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

/* A node that owns most of the data makes it a broadcast or a reduce, which the trees serve best.
 * In place, a ring could overwrite a later segment before it has been read. */
static bool suits_ring(const mca_coll_gpu_demand_t *demand, survey_t owners)
{
    const mca_coll_gpu_map_t *map = demand->map;
    const size_t bytes = demand->sources.bytes;
    const size_t segments = (size_t) map->nodes * mca_coll_gpu_most_segments(map);

    return owners.heaviest_bytes <= bytes / 4 * 3 && (map->in_blocks || !demand->in_place)
           && map->nodes <= MOST_RING_NODES
           && (segments <= FEW_SEGMENTS
               || bytes / segments >= MIN(demand->most_slice * map->fewest, demand->most_chunk));
}

/* Filling and draining the pipeline costs the time of a slice, and each chunk has a fixed cost.
 * The sum is least at their geometric mean, which is rounded to a power of two. */
static size_t best_slice(const mca_coll_gpu_demand_t *demand, int rails)
{
    const size_t product = divide_up(demand->sources.bytes, rails) * CHUNK_COST_BYTES;
    const size_t balanced = (size_t) 1 << (floor_log2(product) + 1) / 2;

    return MIN(balanced, MIN(demand->most_slice, demand->most_chunk / rails));
}

/* Cuts that many bytes into equal chunks, and returns their number. */
static size_t cut(mca_coll_gpu_schedule_t *schedule, size_t bytes, size_t slice)
{
    const size_t grain = schedule->strands * schedule->demand.unit;
    const size_t for_rail = divide_up(bytes, schedule->rails);

    schedule->slice_bytes =
        round_up(divide_up(for_rail, divide_up(for_rail, MAX(slice / grain, 1) * grain)), grain);
    schedule->slot_bytes =
        schedule->slice_bytes * (mca_coll_gpu_schedule_reduces(schedule) ? 2 : 1);
    schedule->window =
        (int) MIN(schedule->demand.room / schedule->slot_bytes, (size_t) MCA_COLL_GPU_MAX_WINDOW);
    return divide_up(for_rail, schedule->slice_bytes);
}

/* A send in the ring goes to a chunk that the next node starts `lanes` later, so the window must be
 * wider than that. */
static void cut_ring(mca_coll_gpu_schedule_t *schedule, size_t longest_segment, size_t slice)
{
    const mca_coll_gpu_map_t *map = schedule->demand.map;
    const size_t pieces = cut(schedule, longest_segment, slice);
    const size_t rounds = divide_up(pieces, schedule->window / 2);

    schedule->lanes = (int) divide_up(pieces, rounds);
    schedule->chunks = rounds * mca_coll_gpu_most_segments(map) * map->nodes * schedule->lanes;
}

void mca_coll_gpu_choose_schedule(mca_coll_gpu_schedule_t *schedule,
                                  const mca_coll_gpu_demand_t *demand)
{
    const mca_coll_gpu_map_t *map = demand->map;
    const mca_coll_gpu_parts_t *sources = &demand->sources, *destinations = &demand->destinations;
    const bool reduces = mca_coll_gpu_all_have_all(sources);
    const bool broadcasts = mca_coll_gpu_all_have_all(destinations);
    const size_t slice = best_slice(demand, map->fewest);

    *schedule = (mca_coll_gpu_schedule_t){*demand, .rails = map->fewest, .strands = 1};
    if (reduces && broadcasts) {
        schedule->kind = MCA_COLL_GPU_SCHEDULE_HALVING;
    } else if (reduces || broadcasts) {
        const survey_t owners = survey(reduces ? destinations : sources, map);
        const size_t pairs = divide_up(slice, (size_t) 2 * STRAND_BYTES);

        if (suits_ring(demand, owners)) {
            schedule->kind = MCA_COLL_GPU_SCHEDULE_RING;
            cut_ring(schedule, owners.longest_segment, slice);
            return;
        }
        schedule->kind = MCA_COLL_GPU_SCHEDULE_TREES;
        schedule->root = owners.heaviest_node;

        /* Two nodes have one edge, and no tree to fill. */
        if (map->nodes > 2) {
            schedule->strands =
                2
                * (int) MAX(MIN(MIN(pairs, slice / demand->unit / 2), MCA_COLL_GPU_MAX_STRANDS / 2),
                            1);
        }
    } else {
        schedule->kind = MCA_COLL_GPU_SCHEDULE_LINEAR;
        schedule->root =
            survey(MCA_COLL_GPU_ONE_HAS_ALL == sources->division ? sources : destinations, map)
                .heaviest_node;
    }
    schedule->chunks = cut(schedule, sources->bytes, slice);
}
