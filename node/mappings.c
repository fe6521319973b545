#include "node/mappings.h"

#include "base/numbers.h"
#include "base/resume.h"
#include "device/resident.h"

#include <string.h>

void mca_coll_gpu_mappings_reset(mca_coll_gpu_mappings_t *mappings, int ranks)
{
    memset(mappings->serials, 0, ranks * sizeof(*mappings->serials));
    memset(mappings->refused, 0, sizeof(mappings->refused));
}

void mca_coll_gpu_mappings_count_call(mca_coll_gpu_mappings_t *mappings)
{
    if (mappings->retry.calls > 0 && 0 == --mappings->retry.calls) {
        memset(mappings->refused, 0, sizeof(mappings->refused));
    }
}

static uint64_t mapped_ranks(const mca_coll_gpu_team_t *team, mca_coll_gpu_map_scope_t scope)
{
    return scope <= MCA_COLL_GPU_MAP_FOLLOWERS ? team->followers : first_bits(team->ranks);
}

uint64_t mca_coll_gpu_ranks_to_map(const mca_coll_gpu_team_t *team, mca_coll_gpu_map_scope_t scope)
{
    if (!team->leads) {
        return 0;
    }
    return scope <= MCA_COLL_GPU_MAP_FOLLOWERS
               ? team->ranks_of[team->member] & team->followers
               : first_bits(team->ranks) & ~bit(mca_coll_gpu_leader(team, team->member));
}

/* Records the posted exports, and returns whether all had been recorded before. The record is
 * cleared if the vote then fails. */
static bool record(mca_coll_gpu_mappings_t *mappings, const mca_coll_gpu_board_t *board,
                   uint64_t ranks, mca_coll_gpu_map_scope_t scope)
{
    bool known = true;

    MCA_COLL_GPU_FOREACH_BIT (rank, ranks) {
        for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
            const mca_coll_gpu_export_ref_t *ref =
                &mca_coll_gpu_post_of(board, rank)->exports[side];
            uint32_t *serial = &mappings->serials[rank][scope][ref->slot];

            if (0 != ref->serial && ref->serial != *serial) {
                known = false;
                *serial = ref->transient ? 0 : ref->serial;
                mappings->transient |= ref->transient;
            }
        }
    }
    return known;
}

static int map(mca_coll_gpu_node_t *node, uint64_t ranks)
{
    int rc = OMPI_SUCCESS;

    MCA_COLL_GPU_FOREACH_BIT (rank, ranks) {
        for (int side = 0; side < MCA_COLL_GPU_SIDES && OMPI_SUCCESS == rc; ++side) {
            rc = mca_coll_gpu_peer_map(node->peers[rank],
                                       &mca_coll_gpu_post_of(&node->board, rank)->exports[side]);
        }
    }
    return mca_coll_gpu_node_save_cause(node, rc);
}

bool mca_coll_gpu_mappings_open(mca_coll_gpu_mappings_t *mappings, mca_coll_gpu_node_t *node,
                                const mca_coll_gpu_team_t *team, mca_coll_gpu_map_scope_t scope)
{
    RESUMABLE (mappings->at) {
        if (!record(mappings, &node->board, mapped_ranks(team, scope), scope)) {
            mappings->rc = map(node, mca_coll_gpu_ranks_to_map(team, scope));
            AWAIT(mca_coll_gpu_vote_on(&node->board, mappings->rc));
            if (0 == node->board.tally) {
                mappings->retry.failures = 0;
                return DONE;
            }
            memset(mappings->serials, 0, node->board.size * sizeof(*mappings->serials));
            mappings->refused[scope] = true;
            mca_coll_gpu_backoff_reset(&mappings->retry, false);

            /* An old mapping that is in the way will soon be closed, and is worth no warning. */
            AWAIT(mca_coll_gpu_vote_on(&node->board, OMPI_ERR_RESOURCE_BUSY == mappings->rc
                                                         ? OMPI_SUCCESS
                                                         : mappings->rc));
            mca_coll_gpu_node_warn(node, MCA_COLL_GPU_WARN_IPC, node->board.tally, node->cause);
        }
    }
    return DONE;
}

bool mca_coll_gpu_mappings_close_unused(mca_coll_gpu_mappings_t *mappings,
                                        mca_coll_gpu_node_t *node)
{
    mca_coll_gpu_board_t *board = &node->board;

    RESUMABLE (mappings->at) {
        MCA_COLL_GPU_FOREACH_BIT (rank, first_bits(board->size) & ~bit(board->rank)) {
            for (int side = 0; side < MCA_COLL_GPU_SIDES && mappings->transient; ++side) {
                const mca_coll_gpu_export_ref_t *ref =
                    &mca_coll_gpu_post_of(board, rank)->exports[side];

                if (ref->transient) {
                    mca_coll_gpu_peer_unmap(node->peers[rank], ref->slot);
                }
            }
            mca_coll_gpu_peer_close_retired(node->peers[rank]);
        }
        mca_coll_gpu_close_put_off();

        /* The owner may free its buffer as soon as it returns. */
        AWAIT(!mappings->transient || mca_coll_gpu_vote(board, 0));
        mappings->transient = false;
    }
    return DONE;
}
