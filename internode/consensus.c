#include "internode/consensus.h"

#include "base/resume.h"
#include "intranode/errors.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(mca_coll_gpu_showing_t) <= MCA_COLL_GPU_INLINE_BYTES,
               "a showing goes with a post");

void mca_coll_gpu_consensus_free(mca_coll_gpu_consensus_t *consensus)
{
    free(consensus->incoming.base);
    free(consensus->outgoing.base);
}

static void merge(mca_coll_gpu_findings_t *into, const mca_coll_gpu_findings_t *from)
{
    into->flags |= from->flags;
    into->rc = MAX(into->rc, from->rc);
    into->ticket = MAX(into->ticket, from->ticket);
    into->balance += from->balance;
}

/* Resumable: merges the ranks' showings. Only a call's first meeting has a post to compare. */
static bool meet(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                 const mca_coll_gpu_post_t *post, const mca_coll_gpu_showing_t *showing)
{
    mca_coll_gpu_intranode_t *intranode = span->intranode;
    mca_coll_gpu_board_t *board = &intranode->setup.node.board;
    mca_coll_gpu_findings_t *findings = &consensus->header.findings;

    RESUMABLE (consensus->meet_at) {
        if (OMPI_SUCCESS == board->error) {
            memcpy(mca_coll_gpu_next_inline_data(board), showing, sizeof(*showing));
            intranode->stage.call = span->call;
            intranode->stage.is_whole = false;
            intranode->stage.post = NULL != post ? *post : (mca_coll_gpu_post_t){0};
            AWAIT(mca_coll_gpu_meet(&intranode->agreeing, &intranode->setup.node, &intranode->stage,
                                    &intranode->agreement));
        }
        *findings = (mca_coll_gpu_findings_t){.rc = board->error};
        for (int rank = 0; OMPI_SUCCESS == board->error && rank < board->size; ++rank) {
            merge(findings, &mca_coll_gpu_showing_of(span, rank)->findings);
        }
    }
    return DONE;
}

static bool is_for_below(const mca_coll_gpu_findings_t *findings)
{
    return OMPI_SUCCESS == findings->rc
           && 0 == (findings->flags & (MCA_COLL_GPU_ANY_ON_DEVICE | MCA_COLL_GPU_ANY_REQUEST));
}

bool mca_coll_gpu_meet_node(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                            const mca_coll_gpu_showing_t *showing)
{
    const mca_coll_gpu_agreement_t *agreement = &span->intranode->agreement;
    const mca_coll_gpu_node_t *node = &span->intranode->setup.node;
    mca_coll_gpu_findings_t *findings = &consensus->header.findings;

    if (!meet(consensus, span, &span->post, showing)) {
        return false;
    }
    consensus->header.other.rank = -1;
    if (OMPI_SUCCESS != findings->rc || agreement->reason < MCA_COLL_GPU_FAULT) {
        return true;
    }
    if (MCA_COLL_GPU_MISMATCH != agreement->reason || !is_for_below(findings)) {
        findings->rc = mca_coll_gpu_report_disagreement(agreement, node, span->call);
        return true;
    }
    findings->flags |= MCA_COLL_GPU_ANY_DIFFERS;
    if (0 != agreement->mismatched_rank) {
        consensus->header.other =
            (mca_coll_gpu_witness_t){mca_coll_gpu_signature_of(mca_coll_gpu_post_of(
                                         &node->board, agreement->mismatched_rank)),
                                     node->ranks[agreement->mismatched_rank]};
    }
    return true;
}

/* Between nodes */

static bool carries(const mca_coll_gpu_consensus_t *consensus,
                    const mca_coll_gpu_payload_t *payload)
{
    return NULL != payload && mca_coll_gpu_is_short(&consensus->header.findings);
}

static int partner_of(const mca_coll_gpu_consensus_t *consensus, const mca_coll_gpu_span_t *span)
{
    return mca_coll_gpu_ranks_on(span->map, consensus->hop.partner)[0];
}

static char *incoming_for(mca_coll_gpu_consensus_t *consensus,
                          const mca_coll_gpu_payload_t *payload)
{
    return NULL != payload ? consensus->incoming.base : (char *) &consensus->bare;
}

static size_t capacity_for(const mca_coll_gpu_payload_t *payload)
{
    return sizeof(mca_coll_gpu_header_t) + (NULL != payload ? payload->most_bytes : 0);
}

bool mca_coll_gpu_make_room_for(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                                const mca_coll_gpu_payload_t *payload)
{
    return 0 != span->map->local_rank
           || (mca_coll_gpu_grow(span, &consensus->incoming, capacity_for(payload))
               && mca_coll_gpu_grow(span, &consensus->outgoing, capacity_for(payload)));
}

static void post_messages(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                          mca_coll_gpu_payload_t *payload)
{
    const mca_coll_gpu_hop_t *hop = &consensus->hop;
    const size_t bytes = sizeof(consensus->header);
    mca_coll_gpu_exchange_t *exchange = &consensus->exchange;
    char *message = consensus->outgoing.base;

    *exchange = mca_coll_gpu_messages(span);

    /* If a send blocks, UCX sends eagerly up to a far greater size. That saves the round trip of a
     * rendezvous, but the rank cannot watch the time meanwhile, and under pml/cm no request moves.
     */
    exchange->sends_block = span->call->exclusive && 0 == mca_coll_gpu_params.wait_notice;
    if (hop->receives) {
        mca_coll_gpu_receive(exchange, incoming_for(consensus, payload), capacity_for(payload),
                             partner_of(consensus, span));
    }
    if (hop->sends && carries(consensus, payload)) {
        memcpy(message, &consensus->header, bytes);
        mca_coll_gpu_send(exchange, message, bytes + payload->pack(payload, hop, message + bytes),
                          partner_of(consensus, span));
    } else if (hop->sends) {
        mca_coll_gpu_send(exchange, &consensus->header, bytes, partner_of(consensus, span));
    }
}

static void hear(mca_coll_gpu_header_t *header, const mca_coll_gpu_witness_t *witness)
{
    if (witness->rank >= 0
        && !mca_coll_gpu_same_signature(&witness->signature, &header->own.signature)) {
        header->findings.flags |= MCA_COLL_GPU_ANY_DIFFERS;
        header->other = header->other.rank < 0 ? *witness : header->other;
    }
}

/* A message that is too long belongs to another call. On the way back and out, the partner's
 * findings include ours already. */
static void take_in(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                    mca_coll_gpu_payload_t *payload)
{
    const mca_coll_gpu_exchange_t *exchange = &consensus->exchange;
    mca_coll_gpu_header_t *header = &consensus->header;
    char *message = incoming_for(consensus, payload);
    const mca_coll_gpu_header_t *theirs = (const void *) message;

    if (MPI_ERR_TRUNCATE == exchange->rc) {
        header->findings.flags |= MCA_COLL_GPU_ANY_DIFFERS;
    } else if (OMPI_SUCCESS != exchange->rc) {
        if (OMPI_SUCCESS == header->findings.rc) {
            mca_coll_gpu_show_failure(span->call, "a message between nodes failed");
        }
        header->findings.rc = MPI_ERR_OTHER;
    } else if (consensus->hop.receives) {
        header->findings.balance =
            consensus->hop.kind < MCA_COLL_GPU_BACK ? header->findings.balance : 0;
        merge(&header->findings, &theirs->findings);
        hear(header, &theirs->own);
        hear(header, &theirs->other);
        if (carries(consensus, payload)) {
            payload->unpack(payload, &consensus->hop, message + sizeof(*theirs),
                            capacity_for(payload) - exchange->missing - sizeof(*theirs));
        }
    }
}

bool mca_coll_gpu_meet_nodes(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                             mca_coll_gpu_payload_t *payload)
{
    const bool leads = 0 == span->map->local_rank;
    mca_coll_gpu_hop_t *hop = &consensus->hop;

    RESUMABLE (consensus->at) {
        consensus->header.own = (mca_coll_gpu_witness_t){mca_coll_gpu_signature_of(&span->post),
                                                         ompi_comm_rank(span->call->args.comm)};
        for (consensus->index = 0; leads && consensus->index < mca_coll_gpu_hops(span->cube);
             ++consensus->index) {
            *hop = mca_coll_gpu_hop(span->cube, span->map->node, consensus->index);
            if ((hop->sends || hop->receives)
                && (MCA_COLL_GPU_BACK != hop->kind
                    || (carries(consensus, payload) && payload->goes_back))) {
                post_messages(consensus, span, payload);
                AWAIT(mca_coll_gpu_await_messages(span, &consensus->exchange,
                                                  partner_of(consensus, span)));
                take_in(consensus, span, payload);
            }
        }
        AWAIT(meet(consensus, span, NULL,
                   &(mca_coll_gpu_showing_t){.findings = leads ? consensus->header.findings
                                                               : (mca_coll_gpu_findings_t){0}}));
    }
    return DONE;
}

bool mca_coll_gpu_consensus_round(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                                  uint64_t ticket)
{
    const mca_coll_gpu_findings_t *findings = &consensus->header.findings;

    RESUMABLE (consensus->round_at) {
        AWAIT(meet(
            consensus, span, NULL,
            &(mca_coll_gpu_showing_t){.findings = {findings->flags, findings->rc, ticket, 0}}));
        AWAIT(mca_coll_gpu_meet_nodes(consensus, span, NULL));
    }
    return DONE;
}

/* If a node has found a cause by itself, it has printed that. */
static void print_dissent(const mca_coll_gpu_header_t *header, const mca_coll_gpu_call_t *call)
{
    if (OMPI_SUCCESS != header->findings.rc || 0 != ompi_comm_rank(call->args.comm)) {
        return;
    }
    if (header->other.rank >= 0) {
        mca_coll_gpu_report_mismatch(call, header->own.rank, &header->own.signature,
                                     header->other.rank, &header->other.signature);
    } else {
        mca_coll_gpu_help("counts differ", mca_coll_gpu_name_of(&call->args),
                          call->args.comm->c_name,
                          "The blocks that the ranks send are not those that they expect.");
    }
}

/* The first round brings the headers that were cut off. The second is a barrier, so that no rank's
 * error handler ends the job before the cause is printed. */
bool mca_coll_gpu_report_dissent(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span)
{
    const mca_coll_gpu_findings_t *findings = &consensus->header.findings;

    RESUMABLE (consensus->report_at) {
        AWAIT(mca_coll_gpu_consensus_round(consensus, span, 0));
        if (is_for_below(findings)) {
            span->call->outcome = (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_BELOW,
                                                           .reason = MCA_COLL_GPU_HOST_BUFFERS};
            return DONE;
        }
        print_dissent(&consensus->header, span->call);
        AWAIT(mca_coll_gpu_consensus_round(consensus, span, 0));
        span->call->outcome.rc = OMPI_SUCCESS != findings->rc ? findings->rc : MPI_ERR_ARG;
    }
    return DONE;
}
