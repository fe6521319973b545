/*
 * Kernels that are started through graphs, for a job on the emulator with coll_gpu_launch=graph.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"

enum {
    MOST_CALLS = 20
};

/* Neighbours differ only in their buffers, or in their count too. Returns how many graphs
 * were made or changed in the last round. */
static uint64_t changes_in_a_loop_of(int length)
{
    allreduce_t calls[MOST_CALLS];
    uint64_t before = 0;

    for (int i = 0; i < length; i++) {
        calls[i] = (allreduce_t){.count = i % 5 == 4 ? long_count() : 25 + i / 3};
        allreduce_open(&calls[i]);
    }
    for (int round = 0; round < 4; round++) {
        before = emu_calls("hipGraphExecKernelNodeSetParams") + emu_calls("hipGraphCreate");
        for (int i = 0; i < length; i++) {
            allreduce_repeat(&calls[i], 1);
        }
    }
    for (int i = 0; i < length; i++) {
        allreduce_close(&calls[i]);
    }
    return emu_calls("hipGraphExecKernelNodeSetParams") + emu_calls("hipGraphCreate") - before;
}

CASE(graphs, a_short_loop_of_calls_replays_its_graphs_unchanged)
{
    const uint64_t plain = emu_calls("hipLaunchKernel"), replayed = emu_calls("hipGraphLaunch");

    check(0 == changes_in_a_loop_of(8), "a warm call changed a graph");
    check(plain == emu_calls("hipLaunchKernel") && replayed < emu_calls("hipGraphLaunch"),
          "kernels were not started through graphs");
}

CASE(graph_fault, a_fault_that_stops_every_launch_is_not_blamed_on_graphs)
{
    allreduce_t call = {.count = 25, .any_route = true};

    allreduce_open(&call);
    allreduce_repeat(&call, 2);
    emu_fail("hipGraphLaunch,hipLaunchKernel");
    check(MPI_SUCCESS != allreduce_try(&call), "the call succeeded");
    emu_fail(NULL);

    const uint64_t plain = emu_calls("hipLaunchKernel");
    allreduce_repeat(&call, 2);
    check(plain == emu_calls("hipLaunchKernel"), "graphs were given up");
    allreduce_close(&call);
}

CASE(graphs, a_long_loop_of_calls_changes_graphs_and_makes_no_more)
{
    changes_in_a_loop_of(5);
    const uint64_t made = emu_calls("hipGraphInstantiateWithFlags");

    check(0 != changes_in_a_loop_of(MOST_CALLS), "this loop is too short to need a change");
    check(made == emu_calls("hipGraphInstantiateWithFlags"), "more graphs were made");
}
