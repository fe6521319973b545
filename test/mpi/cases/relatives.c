/*
 * What is special about the collectives next to Allreduce and Allgatherv. With --all, the other
 * groups run them too.
 */
#include "test/mpi/support/both.h"

#include <stdlib.h>
#include <sys/mman.h>

static void check_reduce_local(const element_t *element, operation_t operation, int count,
                               place_t from, place_t to)
{
    random_t random = random_stream(job.seed, job.rank);
    buffer_t in = buffer_open(from, count * element->extent), inout = buffer_open(to, in.bytes);

    buffer_scramble(&in, &random);
    buffer_scramble(&inout, &random);
    reference_input(element, operation, false, &random, in.model, count);
    reference_input(element, operation, false, &random, inout.model, count);
    buffer_upload(&in);
    buffer_upload(&inout);
    MPI_Reduce_local(in.data, inout.data, count, element->type, operation_handle(operation));
    reference_fold(element, operation, inout.model, in.model, count);
    buffer_check(&inout, "inout", element->name);
    buffer_check(&in, "in", element->name);
    buffer_close(&in);
    buffer_close(&inout);
}

CASE(every_form, each_collective_is_right_in_each_form_short_and_long)
{
    const bool all = job.all;
    job.all = true;
    for (form_t form = BLOCKING; form < FORMS; form++) {
        for (int i = 0; i < 4; i++) {
            check_both(
                (allreduce_t){
                    .form = form, .count = i % 2 ? long_count() : 25, .in_place = i / 2, .seed = i},
                2);
        }
    }
    job.all = all;
    check_reduce_local(element_of(MPI_FLOAT), SUM, long_count(), (place_t){0}, (place_t){0});
}

CASE(relatives, reduce_local_takes_every_type_and_operation)
{
    for (const element_t *element = elements; element < elements + element_count; element++) {
        for (operation_t operation = SUM; operation < OPERATIONS; operation++) {
            if (allows(element, operation) && own_gpu() >= 0) {
                check_reduce_local(element, operation, 77, (place_t){.skew = 8}, (place_t){0});
            }
        }
    }
}

CASE(relatives, reduce_local_takes_any_memory_on_either_side)
{
    for (memory_t from = DEVICE; from < MEMORY_KINDS; from++) {
        for (memory_t to = DEVICE; to < MEMORY_KINDS; to++) {
            check_reduce_local(element_of(MPI_INT), MAX, 1001, (place_t){.memory = from},
                               (place_t){.memory = to});
        }
    }
}

CASE(relatives, the_root_may_broadcast_from_memory_that_cannot_be_written)
{
    const size_t bytes = job.max_bytes;
    char *constant = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    buffer_t received = buffer_open((place_t){0}, bytes);

    random_fill(&(random_t){job.seed}, constant, bytes);
    mprotect(constant, bytes, PROT_READ);
    check_both((allreduce_t){.count = 25}, 1);
    for (size_t length = 100; length <= bytes; length += bytes - 100) {
        buffer_scramble(&received, &(random_t){length});
        buffer_upload(&received);
        MPI_Bcast(0 == job.rank ? constant : received.data, (int) length, MPI_BYTE, 0, job.comm);
        memcpy(received.model, constant, 0 == job.rank ? 0 : length);
        buffer_check(&received, "receive", "Bcast");
    }
    buffer_close(&received);
    munmap(constant, bytes);
}

/* The others begin only once the root has left its broadcasts. */
CASE(relatives, in_a_host_only_program_the_root_of_a_short_broadcast_does_not_wait)
{
    int value = 0 == job.rank ? 42 : 0;
    if (skip_unless(1 == job.nodes || OMPI_MAJOR_VERSION < 5, "coll/han makes the root wait")) {
        return;
    }
    if (0 != job.rank) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, job.comm, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 3; i++) {
        MPI_Bcast(&value, 1, MPI_INT, 0, job.comm);
    }
    for (int rank = 1; 0 == job.rank && rank < job.ranks; rank++) {
        MPI_Send(NULL, 0, MPI_BYTE, rank, 0, job.comm);
    }
    check(42 == value, "it received %d", value);
}

/* The even ranks have the root. Every element of a rank's input is its rank plus 100. */
CASE(relatives, an_intercommunicator_broadcasts_and_reduces_between_its_sides)
{
    if (skip_unless(job.ranks > 1, "it needs two ranks")) {
        return;
    }
    const int side = job.rank % 2, root = 1 == side ? 0 : 0 == job.rank ? MPI_ROOT : MPI_PROC_NULL;
    int ours, others, sum = 0;
    MPI_Comm half, bridge;
    MPI_Comm_split(job.comm, side, job.rank, &half);
    MPI_Intercomm_create(half, 0, job.comm, !side, 0, &bridge);
    MPI_Comm_size(bridge, &ours);
    MPI_Comm_remote_size(bridge, &others);

    const int count = 2 * ours * others;
    buffer_t send = buffer_open((place_t){0}, count * sizeof(int)),
             receive = buffer_open((place_t){0}, send.bytes);
    int *sent = (int *) send.model, *received = (int *) receive.model;
    for (int i = 0; i < count; i++) {
        sent[i] = 100 + job.rank;
        sum += i < others ? 100 + 2 * i + !side : 0;
    }
    buffer_upload(&send);
    buffer_upload(&receive);

    for (form_t form = BLOCKING; form <= NONBLOCKING; form++) {
        for (int step = 0; step < 3; step++) {
            MPI_Request request = MPI_REQUEST_NULL;
            const int got[] = {side * count, MPI_ROOT == root ? count : 0, count / ours};
            const int status =
                0 == step   ? START_IN_FORM(form, &request, Bcast, Ibcast,
                                          0 == side ? send.data : receive.data, count, MPI_INT,
                                            root, bridge)
                : 1 == step ? START_IN_FORM(form, &request, Reduce, Ireduce, send.data,
                                            receive.data, count, MPI_INT, MPI_SUM, root, bridge)
                            : START_IN_FORM(form, &request, Reduce_scatter_block,
                                            Ireduce_scatter_block, send.data, receive.data,
                                            count / ours, MPI_INT, MPI_SUM, bridge);
            check(MPI_SUCCESS == status && MPI_SUCCESS == MPI_Wait(&request, MPI_STATUS_IGNORE),
                  "step %d failed", step);
            for (int i = 0; i < got[step]; i++) {
                received[i] = 0 == step ? 100 : sum;
            }
            buffer_check(&receive, "receive", "a call between the sides");
            buffer_check(&send, "send", "a call between the sides");
        }
    }
    buffer_close(&send);
    buffer_close(&receive);
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&half);
}
