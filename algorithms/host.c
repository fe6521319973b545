/*
 * host. The message is cut into windows, which pass through the ranks' shared memory in three
 * stages that overlap:
 *   1. each rank copies its input into its incoming window,
 *   2. the CPUs fill every rank's outgoing window from all the incoming ones,
 *   3. each rank copies its outgoing window to its output.
 * A vote ends each step, so a stage reads only what the step before has finished.
 */
#include "algorithms/host.h"

#include "algorithms/float16.h"
#include "base/resume.h"
#include "device/pack.h"
#include "node/exports.h"

#include <string.h>

enum {
    LEAST_WINDOW = 128 * 1024,
    WINDOWS_TO_OVERLAP = 8,
};

static char *window_of(const mca_coll_gpu_host_t *host, int rank, int side, size_t index)
{
    return host->node->peers[rank]->process->area.slots
           + (2 * side + index % 2) * MCA_COLL_GPU_WINDOW;
}

/* The bytes of a window. The pipeline asks for some before the first and after the last, which are
 * empty. */
static mca_coll_gpu_range_t range_of(const mca_coll_gpu_host_t *host, size_t index)
{
    const size_t at = index < host->windows ? index * host->window : host->task->bytes;

    return (mca_coll_gpu_range_t){at, MIN(host->window, host->task->bytes - at)};
}

static void copy_window(mca_coll_gpu_host_t *host, int side, size_t index)
{
    const int rank = host->node->board.rank;
    const mca_coll_gpu_range_t window = range_of(host, index);
    const mca_coll_gpu_range_t part = overlap_of(
        window, (MCA_COLL_GPU_INPUT == side ? mca_coll_gpu_input_range
                                            : mca_coll_gpu_output_range)(host->task, rank));

    if (0 != part.bytes && OMPI_SUCCESS == host->rc) {
        mca_coll_gpu_packer_t packer = {.stream = host->streams[side],
                                        .direction = MCA_COLL_GPU_INPUT == side
                                                         ? MCA_COLL_GPU_PACK_FROM_BUFFER
                                                         : MCA_COLL_GPU_UNPACK_TO_BUFFER,
                                        .single = true,
                                        .in_turns = host->in_turns};

        mca_coll_gpu_packer_add(&packer, &host->cursors[side],
                                window_of(host, rank, side, index) + (part.at - window.at),
                                part.bytes);
        host->rc = mca_coll_gpu_packer_end(&packer);
    }
}

static void gather(const mca_coll_gpu_host_t *host, size_t index)
{
    const mca_coll_gpu_range_t window = range_of(host, index);
    char *ours = window_of(host, host->node->board.rank, MCA_COLL_GPU_OUTPUT, index);

    for (int owner = 0; owner < host->node->board.size; ++owner) {
        const mca_coll_gpu_range_t part = overlap_of(window, host->task->shares[owner]);
        const size_t at = part.at - window.at;

        if (0 != part.bytes) {
            memcpy(ours + at, window_of(host, owner, MCA_COLL_GPU_INPUT, index) + at, part.bytes);
        }
    }
}

/* Open MPI puts the new operand on the left, so an operation that does not commute starts from the
 * last rank. The others add up from the first, as the kernels do. */
static void reduce_slice(const mca_coll_gpu_host_t *host, size_t index, mca_coll_gpu_range_t slice,
                         char *sum)
{
    const int size = host->node->board.size;
    const bool rising = ompi_op_is_commute(host->op);
    ompi_datatype_t *type = host->type;

    for (int i = 0; i < size && 0 != slice.bytes; ++i) {
        char *next =
            window_of(host, rising ? i : size - 1 - i, MCA_COLL_GPU_INPUT, index) + slice.at;

        if (0 == i) {
            memcpy(sum, next, slice.bytes);
        } else {
            ompi_op_reduce(host->op, mca_coll_gpu_address(next, -type->super.true_lb),
                           mca_coll_gpu_address(sum, -type->super.true_lb),
                           slice.bytes / type->super.size, type);
        }
    }
}

static void reduce_slice_of_16_bit_floats(const mca_coll_gpu_host_t *host, size_t index,
                                          mca_coll_gpu_range_t slice, void *sum)
{
    const uint16_t *inputs[MCA_COLL_GPU_MAX_RANKS];

    for (int rank = 0; rank < host->node->board.size; ++rank) {
        inputs[rank] = (void *) (window_of(host, rank, MCA_COLL_GPU_INPUT, index) + slice.at);
    }
    mca_coll_gpu_reduce_16_bit_floats(host->task->reduction, sum, inputs, host->node->board.size,
                                      slice.bytes / sizeof(uint16_t));
}

/* Each rank reduces a slice. */
static void reduce(const mca_coll_gpu_host_t *host, size_t index)
{
    const int size = host->node->board.size, rank = host->node->board.rank;
    const mca_coll_gpu_range_t slice = part_of(
        (mca_coll_gpu_range_t){0, range_of(host, index).bytes}, rank, size, host->type->super.size);
    char *sum = window_of(host, rank, MCA_COLL_GPU_OUTPUT, index) + slice.at;

    if (mca_coll_gpu_is_16_bit_float(host->task->reduction)) {
        reduce_slice_of_16_bit_floats(host, index, slice, sum);
    } else {
        reduce_slice(host, index, slice, sum);
    }
    MCA_COLL_GPU_FOREACH_BIT (peer, first_bits(size) & ~bit(rank)) {
        memcpy(window_of(host, peer, MCA_COLL_GPU_OUTPUT, index) + slice.at, sum, slice.bytes);
    }
}

static void begin(mca_coll_gpu_host_t *host)
{
    const size_t element = mca_coll_gpu_reduces(host->task->pattern) ? host->type->super.size : 1;
    const size_t preferred = MAX(host->task->bytes / WINDOWS_TO_OVERLAP, LEAST_WINDOW);

    host->window = MAX(MIN(preferred, MCA_COLL_GPU_WINDOW) / element, 1) * element;
    host->windows = divide_up(host->task->bytes, host->window);
    host->failed = 0;
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        mca_coll_gpu_cursor_open(&host->cursors[side], &host->buffers[side]);
    }
    mca_coll_gpu_exports_retire_freed();
}

bool mca_coll_gpu_host_run(mca_coll_gpu_host_t *host)
{
    mca_coll_gpu_board_t *board = &host->node->board;

    RESUMABLE (host->at) {
        begin(host);
        for (host->step = 0; host->step < host->windows + 2 && 0 == host->failed; ++host->step) {
            copy_window(host, MCA_COLL_GPU_INPUT, host->step);
            copy_window(host, MCA_COLL_GPU_OUTPUT, host->step - 2);
            (mca_coll_gpu_reduces(host->task->pattern) ? reduce : gather)(host, host->step - 1);
            AWAIT(mca_coll_gpu_both_idle(host->streams, &host->rc));
            mca_coll_gpu_node_save_cause(host->node, host->rc);
            AWAIT(mca_coll_gpu_vote_on(board, host->rc));
            host->failed = board->tally;
        }
        for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
            mca_coll_gpu_cursor_close(&host->cursors[side]);
        }
    }
    return DONE;
}
