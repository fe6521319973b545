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

    LEAST_REQUESTS = 16, /* between two that ask, in the end */
};

bool mca_coll_gpu_stays_hot(mca_coll_gpu_cooling_t *cooling, const mca_coll_gpu_call_t *call,
                            bool idle)
{
    mca_coll_gpu_history_t *history = mca_coll_gpu_history_of(cooling, &call->args);
    const int most = idle ? MIN(history->host_calls, CALLS_TO_COOL - 1) : history->most_host_calls;

    if (most < CALLS_TO_COOL) {
        history->most_host_calls = mca_coll_gpu_uses_device(call) ? 0 : most + 1;
    }
    return most < CALLS_TO_COOL;
}

/* The longest blocking calls always ask, since they can still go below after the consensus. */
void mca_coll_gpu_record_consensus(mca_coll_gpu_cooling_t *cooling, const mca_coll_gpu_args_t *args,
                                   bool cools)
{
    mca_coll_gpu_history_t *history = mca_coll_gpu_history_of(cooling, args);
    const int calls = cools ? MIN(history->host_calls + 1, CALLS_TO_COOL + MOST_DOUBLINGS) : 0;
    const size_t weight =
        MAX(args->bytes, (size_t) (args->collective->has_root ? LEAST_ROOTED_BYTES : LEAST_BYTES));
    const size_t most =
        MCA_COLL_GPU_BLOCKING != args->form ? MAX(BYTES_BETWEEN_QUESTIONS / weight, LEAST_REQUESTS)
        : floor_log2(args->bytes) < MCA_COLL_GPU_SIZE_CLASSES - 1 ? BYTES_BETWEEN_QUESTIONS / weight
                                                                  : 0;

    history->host_calls = calls;
    history->seen_device = false;
    history->to_skip = calls >= CALLS_TO_COOL ? MIN(bit(calls - CALLS_TO_COOL + 1), most) : 0;
}
