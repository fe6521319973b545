/*
 * What the board's meeting is to one node, for all nodes. Every call begins with one: each node's
 * ranks meet, their first ranks exchange what they have found by recursive doubling, and each tells
 * its node the result.
 *
 * Those messages are the same whatever the call, so nodes that make different calls find that out
 * instead of waiting for each other. A short call's data rides along with them as a payload.
 */
#ifndef MCA_COLL_GPU_INTERNODE_CONSENSUS_H
#define MCA_COLL_GPU_INTERNODE_CONSENSUS_H

#include "internode/span.h"

/* Each is set if it holds on any rank. */
enum {
    MCA_COLL_GPU_ANY_ON_DEVICE = 1 << 0,
    MCA_COLL_GPU_ANY_SHARED = 1 << 1, /* its call is not exclusive */
    MCA_COLL_GPU_ANY_PACKS = 1 << 2,  /* its data does not lie as the sequence of the call does */
    MCA_COLL_GPU_ANY_IN_PLACE = 1 << 3,
    MCA_COLL_GPU_ANY_LONG = 1 << 4, /* its data is too long for a payload */
    MCA_COLL_GPU_ANY_BELOW = 1 << 5,
    MCA_COLL_GPU_ANY_STAYS_HOT = 1 << 6, /* it does not count towards cooling */
    MCA_COLL_GPU_ANY_REQUEST = 1 << 7,
    MCA_COLL_GPU_ANY_DIFFERS = 1 << 8, /* its call is not that of another rank */
    MCA_COLL_GPU_ANY_DEFERS = 1 << 9,  /* its node sends no payload yet (short_blocks.h) */
};

/* Of one rank, or merged over many. */
typedef struct {
    uint32_t flags;
    int32_t rc;       /* an error that a node has found and reported */
    uint64_t ticket;  /* the largest (net/reservation.h) */
    uint64_t balance; /* the sum (call/block_table.h) */
} mca_coll_gpu_findings_t;

/* What a rank shows to its node. */
typedef struct {
    mca_coll_gpu_findings_t findings;
    size_t record_bytes[MCA_COLL_GPU_SIDES]; /* internode/short_blocks.h */
} mca_coll_gpu_showing_t;

typedef struct {
    mca_coll_gpu_signature_t signature;
    int32_t rank; /* that makes this call, or -1 */
} mca_coll_gpu_witness_t;

typedef struct {
    alignas(MCA_COLL_GPU_PACK) mca_coll_gpu_findings_t findings; /* and so is a payload behind it */
    mca_coll_gpu_witness_t own, other; /* the sender's call, and one that differs from it */
} mca_coll_gpu_header_t;

/* `pack` returns the bytes that it has written, which are at most `most_bytes` on any node. */
typedef struct mca_coll_gpu_payload_t {
    size_t (*pack)(struct mca_coll_gpu_payload_t *payload, const mca_coll_gpu_hop_t *hop, char *to);
    void (*unpack)(struct mca_coll_gpu_payload_t *payload, const mca_coll_gpu_hop_t *hop,
                   char *from, size_t bytes);
    size_t most_bytes;
    bool goes_back;
} mca_coll_gpu_payload_t;

typedef struct {
    mca_coll_gpu_header_t header; /* its findings are the result */
    mca_coll_gpu_scratch_t incoming, outgoing;
    mca_coll_gpu_header_t bare; /* comes in where there is no payload */

    mca_coll_gpu_hop_t hop;
    mca_coll_gpu_exchange_t exchange;
    int index, at, meet_at, round_at, report_at;
} mca_coll_gpu_consensus_t;

void mca_coll_gpu_consensus_free(mca_coll_gpu_consensus_t *consensus);

/* Call it before a payload is used. It notes a failure if there is no memory. */
bool mca_coll_gpu_make_room_for(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                                const mca_coll_gpu_payload_t *payload);

/* Resumable. The node's ranks meet, and the findings become the node's. If one has failed, or
 * they disagree about device buffers, that is reported. Their showings hold until the node's next
 * stage. */
bool mca_coll_gpu_meet_node(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                            const mca_coll_gpu_showing_t *showing);

static inline const mca_coll_gpu_showing_t *mca_coll_gpu_showing_of(const mca_coll_gpu_span_t *span,
                                                                    int local_rank)
{
    return (const void *) mca_coll_gpu_inline_data_of(&span->intranode->setup.node.board,
                                                      local_rank);
}

/* Resumable, after that. The findings become those of all nodes. The payload may be NULL only if
 * no node that makes the same call has one. It has arrived if the call is short afterwards. */
bool mca_coll_gpu_meet_nodes(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                             mca_coll_gpu_payload_t *payload);

/* Resumable: both again, with a ticket and no payload. */
bool mca_coll_gpu_consensus_round(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span,
                                  uint64_t ticket);

static inline bool mca_coll_gpu_is_sound(const mca_coll_gpu_findings_t *findings)
{
    return OMPI_SUCCESS == findings->rc && 0 == (findings->flags & MCA_COLL_GPU_ANY_DIFFERS);
}

static inline bool mca_coll_gpu_is_short(const mca_coll_gpu_findings_t *findings)
{
    return mca_coll_gpu_is_sound(findings)
           && 0 == (findings->flags & (MCA_COLL_GPU_ANY_LONG | MCA_COLL_GPU_ANY_DEFERS));
}

/* Resumable, on all ranks, if the result is not sound or not balanced. It sets the outcome's error
 * once the cause has been printed. But as on one node, a blocking call with host buffers gets what
 * it would get without us, even if it is erroneous. Its outcome is then BELOW. */
bool mca_coll_gpu_report_dissent(mca_coll_gpu_consensus_t *consensus, mca_coll_gpu_span_t *span);

#endif
