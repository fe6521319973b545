/*
 * host. The message is cut into windows, which pass through the ranks' shared memory in three
 * stages that overlap:
 *   1. each rank copies its input into its incoming window,
 *   2. the CPUs fill every rank's outgoing window from all the incoming ones,
 *   3. each rank copies its outgoing window to its output.
 * In an all-to-all, a window has a part for each rank, through which the blocks of that rank pass.
 * A vote ends each step, so a stage reads only what the step before has finished.
 */
#include "algorithms/host.h"

#include "algorithms/float16.h"
#include "base/array.h"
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

static bool is_alltoall(const mca_coll_gpu_host_t *host)
{
    return MCA_COLL_GPU_PATTERN_ALLTOALL == host->task->pattern;
}

static void copy_part(mca_coll_gpu_host_t *host, int side, int peer, char *packed, size_t bytes)
{
    mca_coll_gpu_packer_t packer = {.stream = host->streams[side],
                                    .direction = MCA_COLL_GPU_INPUT == side
                                                     ? MCA_COLL_GPU_PACK_FROM_BUFFER
                                                     : MCA_COLL_GPU_UNPACK_TO_BUFFER,
                                    .single = true,
                                    .in_turns = host->in_turns};

    if (0 != bytes && OMPI_SUCCESS == host->rc) {
        mca_coll_gpu_packer_add(&packer, &host->cursors[peer * MCA_COLL_GPU_SIDES + side], packed,
                                bytes);
        host->rc = mca_coll_gpu_packer_end(&packer);
    }
}

/* In an all-to-all: the bytes of the part of our window that belongs to a rank. */
static size_t bytes_for_rank(const mca_coll_gpu_host_t *host, int side, int peer, size_t index)
{
    const size_t all = host->task->tables[host->node->board.rank]->pair_bytes[side][peer];

    return index < host->windows
               ? overlap_of((mca_coll_gpu_range_t){index * host->window, host->window},
                            (mca_coll_gpu_range_t){0, all})
                     .bytes
               : 0;
}

static void copy_window(mca_coll_gpu_host_t *host, int side, size_t index)
{
    const int rank = host->node->board.rank;
    char *ours = window_of(host, rank, side, index);

    if (is_alltoall(host)) {
        for (int peer = 0; peer < host->parts; ++peer) {
            copy_part(host, side, peer, ours + peer * host->window,
                      bytes_for_rank(host, side, peer, index));
        }
        return;
    }
    const mca_coll_gpu_range_t window = range_of(host, index);
    const mca_coll_gpu_range_t part = overlap_of(
        window, (MCA_COLL_GPU_INPUT == side ? mca_coll_gpu_input_range
                                            : mca_coll_gpu_output_range)(host->task, rank));

    copy_part(host, side, 0, 0 != part.bytes ? ours + (part.at - window.at) : NULL, part.bytes);
}

static void transpose(const mca_coll_gpu_host_t *host, size_t index)
{
    const int rank = host->node->board.rank;

    for (int sender = 0; sender < host->parts; ++sender) {
        memcpy(window_of(host, rank, MCA_COLL_GPU_OUTPUT, index) + sender * host->window,
               window_of(host, sender, MCA_COLL_GPU_INPUT, index) + rank * host->window,
               bytes_for_rank(host, MCA_COLL_GPU_OUTPUT, sender, index));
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

void mca_coll_gpu_combine(const mca_coll_gpu_args_t *args, const char *left, char *right,
                          size_t bytes)
{
    ompi_datatype_t *type = args->receive.type;

    if (0 != bytes) {
        ompi_op_reduce(args->op, mca_coll_gpu_address(left, -type->super.true_lb),
                       mca_coll_gpu_address(right, -type->super.true_lb), bytes / type->super.size,
                       type);
    }
}

/* Reduces a slice of the inputs of the first ranks. An operation that does not commute starts from
 * the last of them. The others add up from the first, as the kernels do. */
static void reduce_slice(const mca_coll_gpu_host_t *host, size_t index, mca_coll_gpu_range_t slice,
                         int ranks, char *sum)
{
    const bool rising = ompi_op_is_commute(host->args->op);
    const uint16_t *inputs[MCA_COLL_GPU_MAX_RANKS];

    for (int rank = 0; rank < ranks; ++rank) {
        inputs[rank] = (void *) (window_of(host, rank, MCA_COLL_GPU_INPUT, index) + slice.at);
    }
    if (mca_coll_gpu_is_16_bit_float(host->task->reduction)) {
        mca_coll_gpu_reduce_16_bit_floats(host->task->reduction, (void *) sum, inputs, ranks,
                                          slice.bytes / sizeof(uint16_t));
        return;
    }
    for (int i = 0; i < ranks && 0 != slice.bytes; ++i) {
        const void *next = inputs[rising ? i : ranks - 1 - i];

        if (0 == i) {
            memcpy(sum, next, slice.bytes);
        } else {
            mca_coll_gpu_combine(host->args, next, sum, slice.bytes);
        }
    }
}

/* The part of a window that this rank reduces. */
static mca_coll_gpu_range_t slice_of(const mca_coll_gpu_host_t *host, size_t index)
{
    return part_of((mca_coll_gpu_range_t){0, range_of(host, index).bytes}, host->node->board.rank,
                   host->node->board.size, host->args->receive.type->super.size);
}

static void reduce(const mca_coll_gpu_host_t *host, size_t index)
{
    const int size = host->node->board.size, rank = host->node->board.rank;
    const mca_coll_gpu_range_t slice = slice_of(host, index);
    char *sum = window_of(host, rank, MCA_COLL_GPU_OUTPUT, index) + slice.at;

    reduce_slice(host, index, slice, size, sum);
    MCA_COLL_GPU_FOREACH_BIT (peer, first_bits(size) & ~bit(rank)) {
        memcpy(window_of(host, peer, MCA_COLL_GPU_OUTPUT, index) + slice.at, sum, slice.bytes);
    }
}

/* Each prefix follows from the one before, unless that has been rounded to 16 bits. */
static void scan(const mca_coll_gpu_host_t *host, size_t index)
{
    const mca_coll_gpu_range_t slice = slice_of(host, index);

    for (int rank = !host->task->is_inclusive; rank < host->node->board.size && 0 != slice.bytes;
         ++rank) {
        const int ranks = rank + host->task->is_inclusive;
        char *sum = window_of(host, rank, MCA_COLL_GPU_OUTPUT, index) + slice.at;

        if (1 == ranks || mca_coll_gpu_is_16_bit_float(host->task->reduction)) {
            reduce_slice(host, index, slice, ranks, sum);
        } else {
            memcpy(sum, window_of(host, ranks - 1, MCA_COLL_GPU_INPUT, index) + slice.at,
                   slice.bytes);
            mca_coll_gpu_combine(host->args,
                                 window_of(host, rank - 1, MCA_COLL_GPU_OUTPUT, index) + slice.at,
                                 sum, slice.bytes);
        }
    }
}

static void fill_outgoing_windows(const mca_coll_gpu_host_t *host, size_t index)
{
    switch (host->task->pattern) {
    case MCA_COLL_GPU_PATTERN_ALLREDUCE:
    case MCA_COLL_GPU_PATTERN_REDUCE_SCATTER:
        reduce(host, index);
        break;
    case MCA_COLL_GPU_PATTERN_ALLGATHER:
    case MCA_COLL_GPU_PATTERN_REDISTRIBUTE:
        gather(host, index);
        break;
    case MCA_COLL_GPU_PATTERN_SCAN:
        scan(host, index);
        break;
    case MCA_COLL_GPU_PATTERN_ALLTOALL:
        transpose(host, index);
        break;
    }
}

static void open_cursors(mca_coll_gpu_host_t *host)
{
    if (!mca_coll_gpu_array_reach(&host->cursors, &host->cursor_count, sizeof(*host->cursors),
                                  host->parts * MCA_COLL_GPU_SIDES - 1)) {
        host->rc = mca_coll_gpu_fail("out of host memory");
        host->parts = 0;
    }
    for (int i = 0, count; i < host->parts * MCA_COLL_GPU_SIDES; ++i) {
        const int side = i % MCA_COLL_GPU_SIDES;

        if (is_alltoall(host)) {
            const int *blocks =
                mca_coll_gpu_blocks_of_rank(host->args, side, i / MCA_COLL_GPU_SIDES, &count);

            mca_coll_gpu_cursor_open_blocks(&host->cursors[i], &host->buffers[side], blocks, count);
        } else {
            mca_coll_gpu_cursor_open(&host->cursors[i], &host->buffers[side]);
        }
    }
}

static void begin(mca_coll_gpu_host_t *host)
{
    const mca_coll_gpu_task_t *task = host->task;
    const size_t element =
        mca_coll_gpu_reduces(task->pattern) ? host->args->receive.type->super.size : 1;
    const size_t longest = is_alltoall(host) ? task->totals.longest_pair : task->bytes;
    const size_t preferred = MAX(longest / WINDOWS_TO_OVERLAP, LEAST_WINDOW);

    host->parts = is_alltoall(host) ? host->node->board.size : 1;
    host->window =
        MAX(MIN(preferred, (size_t) MCA_COLL_GPU_WINDOW / host->parts) / element, 1) * element;
    host->windows = divide_up(longest, host->window);
    host->failed = 0;
    open_cursors(host);
    mca_coll_gpu_exports_retire_freed(false);
}

bool mca_coll_gpu_host_run(mca_coll_gpu_host_t *host)
{
    mca_coll_gpu_board_t *board = &host->node->board;

    RESUMABLE (host->at) {
        begin(host);
        for (host->step = 0; host->step < host->windows + 2 && 0 == host->failed; ++host->step) {
            copy_window(host, MCA_COLL_GPU_INPUT, host->step);
            copy_window(host, MCA_COLL_GPU_OUTPUT, host->step - 2);
            fill_outgoing_windows(host, host->step - 1);
            AWAIT(mca_coll_gpu_both_idle(host->streams, &host->rc));
            mca_coll_gpu_node_save_cause(host->node, host->rc);
            AWAIT(mca_coll_gpu_vote_on(board, host->rc));
            host->failed = board->tally;
        }
        for (int i = 0; i < host->parts * MCA_COLL_GPU_SIDES; ++i) {
            mca_coll_gpu_cursor_close(&host->cursors[i]);
        }
    }
    return DONE;
}
