/*
 * Every kind of memory, and calls that mix them.
 */
#include "test/mpi/support/both.h"

static void check_places(memory_t from, memory_t to, bool mixed)
{
    allreduce_t call = {.element = element_of(MPI_INT),
                        .count = 25,
                        .any_route = mixed,
                        .from.memory = from,
                        .to.memory = to};
    check_both(call, 1);
    call.count = long_count();
    check_both(call, 2);
}

CASE(memory, odd_ranks_may_pass_host_buffers)
{
    memory_t memory = job.rank % 2 ? HOST : DEVICE;
    check_places(memory, memory, true);
}

CASE(memory, only_the_last_rank_may_pass_device_buffers)
{
    memory_t memory = job.ranks - 1 == job.rank ? DEVICE : HOST;
    check_places(memory, memory, true);
}

CASE(memory, send_and_receive_buffers_may_be_on_different_sides)
{
    check_places(DEVICE, HOST, true);
    check_places(HOST, DEVICE, true);
}

CASE(memory, host_buffers_may_follow_device_buffers)
{
    check_both((allreduce_t){.count = 25}, 1);
    check_places(HOST, HOST, true);
}

CASE(memory, pool_memory_runs_on_kernels)
{
    check_places(POOL, POOL, false);
}

CASE(memory, virtual_memory_runs_on_kernels)
{
    check_places(VIRTUAL, VIRTUAL, false);
}

CASE(memory, ranks_may_differ_in_their_kind_of_device_memory)
{
    check_places((memory_t) (job.rank % 3), (memory_t) (job.rank / 2 % 3), false);
}

CASE(memory, managed_memory_is_right)
{
    check_places(MANAGED, MANAGED, true);
}

CASE(memory, pinned_memory_is_right)
{
    check_places(PINNED, PINNED, true);
}

CASE(memory, slices_of_one_block_are_told_apart)
{
    memory_t memory = memory_available(DEVICE);
    size_t slice = job.max_bytes + 64 * KIB;
    char *block = memory_allocate(memory, 4 * slice);
    for (int i = 0; i < 3; i++) {
        check_both((allreduce_t){.count = long_count(),
                                 .from.block = block + (i + job.rank) % 4 * slice,
                                 .to.block = block + (i + job.rank + 2) % 4 * slice,
                                 .seed = 10 * i},
                   1);
    }
    memory_free(memory, block, 4 * slice);
}
