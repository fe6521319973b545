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

static const char *const names[] = {"Allreduce", "Reduce", "Reduce_scatter", "Reduce_scatter_block",
                                    "Scan",      "Exscan"};

static void divide(allreduce_t *call)
{
    random_t random = {call->seed};
    int rank, ranks;
    MPI_Comm_rank(call->comm, &rank);
    MPI_Comm_size(call->comm, &ranks);

    call->root = (int) random_below(&random, ranks);
    call->count += IN_BLOCKS == call->kind ? (ranks - call->count % ranks) % ranks : 0;
    call->first = 0;
    for (int i = 0, left = call->count; i < ranks; left -= call->counts[i++]) {
        const int any = i == ranks - 1 ? left : (int) random_size(&random, left);
        call->counts[i] = IN_PARTS == call->kind    ? any
                          : IN_BLOCKS == call->kind ? call->count / ranks
                          : i == call->root         ? call->count
                                                    : 0;
        call->first += i < rank ? call->counts[i] : 0;
    }
    call->first = call->kind <= TO_ROOT || call->kind >= SCAN ? 0 : call->first;
    call->own = TO_ALL == call->kind || call->kind >= SCAN ? call->count : call->counts[rank];
    call->in_place &= TO_ROOT != call->kind || rank == call->root;
}

void allreduce_open(allreduce_t *call)
{
    call->comm = NULL == call->comm ? job.comm : call->comm;
    call->element = NULL == call->element ? element_of(MPI_FLOAT) : call->element;
    call->seed += job.seed + ((uint64_t) call->count << 32);
    call->form = BLOCKING == call->form ? job.form : call->form;
    call->request = MPI_REQUEST_NULL;
    divide(call);
    call->receive =
        buffer_open(call->to, call->in_place ? bytes_of(call) : call->own * call->element->extent);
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

int allreduce_start(allreduce_t *call)
{
    const void *from = call->in_place ? MPI_IN_PLACE : call->send.data;
    void *to = call->receive.data;
    MPI_Datatype type = call->element->type;
    MPI_Op op = operation_handle(call->operation);
    MPI_Request *request = &call->request;

    switch (call->kind) {
    case TO_ROOT:
        return START_IN_FORM(call->form, request, Reduce, Ireduce, from,
                             0 == call->own && 0 != call->count ? NULL : to, call->count, type, op,
                             call->root, call->comm);
    case IN_PARTS:
        return START_IN_FORM(call->form, request, Reduce_scatter, Ireduce_scatter, from, to,
                             call->counts, type, op, call->comm);
    case IN_BLOCKS:
        return START_IN_FORM(call->form, request, Reduce_scatter_block, Ireduce_scatter_block, from,
                             to, call->own, type, op, call->comm);
    case SCAN:
        return START_IN_FORM(call->form, request, Scan, Iscan, from, to, call->count, type, op,
                             call->comm);
    case EXSCAN:
        return START_IN_FORM(call->form, request, Exscan, Iexscan, from, to, call->count, type, op,
                             call->comm);
    default:
        return START_IN_FORM(call->form, request, Allreduce, Iallreduce, from, to, call->count,
                             type, op, call->comm);
    }
}

int allreduce_try(allreduce_t *call)
{
    const int status = allreduce_start(call);
    return MPI_SUCCESS == status ? MPI_Wait(&call->request, MPI_STATUS_IGNORE) : status;
}

void allreduce_call(allreduce_t *call)
{
    const int status = allreduce_try(call);
    check(MPI_SUCCESS == status, "%s of %d %s with %s returned %d", names[call->kind], call->count,
          call->element->name, operation_name(call->operation), status);
    if (TO_ALL == call->kind && BLOCKING == call->form && !call->any_route && job.comm == call->comm
        && is_on_gpu(call->receive.place.memory)
        && (call->in_place || is_on_gpu(call->send.place.memory)) && suits_kernels(call)) {
        note_kernel_call("allreduce", bytes_of(call));
    }
}

void allreduce_predict(allreduce_t *call)
{
    int ranks;
    MPI_Comm_size(call->comm, &ranks);
    if (call->kind >= SCAN) {
        MPI_Comm_rank(call->comm, &ranks);
        ranks += SCAN == call->kind;
    }
    const size_t extent = call->element->extent;
    char *input = allocate(bytes_of(call)), *result = call->receive.model;

    for (int rank = 0; rank < ranks; rank++) {
        write_input(call, rank, input);
        if (0 == rank) {
            reference_copy(call->element, result, input + call->first * extent, call->own);
        } else {
            reference_fold(call->element, call->operation, result, input + call->first * extent,
                           call->own);
        }
    }
    free(input);
}

void allreduce_verify(allreduce_t *call)
{
    int ranks;
    char text[128];
    MPI_Comm_size(call->comm, &ranks);
    snprintf(text, sizeof(text), "%s%s of %d %s with %s on %d ranks, in form %d", names[call->kind],
             call->in_place ? " in place" : "", call->count, call->element->name,
             operation_name(call->operation), ranks, call->form);

    allreduce_predict(call);
    buffer_check(&call->receive, "receive", text);
    if (!call->in_place) {
        buffer_check(&call->send, "send", text);
    }
}

void allreduce_close(allreduce_t *call)
{
    free_persistent(&call->request);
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
