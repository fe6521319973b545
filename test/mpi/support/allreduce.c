#include "allreduce.h"

#include <stdio.h>
#include <stdlib.h>

static size_t bytes_of(const allreduce_t *call)
{
    return call->count * call->element->extent;
}

static void write_input(const allreduce_t *call, int rank, char *to)
{
    random_t random = random_stream(call->seed, rank);
    reference_input(call->element, call->operation, call->rounding, &random, to, call->count);
}

void allreduce_open(allreduce_t *call)
{
    call->comm = NULL == call->comm ? job.comm : call->comm;
    call->element = NULL == call->element ? element_of(MPI_FLOAT) : call->element;
    call->seed += job.seed + ((uint64_t) call->count << 32);
    call->receive = buffer_open(call->to, bytes_of(call));
    if (!call->in_place) {
        call->send = buffer_open(call->from, bytes_of(call));
    }
}

void allreduce_prepare(allreduce_t *call)
{
    int rank;
    MPI_Comm_rank(call->comm, &rank);
    random_t noise = random_stream(~++call->seed, rank);

    buffer_scramble(&call->receive, &noise);
    if (call->in_place) {
        write_input(call, rank, call->receive.model);
    } else {
        buffer_scramble(&call->send, &noise);
        write_input(call, rank, call->send.model);
        buffer_upload(&call->send);
    }
    buffer_upload(&call->receive);
}

/* Across nodes, the component leaves the reduction of padded pairs to another. */
static bool suits_kernels(const allreduce_t *call)
{
    int size;
    MPI_Type_size(call->element->type, &size);
    return 1 == job.nodes || (size_t) size == call->element->extent;
}

void allreduce_call(allreduce_t *call)
{
    int status = MPI_Allreduce(call->in_place ? MPI_IN_PLACE : call->send.data, call->receive.data,
                               call->count, call->element->type, operation_handle(call->operation),
                               call->comm);
    check(MPI_SUCCESS == status, "Allreduce of %d %s with %s returned %d", call->count,
          call->element->name, operation_name(call->operation), status);
    if (!call->any_route && job.comm == call->comm && is_on_gpu(call->receive.place.memory)
        && (call->in_place || is_on_gpu(call->send.place.memory)) && suits_kernels(call)) {
        note_kernel_call("allreduce", bytes_of(call));
    }
}

void allreduce_predict(allreduce_t *call)
{
    int ranks;
    MPI_Comm_size(call->comm, &ranks);
    char *input = allocate(bytes_of(call));

    write_input(call, 0, call->receive.model);
    for (int rank = 1; rank < ranks; rank++) {
        write_input(call, rank, input);
        reference_fold(call->element, call->operation, call->receive.model, input, call->count);
    }
    free(input);
}

void allreduce_verify(allreduce_t *call)
{
    int ranks;
    char text[128];
    MPI_Comm_size(call->comm, &ranks);
    snprintf(text, sizeof(text), "Allreduce%s of %d %s with %s on %d ranks",
             call->in_place ? " in place" : "", call->count, call->element->name,
             operation_name(call->operation), ranks);

    allreduce_predict(call);
    buffer_check(&call->receive, "receive", text);
    if (!call->in_place) {
        buffer_check(&call->send, "send", text);
    }
}

void allreduce_close(allreduce_t *call)
{
    buffer_close(&call->receive);
    if (!call->in_place) {
        buffer_close(&call->send);
    }
}

void allreduce_repeat(allreduce_t *call, int times)
{
    for (int i = 0; i < times; i++) {
        allreduce_prepare(call);
        allreduce_call(call);
        allreduce_verify(call);
    }
}

void check_allreduce(allreduce_t call, int times)
{
    allreduce_open(&call);
    allreduce_repeat(&call, times);
    allreduce_close(&call);
}
