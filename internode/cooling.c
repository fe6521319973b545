#include "internode/cooling.h"

enum {
    CALLS_TO_COOL = 8,

    /* The calls between two that ask double, until they move this many bytes. Each counts as moving
     * at least one of the other two numbers, for its latency. A call with a root has the least,
     * since below it does not wait for all ranks. */
    BYTES_BETWEEN_QUESTIONS = 4 << 20,
    LEAST_BYTES = 32 * 1024,
    LEAST_ROOTED_BYTES = 1024,
    MOST_DOUBLINGS = 12,
};

void mca_coll_gpu_record_consensus(mca_coll_gpu_cooling_t *cooling, const mca_coll_gpu_args_t *args,
                                   bool any_on_device)
{
    mca_coll_gpu_history_t *history = mca_coll_gpu_history_of(cooling, args);
    const int calls =
        any_on_device ? 0 : MIN(history->host_calls + 1, CALLS_TO_COOL + MOST_DOUBLINGS);
    const size_t weight =
        MAX(args->bytes, (size_t) (args->collective->has_root ? LEAST_ROOTED_BYTES : LEAST_BYTES));

    *history = (mca_coll_gpu_history_t){.host_calls = calls};
    if (calls >= CALLS_TO_COOL && floor_log2(args->bytes) < MCA_COLL_GPU_SIZE_CLASSES - 1) {
        history->to_skip = MIN(bit(calls - CALLS_TO_COOL + 1), BYTES_BETWEEN_QUESTIONS / weight);
    }
}
