/*
 * Buffers that do not lie in the memory of their first byte.
 */
#include "test/mpi/support/both.h"

enum {
    COUNT = 1000
};

static void check_refused(int status, bool is_at_fault, const char *what)
{
    int class;
    MPI_Error_class(status, &class);

    /* Another node learns only that this one has failed. */
    check(MPI_ERR_BUFFER == class || (job.nodes > 1 && !is_at_fault && MPI_ERR_OTHER == class),
          "%s returned %d", what, class);
}

static void sum_beyond(form_t form, bool is_at_fault, bool sends)
{
    char *small = memory_allocate(DEVICE, is_at_fault ? 512 : COUNT * sizeof(int));
    buffer_t other = buffer_open((place_t){0}, COUNT * sizeof(int));
    MPI_Request request = MPI_REQUEST_NULL;
    random_t noise = {job.seed};

    buffer_scramble(&other, &noise);
    buffer_upload(&other);
    const int status =
        START_IN_FORM(form, &request, Allreduce, Iallreduce, sends ? small : other.data,
                      sends ? other.data : small, COUNT, MPI_INT, MPI_SUM, job.comm);

    check_refused(MPI_SUCCESS == status ? MPI_Wait(&request, MPI_STATUS_IGNORE) : status,
                  is_at_fault, "a count beyond the allocation");
    buffer_check(&other, "other", "a refused call");
    free_persistent(&request);
    buffer_close(&other);
    memory_free(DEVICE, small, 0);
}

CASE(bad_buffers, a_count_beyond_one_ranks_allocation_fails_on_all_and_writes_nothing)
{
    for (form_t form = BLOCKING; form < FORMS; form++) {
        sum_beyond(form, 0 == job.rank, true);
        sum_beyond(form, job.ranks - 1 == job.rank, false);
    }
    check_both((allreduce_t){.count = COUNT}, 1);
}

CASE(bad_buffers, such_a_count_does_not_reach_the_component_below)
{
    char *small = memory_allocate(DEVICE, 512);

    sum_beyond(NONBLOCKING, true, true);
    check_refused(MPI_Bcast(small, COUNT, MPI_INT, 0, job.comm), true, "a Bcast");
    memory_free(DEVICE, small, 0);
}

CASE(bad_buffers, a_count_beyond_the_last_piece_of_virtual_memory_fails)
{
    char *data = memory_allocate(VIRTUAL, 4096);

    check_refused(MPI_Allreduce(MPI_IN_PLACE, data, 8 * MIB, MPI_INT, MPI_SUM, job.comm), true,
                  "a count beyond the mappings");
    memory_free(VIRTUAL, data, 4096);
}

/* Broadcasts one datatype over two places from rank 0, and returns the status. */
static int broadcast_both(buffer_t *first, buffer_t *second)
{
    const int lengths[] = {(int) first->bytes, (int) second->bytes};
    MPI_Aint addresses[2];
    MPI_Datatype type;

    MPI_Get_address(first->data, &addresses[0]);
    MPI_Get_address(second->data, &addresses[1]);
    MPI_Type_create_hindexed(2, lengths, addresses, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    const int status = MPI_Bcast(MPI_BOTTOM, 1, type, 0, job.comm);

    MPI_Type_free(&type);
    return status;
}

static void check_two_places(memory_t one, memory_t other, bool works)
{
    buffer_t buffers[] = {buffer_open((place_t){.memory = one}, 16),
                          buffer_open((place_t){.memory = other}, 4000)};

    for (int i = 0; i < 2; i++) {
        random_t noise = random_stream(job.seed + i, 0);

        buffer_scramble(&buffers[i], &noise);
        for (size_t at = 0; at < buffers[i].bytes; at++) {
            buffers[i].model[at] = (char) (at + job.rank);
        }
        buffer_upload(&buffers[i]);
    }
    const int status = broadcast_both(&buffers[0], &buffers[1]);

    if (works) {
        check(MPI_SUCCESS == status, "a type over %s and %s memory returned %d", memory_names[one],
              memory_names[other], status);
    } else {
        check_refused(status, true, "a type over host and device memory");
    }
    for (int i = 0; i < 2; i++) {
        for (size_t at = 0; works && at < buffers[i].bytes; at++) {
            buffers[i].model[at] = (char) at;
        }
        buffer_check(&buffers[i], "receive", "a Bcast from MPI_BOTTOM");
        buffer_close(&buffers[i]);
    }
}

CASE(bad_buffers, a_type_over_host_and_device_memory_is_refused_but_not_one_over_two_allocations)
{
    for (int hot = 0; hot < 2; hot++) {
        check_two_places(HOST, DEVICE, false);
        check_two_places(DEVICE, PINNED, false);
        check_two_places(HOST, MANAGED, true);
        check_two_places(DEVICE, DEVICE, true);
        check_allreduce((allreduce_t){.count = 25}, 1);
    }
}
