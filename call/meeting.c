#include "call/meeting.h"

#include <inttypes.h>
#include <stdio.h>

mca_coll_gpu_minutes_t mca_coll_gpu_minutes(const mca_coll_gpu_board_t *board, bool may_go_below,
                                            bool encloses)
{
    const mca_coll_gpu_post_t *first = mca_coll_gpu_post_of(board, 0);
    mca_coll_gpu_minutes_t minutes = {.suits_host = true, .exclusive = true};
    bool on_device = false;

    for (int rank = board->size - 1; rank >= 0; --rank) {
        const mca_coll_gpu_post_t *post = mca_coll_gpu_post_of(board, rank);

        if (post->collective != first->collective || post->bytes != first->bytes
            || post->signature != first->signature || post->forced != first->forced
            || post->root != first->root || post->form != first->form) {
            minutes.odd_rank = rank;
        }
        if (post->reason > minutes.reason) {
            minutes.reason = post->reason;
            minutes.blamed = 0;
        }
        minutes.blamed |= post->reason == minutes.reason ? bit(rank) : 0;
        minutes.exported |= post->exported ? bit(rank) : 0;
        minutes.shifting |= post->shifts ? bit(rank) : 0;
        minutes.suits_host &= post->suits_host;
        minutes.exclusive &= post->exclusive;
        minutes.any_alone |= post->exclusive;
        on_device |= post->on_device;
    }
    /* Host buffers get what they would get without us, whatever the arguments. */
    if (!on_device && (may_go_below || (encloses && 0 == minutes.odd_rank))) {
        minutes.reason = MCA_COLL_GPU_HOST_BUFFERS;
    } else if (0 != minutes.odd_rank) {
        minutes.reason = MCA_COLL_GPU_MISMATCH;
    }
    return minutes;
}

static void spell(const mca_coll_gpu_post_t *post, char *text, size_t size)
{
    const mca_coll_gpu_args_t kind = {.collective = post->collective};
    size_t at = snprintf(text, size, "%s of %" PRIu64 " bytes",
                         mca_coll_gpu_name_of(post->collective, post->form), post->bytes);

    if (0 != post->op) {
        const ompi_op_t *op = UINT8_MAX == post->op ? NULL : PMPI_Op_f2c(post->op);
        const ompi_datatype_t *type = UINT8_MAX == post->type ? NULL : PMPI_Type_f2c(post->type);

        at += snprintf(text + at, size - at, " of %s with %s",
                       NULL != type ? type->name : "a derived type",
                       NULL != op ? op->o_name : "a user-defined operation");
    }
    if (mca_coll_gpu_has_root(&kind)) {
        snprintf(text + at, size - at, ", with root %d", post->root);
    } else if (MCA_COLL_GPU_ALLGATHERV == post->collective
               || MCA_COLL_GPU_REDUCE_SCATTER == post->collective) {
        snprintf(text + at, size - at, ", with counts whose hash is %08" PRIx32, post->signature);
    }
}

int mca_coll_gpu_object(const mca_coll_gpu_minutes_t *minutes, const mca_coll_gpu_node_t *node,
                        const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_board_t *board = &node->board;
    const mca_coll_gpu_buffer_t *output = &call->buffers[MCA_COLL_GPU_OUTPUT];
    const int rank = node->ranks[board->rank];
    char text[2][256];

    if (MCA_COLL_GPU_FAULT == minutes->reason) {
        return mca_coll_gpu_own_up(node, minutes->blamed, call);
    }
    if (0 != minutes->odd_rank && 0 == board->rank) {
        spell(mca_coll_gpu_post_of(board, 0), text[0], sizeof(text[0]));
        spell(mca_coll_gpu_post_of(board, minutes->odd_rank), text[1], sizeof(text[1]));
        mca_coll_gpu_help(
            "calls differ", call->args.comm->c_name, rank, text[0],
            mca_coll_gpu_algorithm_names[mca_coll_gpu_post_of(board, 0)->forced],
            node->ranks[minutes->odd_rank], text[1],
            mca_coll_gpu_algorithm_names[mca_coll_gpu_post_of(board, minutes->odd_rank)->forced]);
    } else if (0 == minutes->odd_rank && lowest(minutes->blamed) == board->rank) {
        mca_coll_gpu_help("share differs", mca_coll_gpu_call_name(call), call->args.comm->c_name,
                          rank, call->buffers[MCA_COLL_GPU_INPUT].bytes,
                          mca_coll_gpu_block_bytes(output, rank));
    }
    return MPI_ERR_ARG;
}

int mca_coll_gpu_own_up(const mca_coll_gpu_node_t *node, uint64_t ranks,
                        const mca_coll_gpu_call_t *call)
{
    if (0 == ranks) {
        return OMPI_SUCCESS;
    }
    if (lowest(ranks) == node->board.rank) {
        mca_coll_gpu_tell_failure(call, node->cause);
    }
    return MPI_ERR_OTHER;
}
