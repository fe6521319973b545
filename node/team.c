#include "node/team.h"

#include "base/numbers.h"
#include "base/params.h"
#include "base/resume.h"

#include <stdio.h>
#include <string.h>

static const mca_coll_gpu_gpu_info_t *gpu_info_of(const mca_coll_gpu_node_t *node, int rank)
{
    return &mca_coll_gpu_pool_info_of(node, rank)->gpu_info;
}

static int first_on_gpu(const mca_coll_gpu_node_t *node, int rank)
{
    int first = 0;

    while (0
           != memcmp(&gpu_info_of(node, first)->name, &gpu_info_of(node, rank)->name,
                     sizeof(mca_coll_gpu_gpu_id_t))) {
        ++first;
    }
    return first;
}

void mca_coll_gpu_team_form(mca_coll_gpu_team_t *team, const mca_coll_gpu_node_t *node, bool by_gpu)
{
    *team = (mca_coll_gpu_team_t){.ranks = node->board.size};
    for (int rank = 0; rank < team->ranks; ++rank) {
        const int first = first_on_gpu(node, rank);

        if (first != rank && by_gpu) {
            team->member_of[rank] = team->member_of[first];
            team->followers |= bit(rank);
        } else {
            team->member_of[rank] = team->members++;
            if (first != rank && mca_coll_gpu_params.share_device) {
                team->stands_in = true;
                team->time_sliced |=
                    !gpu_info_of(node, first)->under_mps || !gpu_info_of(node, rank)->under_mps;
            }
        }
        team->ranks_of[team->member_of[rank]] |= bit(rank);
        team->most_ranks = MAX(team->most_ranks, count_bits(team->ranks_of[team->member_of[rank]]));
    }
    team->member = team->member_of[node->board.rank];
    team->leads = !has(team->followers, node->board.rank);
}

char *mca_coll_gpu_staging_of(const mca_coll_gpu_node_t *node, int rank)
{
    return rank == node->board.rank ? node->pool->staging.base
                                    : mca_coll_gpu_view_of(node, rank)
                                          ->connections[mca_coll_gpu_posted_pool(node, rank)]
                                          .staging;
}

/* Writes our link to each rank on the board. Fails if IPC did, for any cause but missing peer
 * access, and then leaves the cause in the node. */
static int open_staging(const mca_coll_gpu_team_t *team, mca_coll_gpu_node_t *node)
{
    mca_coll_gpu_link_t *links = node->board.entries[node->board.rank].links;
    const uint64_t others = first_bits(team->ranks) & ~bit(node->board.rank);
    int rc = OMPI_SUCCESS;

    MCA_COLL_GPU_FOREACH_BIT (rank, team->leads ? others : 0) {
        const mca_coll_gpu_connection_t *connection = mca_coll_gpu_view_connect(
            mca_coll_gpu_view_open(node->peers[rank], node->pool->index, node->pool->context),
            &mca_coll_gpu_pool_info(node->pool)->gpu_info.name,
            mca_coll_gpu_post_of(&node->board, rank)->generation);
        const int opened = connection->rc;

        links[rank] = OMPI_SUCCESS == opened ? connection->link
                                             : (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_HOST, 0};
        if (OMPI_ERROR == opened && OMPI_SUCCESS == rc) {
            rc = mca_coll_gpu_node_save_cause(node, opened);
        }
    }
    if (0 != others && !mca_coll_gpu_pool_info(node->pool)->has_staging) {
        rc = mca_coll_gpu_node_save_cause(node, mca_coll_gpu_fail("%s", node->pool->cause));
    }
    return rc;
}

/* The worse of what the two ends have found. */
static mca_coll_gpu_link_t link_between(const mca_coll_gpu_node_t *node, int a, int b)
{
    const mca_coll_gpu_link_t there = node->board.entries[MIN(a, b)].links[MAX(a, b)];
    const mca_coll_gpu_link_t back = node->board.entries[MAX(a, b)].links[MIN(a, b)];

    return back.kind < there.kind ? back : there;
}

static void read_topology(mca_coll_gpu_team_t *team, const mca_coll_gpu_node_t *node)
{
    mca_coll_gpu_links_t links;
    bool followers_reached = true;

    team->usable = true;
    for (int a = 0; a < team->members; ++a) {
        const int leader = mca_coll_gpu_leader(team, a);

        for (int b = 0; b < team->members; ++b) {
            links[a][b] = a == b ? (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_SAME, 0}
                                 : link_between(node, leader, mca_coll_gpu_leader(team, b));
        }
        MCA_COLL_GPU_FOREACH_BIT (rank, team->followers) {
            const bool reached =
                MCA_COLL_GPU_LINK_HOST != node->board.entries[leader].links[rank].kind;

            followers_reached &= reached;
            team->usable &= reached || a != team->member_of[rank];
        }
    }
    mca_coll_gpu_topology_init(&team->topology, team->members, links);
    team->topology.all_linked &= followers_reached;
    for (int member = 0; member < team->members; ++member) {
        team->linked |=
            MCA_COLL_GPU_LINK_HOST != links[team->member][member].kind ? bit(member) : 0;
    }
}

/* Kernels that wait for each other must all be resident at once. The node's other ranks may be in
 * a collective of their own on the same GPUs. */
static void size_grids(mca_coll_gpu_team_t *team, const mca_coll_gpu_node_t *node)
{
    int blocks = mca_coll_gpu_params.max_blocks;

    team->threads = MCA_COLL_GPU_MAX_THREADS;
    for (int rank = 0; rank < team->ranks; ++rank) {
        const int sharers = MAX(team->topology.sharers,
                                node->peers[rank]->process->local_ranks / team->topology.gpus);

        blocks = MIN(blocks, gpu_info_of(node, rank)->blocks / sharers);
        team->threads = MIN(team->threads, gpu_info_of(node, rank)->threads);
    }
    team->blocks = MAX(blocks, 1);
}

static int pin_areas(const mca_coll_gpu_team_t *team, mca_coll_gpu_node_t *node)
{
    const uint64_t unlinked = team->leads ? first_bits(team->members) & ~team->linked : 0;
    int rc = OMPI_SUCCESS;

    MCA_COLL_GPU_FOREACH_BIT (member, 0 != unlinked ? unlinked | bit(team->member) : 0) {
        if (OMPI_SUCCESS == rc) {
            rc = mca_coll_gpu_view_pin_area(
                mca_coll_gpu_view_of(node, mca_coll_gpu_leader(team, member)));
        }
    }
    return mca_coll_gpu_node_save_cause(node, rc);
}

static void trace(const mca_coll_gpu_team_t *team)
{
    const mca_coll_gpu_topology_t *topology = &team->topology;

    MCA_COLL_GPU_TRACE(1, "%d ranks on %d GPUs, of which %d launch; %s peer access; %d blocks each",
                       team->ranks, topology->gpus, team->members,
                       topology->all_linked ? "all pairs have" : "some pairs have no",
                       team->blocks);
    for (int ring = 0; ring < topology->rings; ++ring) {
        char text[4 * MCA_COLL_GPU_MAX_RANKS] = "";

        for (int i = 0, at = 0; i < team->members; ++i) {
            at += snprintf(text + at, sizeof(text) - at, " %d",
                           mca_coll_gpu_leader(team, topology->ring[ring][i]));
        }
        MCA_COLL_GPU_TRACE(1, "ring %d:%s", ring, text);
    }
}

bool mca_coll_gpu_team_connect(mca_coll_gpu_team_t *team, mca_coll_gpu_node_t *node)
{
    mca_coll_gpu_board_t *board = &node->board;

    RESUMABLE (team->at) {
        /* A new pool is still being cleared, and peers may write it after the vote. */
        AWAIT(mca_coll_gpu_is_idle(mca_coll_gpu_pool_stream(node->pool), &team->rc));
        node->pool->flags_dirty |= OMPI_SUCCESS != mca_coll_gpu_node_save_cause(node, team->rc);
        team->opened_rc = OMPI_SUCCESS == team->rc ? open_staging(team, node) : OMPI_SUCCESS;
        AWAIT(mca_coll_gpu_vote_on(board, team->opened_rc));
        mca_coll_gpu_node_warn(node, MCA_COLL_GPU_WARN_IPC, board->tally, node->cause);
        read_topology(team, node);
        size_grids(team, node);

        team->rc = OMPI_SUCCESS == team->rc ? pin_areas(team, node) : team->rc;
        AWAIT(mca_coll_gpu_vote_on(board, team->rc));
        mca_coll_gpu_node_warn(node, MCA_COLL_GPU_WARN_RELAY, board->tally, node->cause);
        team->usable &= 0 == board->tally;
        team->connected = true;
        if (0 == node->ranks[board->rank] && team->usable) {
            trace(team);
        }
    }
    return DONE;
}
