/*
 * bcast, for gathers, above all where a few ranks hold most of the data. Every owner broadcasts
 * straight from its send buffer, and all do so in one launch.
 *
 * An ordinary share goes to each member directly. A heavy one would leave its owner's links full
 * and the others idle, so the owner sends each member one slice, and that member passes it on.
 */
#include "algorithms/tree.h"

/* Each slice is a track, and more members could need more tracks than there are lanes. */
enum {
    MOST_MEMBERS_TO_RELAY = 16
};

static bool is_relayed(size_t share, size_t total, int members)
{
    return members <= MOST_MEMBERS_TO_RELAY && mca_coll_gpu_is_heavy(share, total, members);
}

static void relay(mca_coll_gpu_program_t *program, int owner)
{
    const mca_coll_gpu_team_t *team = program->team;
    const int root = team->member_of[owner];
    const uint64_t relays = first_bits(team->members) & ~bit(root);

    MCA_COLL_GPU_FOREACH_BIT (via, relays) {
        mca_coll_gpu_tree_t tree = {.parent = via, .depth = 2};

        if (team->member == root) {
            tree.children = bit(via);
        } else if (team->member == via) {
            tree.parent = root;
            tree.children = relays & ~bit(via);
        }
        mca_coll_gpu_tree_bcast(
            program, owner,
            mca_coll_gpu_slice(program->task->shares[owner], via - (via > root), team->members - 1),
            tree);
    }
}

static void write_bcast(mca_coll_gpu_program_t *program)
{
    const mca_coll_gpu_task_t *task = program->task;

    for (int owner = 0; owner < program->team->ranks; ++owner) {
        if (is_relayed(task->shares[owner].bytes, task->bytes, program->team->members)) {
            relay(program, owner);
        } else {
            mca_coll_gpu_flat_bcast(program, owner);
        }
    }
}

static mca_coll_gpu_traffic_t bcast_traffic(const mca_coll_gpu_facts_t *facts)
{
    const int members = facts->topology->members;
    mca_coll_gpu_traffic_t traffic = mca_coll_gpu_flat_bcast_all_traffic(facts);

    if (is_relayed(facts->longest, facts->bytes, members)) {
        traffic.steps = 2;
        traffic.each_peer = (double) facts->bytes / (members - 1);
    }
    return traffic;
}

const mca_coll_gpu_variant_t mca_coll_gpu_bcast_allgather = {
    MCA_COLL_GPU_BCAST, MCA_COLL_GPU_PATTERN_ALLGATHER, "all owners at once",
    .traffic = bcast_traffic, .write = write_bcast};
