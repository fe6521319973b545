#include "node/mappings.h"

#include "base/array.h"
#include "base/numbers.h"
#include "base/resume.h"
#include "device/resident.h"

#include <stdlib.h>
#include <string.h>

void mca_coll_gpu_mappings_reset(mca_coll_gpu_mappings_t *mappings)
{
    free(mappings->mapped);
    *mappings = (mca_coll_gpu_mappings_t){0};
}

uint8_t mca_coll_gpu_mapped_scopes(const mca_coll_gpu_mappings_t *mappings,
                                   const mca_coll_gpu_export_ref_t refs[MCA_COLL_GPU_SIDES])
{
    uint8_t scopes = first_bits(MCA_COLL_GPU_MAP_SCOPES);

    for (const mca_coll_gpu_export_ref_t *ref = refs; ref < refs + MCA_COLL_GPU_SIDES; ++ref) {
        if (0 != ref->serial) {
            scopes &= ref->slot < mappings->mapped_count
                              && ref->serial == mappings->mapped[ref->slot].serial
                          ? mappings->mapped[ref->slot].scopes
                          : 0;
        }
    }
    return scopes;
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

static bool all_are_mapped(const mca_coll_gpu_board_t *board, uint64_t ranks,
                           mca_coll_gpu_map_scope_t scope)
{
    MCA_COLL_GPU_FOREACH_BIT (rank, ranks) {
        if (!has(mca_coll_gpu_post_of(board, rank)->mapped_scopes, scope)) {
            return false;
        }
    }
    return true;
}

/* Returns whether any of those ranks has posted virtual memory. */
static bool note_kinds(mca_coll_gpu_mappings_t *mappings, const mca_coll_gpu_board_t *board,
                       uint64_t ranks)
{
    bool any_virtual = false;

    MCA_COLL_GPU_FOREACH_BIT (rank, ranks) {
        for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
            mappings->transient |= mca_coll_gpu_post_of(board, rank)->exports[side].transient;
            any_virtual |= mca_coll_gpu_post_of(board, rank)->exports[side].is_virtual;
        }
    }
    return any_virtual;
}

/* If there is no memory for the record, the ranks only vote again in the next call. */
static void record(mca_coll_gpu_mappings_t *mappings, const mca_coll_gpu_export_ref_t *ref,
                   mca_coll_gpu_map_scope_t scope)
{
    if (0 == ref->serial || ref->transient
        || !mca_coll_gpu_array_reach(&mappings->mapped, &mappings->mapped_count,
                                     sizeof(*mappings->mapped), ref->slot)) {
        return;
    }
    mca_coll_gpu_mapped_t *mapped = &mappings->mapped[ref->slot];

    *mapped = (mca_coll_gpu_mapped_t){
        ref->serial, bit(scope) | (ref->serial == mapped->serial ? mapped->scopes : 0)};
}

static int open_handles(mca_coll_gpu_node_t *node, uint64_t ranks)
{
    int rc = OMPI_SUCCESS;

    MCA_COLL_GPU_FOREACH_BIT (rank, ranks) {
        for (int side = 0; side < MCA_COLL_GPU_SIDES && OMPI_SUCCESS == rc; ++side) {
            const mca_coll_gpu_export_ref_t *ref =
                &mca_coll_gpu_post_of(&node->board, rank)->exports[side];

            if (!ref->is_virtual
                && mca_coll_gpu_view_lacks(mca_coll_gpu_view_of(node, rank), ref)) {
                rc = mca_coll_gpu_view_map(mca_coll_gpu_view_of(node, rank), ref);
            }
        }
    }
    return mca_coll_gpu_node_save_cause(node, rc);
}

bool mca_coll_gpu_mappings_open(mca_coll_gpu_mappings_t *mappings, mca_coll_gpu_node_t *node,
                                const mca_coll_gpu_team_t *team, mca_coll_gpu_map_scope_t scope)
{
    mca_coll_gpu_board_t *board = &node->board;
    const uint64_t owners = mapped_ranks(team, scope);

    RESUMABLE (mappings->at) {
        if (all_are_mapped(board, owners, scope)) {
            return DONE;
        }
        if (note_kinds(mappings, board, owners)) {
            AWAIT(mca_coll_gpu_map_pieces(&mappings->pieces, node,
                                          mca_coll_gpu_ranks_to_map(team, scope)));

            /* Its owner will not post that memory again, so only this call has to do without. */
            if (0 != mappings->pieces.failed_ranks) {
                mappings->refused[scope] = true;
                mappings->retry.calls = MAX(mappings->retry.calls, 1);
                return DONE;
            }
        }
        mappings->rc = open_handles(node, mca_coll_gpu_ranks_to_map(team, scope));
        AWAIT(mca_coll_gpu_vote_on(board, mappings->rc));
        if (0 == board->tally) {
            for (int side = 0; side < MCA_COLL_GPU_SIDES && has(owners, board->rank); ++side) {
                record(mappings, &mca_coll_gpu_post_of(board, board->rank)->exports[side], scope);
            }
            mappings->retry.failures = 0;
            return DONE;
        }
        mappings->refused[scope] = true;
        mca_coll_gpu_backoff_reset(&mappings->retry, false);

        /* An old mapping that is in the way will soon be closed, and is worth no warning. */
        AWAIT(mca_coll_gpu_vote_on(board, OMPI_ERR_RESOURCE_BUSY == mappings->rc ? OMPI_SUCCESS
                                                                                 : mappings->rc));
        mca_coll_gpu_node_warn(node, MCA_COLL_GPU_WARN_IPC, board->tally, node->cause);
    }
    return DONE;
}

bool mca_coll_gpu_mappings_close_unused(mca_coll_gpu_mappings_t *mappings,
                                        mca_coll_gpu_node_t *node, bool evicted)
{
    mca_coll_gpu_board_t *board = &node->board;

    RESUMABLE (mappings->at) {
        MCA_COLL_GPU_FOREACH_BIT (rank, first_bits(board->size) & ~bit(board->rank)) {
            for (int side = 0; side < MCA_COLL_GPU_SIDES && mappings->transient; ++side) {
                const mca_coll_gpu_export_ref_t *ref =
                    &mca_coll_gpu_post_of(board, rank)->exports[side];

                if (ref->transient) {
                    mca_coll_gpu_view_unmap(mca_coll_gpu_view_of(node, rank), ref->slot);
                }
            }
            mca_coll_gpu_peer_close_retired(node->peers[rank]);
        }
        mca_coll_gpu_close_put_off(node->pool->context);

        /* The owner may free its buffer as soon as it returns. */
        AWAIT(!(mappings->transient || evicted) || mca_coll_gpu_vote(board, 0));
        mappings->transient = false;
    }
    return DONE;
}
