/*
 * When peers map a process's memory and let it go, as only the emulator can tell.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"

#include <inttypes.h>
#include <unistd.h>

/* Reduces inside an allocation far larger than all staging memory, so that its mapping shows. */
#define BLOCK (256 * MIB)

static char *reduce_in_a_block(size_t *mapped_before)
{
    check_allreduce((allreduce_t){.count = long_count(), .in_place = true}, 1);
    *mapped_before = emu_mapped_bytes();
    char *block = memory_allocate(DEVICE, BLOCK);
    check_allreduce((allreduce_t){.count = long_count(), .in_place = true, .to.block = block + MIB},
                    4);
    return block;
}

/* For a job whose parameters make it map buffers. */
CASE(mappings, peers_let_a_freed_allocation_go_at_the_next_device_collective)
{
    size_t before;
    char *block = reduce_in_a_block(&before);
    check(0 != sum_over_ranks(emu_mapped_bytes() >= BLOCK), "no rank mapped the allocation");
    memory_free(DEVICE, block, BLOCK);
    check_allreduce((allreduce_t){.count = 25}, 1);
    check(emu_mapped_bytes() < before + BLOCK / 2, "%zu bytes stay mapped", emu_mapped_bytes());
}

/* Returns the seconds from before the free until this rank had let go, or -1 if it mapped nothing.
 */
static double time_to_let_go(useconds_t before_free)
{
    size_t before;
    char *block = reduce_in_a_block(&before);
    const bool mapped = emu_mapped_bytes() >= BLOCK;

    usleep(before_free);
    const double start = MPI_Wtime();
    check(0 != sum_over_ranks(mapped), "no rank mapped the allocation");
    memory_free(DEVICE, block, BLOCK);
    for (int i = 0; i < 500 && emu_mapped_bytes() >= before + BLOCK / 2; i++) {
        usleep(10000);
    }
    check(emu_mapped_bytes() < before + BLOCK / 2, "%zu bytes stay mapped", emu_mapped_bytes());
    const double taken = MPI_Wtime() - start;

    MPI_Barrier(job.comm);
    return mapped ? taken : -1;
}

CASE(sweeps, peers_let_a_freed_allocation_go_though_no_collective_follows)
{
    time_to_let_go(0);
}

/* The first round ends just after a sweep, so the second round's free comes shortly before one. */
CASE(sweeps, the_helper_thread_leaves_time_for_a_device_reset_after_a_free)
{
    time_to_let_go(0);
    const double taken = time_to_let_go(150000);

    check(taken < 0 || taken >= 0.25, "a mapping was closed after %.3f s", taken);
}

/* For a job whose cache is smaller than the block. */
CASE(small_cache, no_mapping_beyond_the_cache_size_outlives_its_call)
{
    size_t before;
    char *block = reduce_in_a_block(&before);
    check(emu_mapped_bytes() < before + BLOCK / 2, "%zu bytes stay mapped", emu_mapped_bytes());
    memory_free(DEVICE, block, BLOCK);
}

/* For a job whose parameters make it map buffers. Set-up has succeeded by the time of the fault. */
CASE(late_fault, a_buffer_that_one_rank_cannot_open_is_still_reduced)
{
    check_both((allreduce_t){.count = long_count()}, 2);
    uint64_t before = emu_calls("hipIpcOpenMemHandle");
    emu_fail(1 == job.rank ? "hipIpcOpenMemHandle" : NULL);
    check_both((allreduce_t){.count = long_count(), .any_route = true}, 3);
    emu_fail(NULL);
    check(1 != job.rank || emu_calls("hipIpcOpenMemHandle") > before, "the fault was never met");
}

/* For a job whose cache is smaller than the block, but not 0. */
CASE(no_thrashing, an_allocation_beyond_the_cache_size_is_not_opened_in_every_call)
{
    size_t unused;
    char *block = reduce_in_a_block(&unused);
    const uint64_t before = emu_calls("hipIpcOpenMemHandle");

    check_allreduce((allreduce_t){.count = 25, .in_place = true, .to.block = block}, 4);
    check(emu_calls("hipIpcOpenMemHandle") == before, "it was opened again");
    memory_free(DEVICE, block, BLOCK);
}

CASE(fresh_buffers, buffers_that_never_recur_are_not_opened_in_every_call)
{
    uint64_t before = 0;

    for (int round = 0; round < 24; round++) {
        before = 12 == round ? emu_calls("hipIpcOpenMemHandle") : before;
        check_allreduce((allreduce_t){.count = 25}, 1);
    }
    check(emu_calls("hipIpcOpenMemHandle") == before, "%" PRIu64 " were opened",
          emu_calls("hipIpcOpenMemHandle") - before);

    before = counter("calls_mapped");
    check_allreduce((allreduce_t){.count = 25}, 3);
    check(2 == counter("calls_mapped") - before, "a buffer that does recur was staged");
}

CASE(filling_up, peers_let_an_arena_go_once_the_gpu_has_no_room_for_a_second_one)
{
    char *arena = memory_allocate(DEVICE, 12 * GIB);

    check_allreduce((allreduce_t){.count = 25, .in_place = true, .to.block = arena}, 3);
    check(0 != sum_over_ranks(emu_mapped_bytes() >= 12 * GIB), "no rank mapped the arena");
    char *rest = memory_allocate(DEVICE, 45 * GIB);

    check_allreduce((allreduce_t){.count = 25, .in_place = true, .to.block = rest}, 1);
    check(emu_mapped_bytes() < GIB, "%zu bytes stay mapped", emu_mapped_bytes());
    memory_free(DEVICE, rest, 45 * GIB);
    memory_free(DEVICE, arena, 12 * GIB);
}

/* For a job whose ipc_cache_size is 48 GiB. */
CASE(large_cache, a_users_cache_size_holds_although_the_gpu_has_no_room)
{
    char *arena = memory_allocate(DEVICE, 40 * GIB);

    check_allreduce((allreduce_t){.count = 25, .in_place = true, .to.block = arena}, 3);
    check(0 != sum_over_ranks(emu_mapped_bytes() >= 40 * GIB), "no rank mapped the arena");
    memory_free(DEVICE, arena, 40 * GIB);
}

CASE(virtual_mappings, peers_let_freed_pieces_go_at_the_next_device_collective)
{
    char *base = pieces_allocate(2, BLOCK, true);

    check_allreduce((allreduce_t){.count = 25, .in_place = true, .to.block = base + BLOCK - 320},
                    3);
    check(0 != sum_over_ranks(emu_mapped_bytes() >= 2 * BLOCK), "no rank mapped the pieces");
    pieces_free(base, 2, BLOCK);
    check_allreduce((allreduce_t){.count = 25}, 1);
    check(emu_mapped_bytes() < BLOCK, "%zu bytes stay mapped", emu_mapped_bytes());
}

CASE(virtual_mappings, pieces_that_fail_to_map_are_staged_and_leave_nothing_behind)
{
    static const char *const faults[] = {"hsa_amd_vmem_retain_alloc_handle:2",
                                         "hsa_amd_vmem_export_shareable_handle:2",
                                         "hsa_amd_vmem_address_reserve",
                                         "hsa_amd_vmem_import_shareable_handle:2",
                                         "hsa_amd_vmem_map:2",
                                         "hsa_amd_vmem_set_access:2"};

    for (int i = 0; i < LENGTH(faults); i++) {
        const int failing = i < 2 ? 1 : 0; /* an owner, or a rank that maps */
        char *base = pieces_allocate(2, BLOCK, true);
        const uint64_t before = counter("calls_mapped");

        emu_fail(failing == job.rank ? faults[i] : NULL);
        check_allreduce(
            (allreduce_t){.count = 25, .in_place = true, .to.block = base + BLOCK - 320}, 4);
        emu_fail(NULL);
        check(counter("calls_mapped") == before, "the call was mapped in spite of %s", faults[i]);
        pieces_free(base, 2, BLOCK);
        check_allreduce((allreduce_t){.count = 25}, 1);
        check(emu_mapped_bytes() < BLOCK, "%zu bytes stay mapped after %s", emu_mapped_bytes(),
              faults[i]);
    }
}

CASE(several_gpus, kernels_serve_on_both_gpus_after_one_is_reset)
{
    MPI_Comm comms[2];
    int gpus = 0;

    own_gpu();
    GPU(hipGetDeviceCount(&gpus));
    MPI_Comm_dup(job.comm, &comms[0]);
    MPI_Comm_dup(job.comm, &comms[1]);
    const uint64_t before = kernel_calls();
    for (int round = 0; round < 8; round++) {
        GPU(hipSetDevice((own_gpu() + round % 2) % gpus));
        check_allreduce(
            (allreduce_t){.comm = comms[round % 2], .count = long_count(), .any_route = true}, 3);
        if (0 == job.rank && (2 == round || 5 == round)) {
            GPU(hipDeviceReset());
        }
    }
    check(24 == kernel_calls() - before, "kernels served %" PRIu64 " of 24 calls",
          kernel_calls() - before);
    check(emu_device_bytes() <= 2 * 64 * MIB, "it holds %zu bytes on two GPUs", emu_device_bytes());
    GPU(hipSetDevice(own_gpu()));
    MPI_Comm_free(&comms[0]);
    MPI_Comm_free(&comms[1]);
}
