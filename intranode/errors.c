#include "intranode/errors.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Two of the words are names of MPI objects, and the rest is shorter than 256. */
typedef char description_t[2 * MPI_MAX_OBJECT_NAME + 256];

static void describe(const mca_coll_gpu_signature_t *signature, description_t text)
{
    mca_coll_gpu_post_t whole, *post = &whole;

    memcpy((char *) post + offsetof(mca_coll_gpu_post_t, bytes), signature, sizeof(*signature));

    const mca_coll_gpu_collective_t *collective = mca_coll_gpu_collectives[post->collective];
    const size_t size = sizeof(description_t);
    size_t at = snprintf(text, size, "%s", collective->entry_points[post->form].name);

    if (!collective->size_unknown) {
        at += snprintf(text + at, size - at, " of %" PRIu64 " bytes", post->bytes);
    }
    if (MCA_COLL_GPU_PATTERN_ALLTOALL == collective->pattern
        && 0 != (post->signature & MCA_COLL_GPU_SIGNATURE_SWAPS)) {
        at += snprintf(text + at, size - at, " in place");
    }

    if (mca_coll_gpu_reduces(collective->pattern)) {
        const ompi_op_t *op = UINT8_MAX == post->op ? NULL : PMPI_Op_f2c(post->op);
        const ompi_datatype_t *type = UINT8_MAX == post->type ? NULL : PMPI_Type_f2c(post->type);

        at += snprintf(text + at, size - at, " of %s with %s",
                       NULL != type ? type->name : "a derived type",
                       NULL != op ? op->o_name : "a user-defined operation");
    }
    if (collective->has_root) {
        at += snprintf(text + at, size - at, ", with root %d", post->root);
    }
    if (collective->has_counts) {
        at += snprintf(text + at, size - at, ", with counts whose hash is %08" PRIx32,
                       post->signature);
    }
    snprintf(text + at, size - at, ", algorithm %s", mca_coll_gpu_algorithm_names[post->forced]);
}

void mca_coll_gpu_report_mismatch(const mca_coll_gpu_call_t *call, int rank,
                                  const mca_coll_gpu_signature_t *signature, int other_rank,
                                  const mca_coll_gpu_signature_t *other_signature)
{
    description_t first, second;

    describe(signature, first);
    describe(other_signature, second);
    mca_coll_gpu_help("calls differ", call->args.comm->c_name, rank, first, other_rank, second);
}

static void report_mismatch(const mca_coll_gpu_node_t *node, int other,
                            const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_signature_t first = mca_coll_gpu_signature_of(
                                       mca_coll_gpu_post_of(&node->board, 0)),
                                   second = mca_coll_gpu_signature_of(
                                       mca_coll_gpu_post_of(&node->board, other));

    mca_coll_gpu_report_mismatch(call, node->ranks[0], &first, node->ranks[other], &second);
}

/* Names the first pair of ranks whose totals differ. If none do, repeated neighbours have divided
 * theirs into different blocks. */
static void report_counts(const mca_coll_gpu_node_t *node, const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_board_t *board = &node->board;
    char text[128] = "Repeated neighbours divide their data into blocks of different sizes.";

    for (int pair = board->size * board->size - 1; pair >= 0; --pair) {
        const int from = pair / board->size, to = pair % board->size;
        const size_t sent =
            mca_coll_gpu_table_of(board, from, board->meeting)->pair_bytes[MCA_COLL_GPU_INPUT][to];
        const size_t expected =
            mca_coll_gpu_table_of(board, to, board->meeting)->pair_bytes[MCA_COLL_GPU_OUTPUT][from];

        if (sent != expected) {
            snprintf(text, sizeof(text), "Rank %d sends %zu bytes to rank %d, which expects %zu.",
                     node->ranks[from], sent, node->ranks[to], expected);
        }
    }
    mca_coll_gpu_help("counts differ", mca_coll_gpu_name_of(&call->args), call->args.comm->c_name,
                      text);
}

int mca_coll_gpu_report_disagreement(const mca_coll_gpu_agreement_t *agreement,
                                     const mca_coll_gpu_node_t *node,
                                     const mca_coll_gpu_call_t *call)
{
    const int local_rank = node->board.rank, rank = node->ranks[local_rank];

    if (MCA_COLL_GPU_FAULT == agreement->reason) {
        return mca_coll_gpu_report_failure(node, agreement->reason_ranks, call);
    }
    if (MCA_COLL_GPU_BAD_BUFFER == agreement->reason) {
        return lowest(agreement->reason_ranks) == local_rank ? mca_coll_gpu_report_bad_buffer(call)
                                                             : MPI_ERR_BUFFER;
    }
    if (MCA_COLL_GPU_COUNTS_DIFFER == agreement->reason) {
        if (0 == local_rank) {
            report_counts(node, call);
        }
    } else if (0 != agreement->mismatched_rank && 0 == local_rank) {
        report_mismatch(node, agreement->mismatched_rank, call);
    } else if (0 == agreement->mismatched_rank && lowest(agreement->reason_ranks) == local_rank) {
        mca_coll_gpu_help("share differs", mca_coll_gpu_name_of(&call->args),
                          call->args.comm->c_name, rank, call->buffers[MCA_COLL_GPU_INPUT].bytes,
                          mca_coll_gpu_block_bytes(&call->buffers[MCA_COLL_GPU_OUTPUT], rank));
    }
    return MPI_ERR_ARG;
}

int mca_coll_gpu_report_failure(const mca_coll_gpu_node_t *node, uint64_t ranks,
                                const mca_coll_gpu_call_t *call)
{
    if (0 == ranks) {
        return OMPI_SUCCESS;
    }
    if (lowest(ranks) == node->board.rank) {
        mca_coll_gpu_show_failure(call, node->cause);
    }
    return MPI_ERR_OTHER;
}
