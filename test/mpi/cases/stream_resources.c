/*
 * A bound communicator's memory and failures, as only the emulator can tell.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/bound.h"
#include "test/mpi/support/counters.h"

CASE(stream_resources, a_freed_communicator_gives_its_memory_back)
{
    size_t first = 0;

    for (int round = 0; round < 5; round++) {
        bound_t bound;

        bound_open(&bound, job.comm);
        bound_warm_up(&bound);
        first = 0 == round ? emu_device_bytes() : first;
        check(emu_device_bytes() <= first, "%zu bytes are in use, not %zu", emu_device_bytes(),
              first);
        bound_close(&bound);
    }
    check(emu_device_bytes() + 8 * MIB == first, "%zu of %zu bytes remain", emu_device_bytes(),
          first);
}

/* After a call that meets a fault, the stream must drain, and the next call fail on every rank. */
static void check_broken_by(void (*faulty_call)(bound_t *, allreduce_t *))
{
    bound_t bound;

    bound_open(&bound, job.comm);
    bound_warm_up(&bound);
    allreduce_t call = {.comm = bound.comm, .count = 25};

    allreduce_open(&call);
    faulty_call(&bound, &call);
    emu_fail(NULL);
    bound_drain(&bound);
    check(MPI_SUCCESS != allreduce_try(&call), "the next call succeeded");
    allreduce_close(&call);
    bound_close(&bound);
}

static void call_with_failing_launch(bound_t *bound, allreduce_t *call)
{
    (void) bound;
    allreduce_prepare(call);
    emu_fail(1 == job.rank ? "hipLaunchKernel" : NULL);
    check((1 == job.rank) == (MPI_SUCCESS != allreduce_try(call)), "the wrong rank failed");
}

CASE(stream_faults, a_failed_launch_ends_all_waits_and_fails_the_next_call_on_every_rank)
{
    bound_t bound;

    check_broken_by(call_with_failing_launch);
    bound_open(&bound, job.comm);
    bound_warm_up(&bound);
    bound_close(&bound);
}

/* Rank 1's kernel stays queued, as it would behind one that has crashed. */
static void call_before_gpu_fails(bound_t *bound, allreduce_t *call)
{
    if (1 == job.rank) {
        bound_hold(bound);
    }
    allreduce_call(call);
    if (1 == job.rank) {
        emu_fail("hipStreamQuery");
    } else {
        bound_drain(bound);
    }
    MPI_Barrier(job.comm);
}

CASE(stream_faults, a_gpu_that_fails_outside_mpi_ends_the_other_ranks_waits)
{
    check_broken_by(call_before_gpu_fails);
}

CASE(stream_resources, a_rank_without_data_stays_on_its_streams_gpu_whichever_is_current)
{
    bound_t bound;

    bound_open(&bound, job.comm);
    int *value = (int *) memory_allocate(DEVICE, sizeof(int)), counts[MAX_RANKS] = {1},
        places[MAX_RANKS] = {0};
    const uint64_t before = counter("calls_enqueued");

    GPU(hipSetDevice(0));
    for (int i = 0; i < 6; i++) {
        MPI_Gatherv(0 == job.rank ? MPI_IN_PLACE : NULL, 0, MPI_INT, value, counts, places, MPI_INT,
                    0, bound.comm);
    }
    GPU(hipSetDevice(own_gpu()));
    check(6 == counter("calls_enqueued") - before && UINT64_C(1) << own_gpu() == emu_used_gpus(),
          "it has moved to another GPU");
    bound_drain(&bound);
    memory_free(DEVICE, (char *) value, sizeof(int));
    bound_close(&bound);
}

CASE(stream_faults, without_memory_for_a_workspace_calls_wait_for_their_stream)
{
    bound_t bound;
    allreduce_t call = {.count = 25};

    check_allreduce(call, 1);
    bound_open(&bound, job.comm);
    call.comm = bound.comm;
    allreduce_open(&call);
    allreduce_prepare(&call);
    const uint64_t before = counter("calls_enqueued");

    emu_fail(1 == job.rank ? "hipMalloc,hipExtMallocWithFlags" : NULL);
    allreduce_call(&call);
    emu_fail(NULL);
    check(before == counter("calls_enqueued"), "the call was enqueued");
    allreduce_verify(&call);
    allreduce_close(&call);
    bound_close(&bound);
}

/* For a cache that holds one such buffer. Other calls would evict it after 1,024 without a use. */
CASE(stream_mappings, a_graphs_buffers_stay_mapped_however_long_it_is_unused)
{
    bound_t bound;
    hipGraph_t graph;
    hipGraphExec_t executable;
    bound_open(&bound, job.comm);
    char *blocks[] = {memory_allocate(DEVICE, 16 * MIB), memory_allocate(DEVICE, 16 * MIB)};
    allreduce_t call = {.comm = bound.comm, .count = 25, .in_place = true, .to.block = blocks[0]};

    allreduce_open(&call);
    const uint64_t before = counter("calls_mapped");

    GPU(hipStreamBeginCapture(bound.stream, hipStreamCaptureModeGlobal));
    allreduce_call(&call);
    GPU(hipStreamEndCapture(bound.stream, &graph));
    GPU(hipGraphInstantiateWithFlags(&executable, graph, 0));
    check(1 == counter("calls_mapped") - before, "the captured call was staged");
    check_allreduce((allreduce_t){.count = 25, .in_place = true, .to.block = blocks[1]}, 1100);
    allreduce_prepare(&call);
    GPU(hipGraphLaunch(executable, bound.stream));
    bound_drain(&bound);
    allreduce_verify(&call);
    allreduce_close(&call);
    GPU(hipGraphExecDestroy(executable));
    GPU(hipGraphDestroy(graph));
    bound_close(&bound);
    memory_free(DEVICE, blocks[0], 16 * MIB);
    memory_free(DEVICE, blocks[1], 16 * MIB);
}
