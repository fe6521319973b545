/*
 * What the component takes from the runtime, as only the emulator can tell.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"

#include <inttypes.h>

/* Must be the first case of its job. */
CASE(host_only, a_host_only_program_starts_no_runtime)
{
    for (int round = 0; round < 50 * job.rounds; round++) {
        double own = job.rank + round, sum = 0;
        MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, job.comm);
        check(sum == job.ranks * (round + (job.ranks - 1) / 2.0), "sum %d is %g", round, sum);
    }
    check_both((allreduce_t){.count = MIB / 4, .from.memory = HOST, .to.memory = HOST}, 1);
    check(!emu_initialised(), "the runtime was initialised");
    check(0 == emu_used_gpus() && 0 == emu_pinned_bytes(), "a GPU or pinned memory was used");
}

/* These two judge all that the job has done before them. */
CASE(footprint, no_gpu_but_the_ranks_own_is_touched)
{
    check_both((allreduce_t){.count = long_count()}, 2);
    check(emu_used_gpus() == UINT64_C(1) << emu_physical_gpu(own_gpu()),
          "a rank on GPU %d used the set 0x%" PRIx64, emu_physical_gpu(own_gpu()), emu_used_gpus());
}

CASE(footprint, a_process_holds_at_most_64_mib_of_device_memory_and_of_pinned_memory)
{
    check_both((allreduce_t){.count = 25}, 1);
    check(emu_device_bytes() <= 64 * MIB, "it holds %zu bytes on the device", emu_device_bytes());
    check(emu_pinned_bytes() <= 64 * MIB, "it holds %zu pinned bytes", emu_pinned_bytes());
}

static uint64_t calls_of(const char *const *names)
{
    uint64_t calls = 0;
    while (NULL != *names) {
        calls += emu_calls(*names++);
    }
    return calls;
}

CASE(resources, the_warm_path_allocates_and_maps_nothing)
{
    static const char *const costly[] = {"hipMalloc",
                                         "hipMallocAsync",
                                         "hipExtMallocWithFlags",
                                         "hipHostMalloc",
                                         "hipHostRegister",
                                         "hipIpcOpenMemHandle",
                                         "hipStreamCreateWithFlags",
                                         "hipStreamCreateWithPriority",
                                         "hipEventCreateWithFlags",
                                         NULL};
    const int counts[] = {25, long_count()};
    for (int i = 0; i < LENGTH(counts); i++) {
        allreduce_t call = {.count = counts[i]};
        allreduce_open(&call);
        allreduce_repeat(&call, 8);
        uint64_t before = calls_of(costly);
        allreduce_repeat(&call, 8);
        check(calls_of(costly) == before, "warm calls of %d floats allocated or mapped", counts[i]);
        allreduce_close(&call);
    }
}

CASE(resources, a_vector_type_costs_no_copy_for_each_block)
{
    static const char *const copies[] = {"hipMemcpy",        "hipMemcpyAsync",  "hipMemcpy2D",
                                         "hipMemcpy2DAsync", "hipLaunchKernel", NULL};
    allgatherv_t call = evenly((allgatherv_t){.any_route = true}, job.ranks);
    call.received = spaced_ints(20000, 2);
    uint64_t before = calls_of(copies);
    check_allgatherv(call, 1);
    check(calls_of(copies) - before < 500, "it took %" PRIu64 " copies and launches",
          calls_of(copies) - before);
    MPI_Type_free(&call.received.type);
}

CASE(resources, communicators_that_come_and_go_leave_memory_flat)
{
    size_t held = 0;
    for (int round = 0; round < 12; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(job.comm, &comm);
        check_both((allreduce_t){.comm = comm, .count = 25}, 1);
        MPI_Comm_free(&comm);
        held = round < 3 ? emu_device_bytes() + emu_pinned_bytes() : held;
    }
    check(emu_device_bytes() + emu_pinned_bytes() <= held, "memory grew from %zu to %zu bytes",
          held, emu_device_bytes() + emu_pinned_bytes());
}

/* All but the first of these are booked with the component below, and then not needed there. */
CASE(request_memory, requests_on_new_communicators_leave_the_heap_flat)
{
    allreduce_t calls[4];
    size_t held = 0;
    if (skip_unless(0 != heap_bytes(), "this allocator does not count its heap")) {
        return;
    }
    for (int round = 0; round < 12; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(job.comm, &comm);
        for (int i = 0; i < LENGTH(calls); i++) {
            calls[i] = (allreduce_t){
                .comm = comm, .form = i % 2 ? PERSISTENT : NONBLOCKING, .count = MIB / 8};
            allreduce_open(&calls[i]);
            allreduce_prepare(&calls[i]);
            allreduce_start(&calls[i]);
        }
        for (int i = 0; i < LENGTH(calls); i++) {
            MPI_Wait(&calls[i].request, MPI_STATUS_IGNORE);
            allreduce_verify(&calls[i]);
            allreduce_close(&calls[i]);
        }
        MPI_Comm_free(&comm);
        held = round < 3 ? heap_bytes() : held;
    }
    check(heap_bytes() < held + 2 * MIB, "it grew from %zu to %zu bytes", held, heap_bytes());
}
