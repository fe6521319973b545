/*
 * Short calls across nodes whose CPUs can read device memory.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"

#include <inttypes.h>

CASE(large_bar, lengths_on_both_sides_of_the_limit_are_right_at_any_alignment)
{
    static const int lengths[] = {1, 15, 16, 17, 31, 33, 63, 64, 65, 255, 256, 257};
    for (int i = 0; i < LENGTH(lengths); i++) {
        place_t place = {.skew = (7 * i + job.rank) % 64};
        allgatherv_t gather = {.received = dense(MPI_BYTE, 1), .in_place = i % 2, .from = place};
        check_allgatherv(evenly(gather, lengths[i]), 1);
        check_allreduce((allreduce_t){.element = element_of(MPI_BYTE),
                                      .operation = BXOR,
                                      .count = lengths[i],
                                      .from = place},
                        1);
    }
}

static uint64_t launches_and_copies(void)
{
    return sum_over_ranks(emu_calls("hipLaunchKernel") + emu_calls("hipMemcpy")
                          + emu_calls("hipMemcpyAsync"));
}

static uint64_t cost_of_allreduce(int count)
{
    allreduce_t call = {.count = count};
    allreduce_open(&call);
    allreduce_repeat(&call, 2);
    allreduce_prepare(&call);
    uint64_t before = launches_and_copies();
    allreduce_call(&call);
    uint64_t cost = launches_and_copies() - before;
    allreduce_verify(&call);
    allreduce_close(&call);
    return cost;
}

/* The last stage may still launch, so the saving shows against a call just over the limit. */
CASE(large_bar, a_call_within_the_limit_saves_the_first_launch_or_copy_of_each_node)
{
    uint64_t within = cost_of_allreduce(256 / sizeof(float));
    uint64_t over = cost_of_allreduce(256 / sizeof(float) + 1);
    check(within + job.nodes <= over && within <= (uint64_t) job.ranks,
          "it took %" PRIu64 " launches and copies, and one over the limit took %" PRIu64, within,
          over);
}
