/*
 * Messages too long to model on the host. Each slab of a buffer holds one byte value.
 */
#include "test/mpi/support/memory.h"

#include <stdlib.h>
#include <string.h>

/* No multiple of any chunk size, so that a chunk in the wrong place shows. */
#define SLAB (MIB + 3 * sizeof(int))

static size_t slab_at(size_t offset, size_t bytes)
{
    return bytes - offset < SLAB ? bytes - offset : SLAB;
}

static int value_of(int rank, size_t offset)
{
    return (int) ((offset / SLAB + 1) * (2 * rank + 1) % 251);
}

static int xor_of_all(int ranks, size_t offset)
{
    int value = 0;
    for (int rank = 0; rank < ranks; rank++) {
        value ^= value_of(rank, offset);
    }
    return value;
}

/* Through the host: a memset is a kernel, and ranks that share a GPU would take turns for each. */
static void fill(memory_t memory, char *data, size_t bytes)
{
    char *slab = allocate(SLAB);
    for (size_t offset = 0; offset < bytes; offset += SLAB) {
        memset(slab, value_of(job.rank, offset), SLAB);
        memory_copy(memory, data + offset, slab, slab_at(offset, bytes));
    }
    free(slab);
}

static void compare(memory_t memory, const char *data, size_t bytes, int (*wanted)(int, size_t),
                    int argument)
{
    unsigned char *slab = allocate(SLAB);
    for (size_t offset = 0; offset < bytes; offset += SLAB) {
        size_t length = slab_at(offset, bytes);
        memory_copy(memory, slab, data + offset, length);
        check(slab[0] == wanted(argument, offset) && 0 == memcmp(slab, slab + 1, length - 1),
              "the slab at byte %zu of %zu is wrong", offset, bytes);
    }
    free(slab);
}

static void check_allreduce_of(memory_t kind, size_t bytes)
{
    memory_t memory = memory_available(kind);
    char *data = memory_allocate(memory, bytes);
    fill(memory, data, bytes);
    int status =
        MPI_Allreduce(MPI_IN_PLACE, data, (int) (bytes / sizeof(int)), MPI_INT, MPI_BXOR, job.comm);
    check(MPI_SUCCESS == status, "Allreduce of %zu bytes returned %d", bytes, status);
    note_kernel_call("allreduce", bytes);
    compare(memory, data, bytes, xor_of_all, job.ranks);
    memory_free(memory, data, bytes);
}

static void check_allgatherv_of(memory_t kind, size_t total)
{
    int count = (int) (total / sizeof(int) / job.ranks), counts[job.ranks], offsets[job.ranks];
    size_t share = count * sizeof(int);
    for (int rank = 0; rank < job.ranks; rank++) {
        counts[rank] = count;
        offsets[rank] = rank * count;
    }
    memory_t memory = memory_available(kind);
    char *data = memory_allocate(memory, total);
    fill(memory, data + job.rank * share, share);
    int status = MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, counts, offsets, MPI_INT,
                                job.comm);
    check(MPI_SUCCESS == status, "Allgatherv of %zu bytes returned %d", total, status);
    note_kernel_call("allgatherv", total);
    for (int rank = 0; rank < job.ranks; rank++) {
        compare(memory, data + rank * share, share, value_of, rank);
    }
    memory_free(memory, data, total);
}

CASE(large, tens_of_mebibytes_arrive_whole)
{
    check_allreduce_of(DEVICE, 40 * MIB + 12);
    check_allgatherv_of(DEVICE, 40 * MIB + 12);
}

CASE(large, pool_memory_longer_than_all_staging_arrives_whole)
{
    check_allreduce_of(POOL, 66 * MIB + 12);
    check_allgatherv_of(POOL, 66 * MIB + 12);
}

CASE(huge, three_gibibytes_a_rank_are_reduced)
{
    check_allreduce_of(DEVICE, 3072 * MIB);
}

CASE(huge, a_gathered_total_may_exceed_four_gibibytes)
{
    check_allgatherv_of(DEVICE, 4200 * MIB);
}
