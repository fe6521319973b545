#include "call/report.h"

#include <stdatomic.h>
#include <stdio.h>

static const char *const reasons[MCA_COLL_GPU_REASONS] = {
    [MCA_COLL_GPU_NO_REASON] = "",
    [MCA_COLL_GPU_RELAYED] = "pairs without peer access go through pinned memory",
    [MCA_COLL_GPU_NO_ROUTE] = "no peer access and no pinned memory",
    [MCA_COLL_GPU_FAILED_TEST] = "an algorithm failed its first-use test",
    [MCA_COLL_GPU_OTHER_GPU] = "a buffer is not on its rank's usual GPU",
    [MCA_COLL_GPU_NO_POOL] = "a rank could not set up its GPU",
    [MCA_COLL_GPU_MIXED_MEMORY] = "some buffers are in host memory",
    [MCA_COLL_GPU_GAPS] = "derived datatype with gaps",
    [MCA_COLL_GPU_WIDE_TYPE] = "a type that a GPU cannot hold",
    [MCA_COLL_GPU_USER_OP] = "user-defined operation",
    [MCA_COLL_GPU_ODD_REDUCTION] = "reduction of a datatype with gaps, or of a huge one",
    [MCA_COLL_GPU_HOST_BUFFERS] = "host buffers",
    [MCA_COLL_GPU_COLD] = "communicator not yet set up",
    [MCA_COLL_GPU_INTERCOMMUNICATOR] = "intercommunicator",
    [MCA_COLL_GPU_IN_RANK_ORDER] = "operation that does not commute, across nodes",
    [MCA_COLL_GPU_FULL_NODE] = "more than 64 ranks on a node",
    [MCA_COLL_GPU_NO_SHARED_MEMORY] = "no shared memory",
};

static struct {
    atomic_ullong calls, bytes;
} tally[MCA_COLL_GPU_COLLECTIVES][MCA_COLL_GPU_ALGORITHMS][MCA_COLL_GPU_FAULT];

void mca_coll_gpu_report_count(const mca_coll_gpu_call_t *call)
{
    __typeof__(***tally) *row =
        &tally[call->collective][call->outcome.algorithm][call->outcome.reason];

    atomic_fetch_add_explicit(&row->calls, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&row->bytes, mca_coll_gpu_call_bytes(call), memory_order_relaxed);
}

void mca_coll_gpu_report_print(void)
{
    fprintf(stderr, "coll/gpu: %-10s  %-9s %10s %15s  %s\n", "collective", "algorithm", "calls",
            "bytes", "fallback");
    for (int collective = 0; collective < MCA_COLL_GPU_COLLECTIVES; ++collective) {
        for (int algorithm = 0; algorithm < MCA_COLL_GPU_ALGORITHMS; ++algorithm) {
            for (int reason = 0; reason < MCA_COLL_GPU_FAULT; ++reason) {
                const unsigned long long calls = tally[collective][algorithm][reason].calls;
                const unsigned long long bytes = tally[collective][algorithm][reason].bytes;

                if (0 != calls) {
                    fprintf(stderr, "coll/gpu: %-10s  %-9s %10llu %15llu%s%s\n",
                            mca_coll_gpu_collective_names[collective],
                            mca_coll_gpu_algorithm_names[algorithm], calls, bytes,
                            MCA_COLL_GPU_NO_REASON == reason ? "" : "  ", reasons[reason]);
                }
            }
        }
    }
}
