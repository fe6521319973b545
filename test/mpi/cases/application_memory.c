/*
 * The memory that applications pass: arenas, many allocations, and virtual memory. The jobs'
 * parameters make every call on recurring buffers work in mapped ones, where that can be done.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* After two calls in which its memory may be mapped, returns whether the next ones use that. */
static bool runs_mapped(allreduce_t call)
{
    allreduce_open(&call);
    allreduce_repeat(&call, 2);
    const uint64_t before = counter("calls_mapped");
    allreduce_repeat(&call, 2);
    const uint64_t mapped = counter("calls_mapped") - before;
    allreduce_close(&call);
    check(1 != mapped, "one of two like calls was mapped");
    return 0 != mapped;
}

static allreduce_t in_block(char *block)
{
    return (allreduce_t){.count = 20000, .in_place = true, .any_route = true, .to.block = block};
}

CASE(application_memory, slices_of_an_arena_of_5_gib_are_mapped)
{
    char *arena = memory_allocate(DEVICE, 5 * GIB);

    check(runs_mapped(in_block(arena + 4 * GIB + job.rank * MIB)), "the arena was staged");
    check_both(
        (allreduce_t){.count = 20000, .from.block = arena + MIB, .to.block = arena + 3 * GIB}, 1);
    memory_free(DEVICE, arena, 5 * GIB);
}

CASE(many_allocations, a_thousand_allocations_in_turn_are_all_mapped)
{
    static allreduce_t calls[500];
    uint64_t before = 0;

    for (int i = 0; i < LENGTH(calls); i++) {
        calls[i] = (allreduce_t){.count = 25, .any_route = true, .seed = i};
        allreduce_open(&calls[i]);
        allreduce_prepare(&calls[i]);
    }
    for (int round = 0; round < 3; round++) {
        before = counter("calls_mapped");
        for (int i = 0; i < LENGTH(calls); i++) {
            allreduce_call(&calls[i]);
        }
    }
    check(counter("calls_mapped") - before == LENGTH(calls), "%" PRIu64 " calls were mapped",
          counter("calls_mapped") - before);
    for (int i = 0; i < LENGTH(calls); i++) {
        allreduce_verify(&calls[i]);
        allreduce_close(&calls[i]);
    }
}

/* One rank alone does so, since ranks may share the GPU. */
CASE(most_of_the_gpu, a_program_can_free_most_of_the_gpu_and_allocate_it_again_at_once)
{
    const bool takes = job.ranks - 1 == job.rank;
    size_t available, total;

    check_allreduce((allreduce_t){.count = 25}, 1);
    GPU(hipMemGetInfo(&available, &total));
    const size_t bytes = takes ? available / 10 * 6 : MIB;

    for (int round = 0; round < 2; round++) {
        char *arena = memory_allocate(DEVICE, bytes);

        check(!runs_mapped(in_block(arena)), "peers hold most of the GPU");
        memory_free(DEVICE, arena, bytes);
    }
}

CASE(application_memory, memory_that_another_process_owns_is_reduced_rightly)
{
    hipIpcMemHandle_t own, theirs;
    char *block = memory_allocate(DEVICE, 2 * MIB), *borrowed;

    GPU(hipIpcGetMemHandle(&own, block));
    MPI_Sendrecv(&own, sizeof(own), MPI_BYTE, (job.rank + 1) % job.ranks, 0, &theirs,
                 sizeof(theirs), MPI_BYTE, MPI_ANY_SOURCE, 0, job.comm, MPI_STATUS_IGNORE);
    GPU(hipIpcOpenMemHandle((void **) &borrowed, theirs, hipIpcMemLazyEnablePeerAccess));
    check(!runs_mapped(in_block(borrowed)),
          "memory was exported by a process that does not own it");
    GPU(hipIpcCloseMemHandle(borrowed));
    sum_over_ranks(0);
    memory_free(DEVICE, block, 2 * MIB);
}

CASE(virtual_memory, a_buffer_over_several_pieces_is_mapped_again_after_one_is_replaced)
{
    char *base = pieces_allocate(3, VIRTUAL_GRANULE, true);
    allreduce_t call = in_block(base + VIRTUAL_GRANULE - 4096);

    call.count = (VIRTUAL_GRANULE + 8192) / sizeof(float);
    for (int piece = 0; piece < 3; piece++) {
        check(runs_mapped(call), "the pieces were staged");
        if (piece % job.ranks == job.rank) {
            GPU(virtual_unmap(base + piece * VIRTUAL_GRANULE, VIRTUAL_GRANULE));
            GPU(virtual_map(base + piece * VIRTUAL_GRANULE, VIRTUAL_GRANULE,
                            virtual_location(own_gpu()), own_gpu(), true));
        }
    }
    check(runs_mapped(call), "the pieces were staged");
    pieces_free(base, 3, VIRTUAL_GRANULE);
}

CASE(virtual_memory, some_ranks_may_pass_virtual_memory_and_others_plain)
{
    check(runs_mapped((allreduce_t){.count = 20000,
                                    .any_route = true,
                                    .from.memory = job.rank % 2 ? VIRTUAL : DEVICE,
                                    .to.memory = job.rank / 2 % 2 ? DEVICE : VIRTUAL}),
          "they were staged");
}

static int lowest_free_descriptor(void)
{
    const int file = dup(STDERR_FILENO);

    close(file);
    return file;
}

/* Each rank's share lies in the first piece or in the last. */
CASE(virtual_memory, more_pieces_than_there_are_descriptors_to_spare_are_mapped)
{
    enum {
        PIECES = 60,
        SPARE = 24,
        COUNT = 10000
    };
    char *base = pieces_allocate(PIECES, VIRTUAL_GRANULE, true);
    int counts[MAX_RANKS], displacements[MAX_RANKS], found = -1;
    struct rlimit limit, lowered;
    uint64_t before = 0;

    for (int rank = 0; rank < job.ranks; rank++) {
        counts[rank] = COUNT;
        displacements[rank] =
            (int) (rank % 2 * (PIECES - 1) * VIRTUAL_GRANULE / sizeof(int)) + rank * COUNT;
    }
    memory_copy(VIRTUAL, (int *) base + displacements[job.rank], &job.rank, sizeof(int));
    check_allreduce((allreduce_t){.count = 25}, 1);
    getrlimit(RLIMIT_NOFILE, &limit);
    lowered = (struct rlimit){lowest_free_descriptor() + SPARE, limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lowered);
    for (int round = 0; round < 3; round++) {
        before = counter("calls_mapped");
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, base, counts, displacements, MPI_INT, job.comm);
    }
    setrlimit(RLIMIT_NOFILE, &limit);
    check(counter("calls_mapped") > before, "the pieces were staged");
    for (int rank = 0; rank < job.ranks; rank++) {
        memory_copy(VIRTUAL, &found, (int *) base + displacements[rank], sizeof(int));
        check(found == rank, "the share of rank %d begins with %d", rank, found);
    }
    pieces_free(base, PIECES, VIRTUAL_GRANULE);
}

/* Only CUDA asks a program to say beforehand that it may export a piece. */
CASE(virtual_memory, pieces_that_cannot_be_exported_are_staged)
{
    char *base = pieces_allocate(1, VIRTUAL_GRANULE, false);

    check(runs_mapped(in_block(base)) == !MCA_COLL_GPU_CUDA, "they took the wrong route");
    check(runs_mapped(in_block(NULL)), "plain memory was staged after them");
    pieces_free(base, 1, VIRTUAL_GRANULE);
}

/* For ranks that take turns on one GPU, with a host_max of 64 KiB. */
CASE(taking_turns, short_messages_that_are_not_mapped_go_through_the_host)
{
    allreduce_t call = {
        .count = 25, .any_route = true, .rounding = true, .from.memory = POOL, .to.memory = POOL};

    check_allreduce((allreduce_t){.count = 25}, 1);
    const uint64_t before = counter("calls_host");
    check_allreduce(call, 1);
    for (int bytes = 1; bytes <= 10; bytes++) {
        check_allreduce((allreduce_t){.element = element_of(MPI_UINT8_T),
                                      .count = bytes,
                                      .any_route = true,
                                      .from = call.from,
                                      .to = call.to},
                        1);
    }
    call.count = 20000;
    check_allreduce(call, 2);
    check(11 == counter("calls_host") - before, "%" PRIu64 " calls went through the host",
          counter("calls_host") - before);
}

/* For a job with two GPUs a rank, in which each rank's second is the first of another. */
CASE(several_gpus, a_communicator_on_each_of_two_gpus_stays_on_kernels)
{
    allreduce_t calls[2];
    char *blocks[2];
    int gpus = 0;

    own_gpu();
    GPU(hipGetDeviceCount(&gpus));
    for (int i = 0; i < LENGTH(calls); i++) {
        GPU(hipSetDevice((own_gpu() + i) % gpus));
        blocks[i] = memory_allocate(DEVICE, 2 * MIB);
        calls[i] = (allreduce_t){.count = long_count() / 4,
                                 .in_place = true,
                                 .any_route = true,
                                 .to.block = blocks[i],
                                 .seed = i};
        MPI_Comm_dup(job.comm, &calls[i].comm);
        allreduce_open(&calls[i]);
    }
    const uint64_t before = kernel_calls();
    for (int round = 0; round < 12; round++) {
        calls[round % 2].form = round < 8 ? BLOCKING : NONBLOCKING;
        allreduce_repeat(&calls[round % 2], 1);
    }
    check(12 == kernel_calls() - before, "kernels served %" PRIu64 " of 12 calls",
          kernel_calls() - before);
    for (int i = 0; i < LENGTH(calls); i++) {
        allreduce_close(&calls[i]);
        MPI_Comm_free(&calls[i].comm);
        memory_free(DEVICE, blocks[i], 2 * MIB);
    }
    GPU(hipSetDevice(own_gpu()));
}
