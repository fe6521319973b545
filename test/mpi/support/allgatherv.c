#include "allgatherv.h"

#include <stdio.h>
#include <stdlib.h>

static int ranks_of(const allgatherv_t *call)
{
    int ranks;
    MPI_Comm_size(NULL == call->comm ? job.comm : call->comm, &ranks);
    if (ranks > MAX_RANKS) {
        bail_out("Allgatherv", "too many ranks for these tests");
    }
    return ranks;
}

static int own_rank(const allgatherv_t *call)
{
    int rank;
    MPI_Comm_rank(call->comm, &rank);
    return rank;
}

static size_t size_of(const layout_t *layout)
{
    return layout->blocks * layout->block;
}

static size_t share_bytes(const allgatherv_t *call, int rank)
{
    return call->counts[rank] * size_of(&call->received);
}

static int send_count(const allgatherv_t *call)
{
    return (int) (share_bytes(call, own_rank(call)) / size_of(&call->sent));
}

static void write_share(const allgatherv_t *call, int rank, const layout_t *layout, char *to)
{
    size_t bytes = share_bytes(call, rank);
    char *share = allocate(bytes);
    random_t random = random_stream(call->seed, rank);

    random_fill(&random, share, bytes);
    size_t block = layout->extent == size_of(layout) ? bytes : layout->block;
    for (size_t i = 0; i * block < bytes; i++) {
        memcpy(to + i / layout->blocks * layout->extent + i % layout->blocks * layout->stride,
               share + i * block, block);
    }
    free(share);
}

static void write_received(allgatherv_t *call, int rank)
{
    ptrdiff_t offset = call->displacements[rank] * (ptrdiff_t) call->received.extent;
    write_share(call, rank, &call->received, call->receive.model + call->origin + offset);
}

void allgatherv_divide(allgatherv_t *call, shape_t shape, int total, random_t *random)
{
    int ranks = ranks_of(call), owner = (int) random_below(random, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        int count = (total + ranks - 1) / ranks;
        if (ONE_OWNER == shape) {
            count = rank == owner ? total : 0;
        } else if (SKEWED == shape) {
            count = rank == owner ? total / 2 : (int) random_size(random, count);
        } else if (SOME_EMPTY == shape && rank != owner && random_one_in(random, 2)) {
            count = 0;
        }
        call->counts[rank] = count;
    }
    allgatherv_pack(call);
}

allgatherv_t evenly(allgatherv_t call, int total)
{
    allgatherv_divide(&call, EVEN, total, &(random_t){0});
    return call;
}

void allgatherv_pack(allgatherv_t *call)
{
    for (int rank = 0, at = 0; rank < ranks_of(call); at += call->counts[rank++]) {
        call->displacements[rank] = at;
    }
}

void allgatherv_scatter(allgatherv_t *call, random_t *random)
{
    int ranks = ranks_of(call), order[MAX_RANKS], at = -(int) random_size(random, 100);
    random_order(random, order, ranks);
    for (int i = 0; i < ranks; i++) {
        call->displacements[order[i]] = at;
        at += call->counts[order[i]] + (int) random_size(random, 40);
    }
}

size_t allgatherv_bytes(const allgatherv_t *call)
{
    size_t bytes = 0;
    for (int rank = 0; rank < ranks_of(call); rank++) {
        bytes += share_bytes(call, rank);
    }
    return bytes;
}

static const char *const names[] = {"Allgatherv", "Allgather", "Bcast"};

static void fit_to_kind(allgatherv_t *call)
{
    const int ranks = ranks_of(call), first = (int) (call->seed % ranks);

    call->root = first;
    for (int rank = 0; rank < ranks; rank++) {
        call->root = call->counts[rank] > call->counts[call->root] ? rank : call->root;
    }
    for (int rank = 0; rank < ranks; rank++) {
        call->counts[rank] =
            EQUAL_SHARES == call->kind || rank == call->root ? call->counts[call->root] : 0;
    }
    allgatherv_pack(call);
    call->in_place |= FROM_ROOT == call->kind;
}

void allgatherv_open(allgatherv_t *call)
{
    call->comm = NULL == call->comm ? job.comm : call->comm;
    call->received = NULL == call->received.type ? dense(MPI_INT, sizeof(int)) : call->received;
    call->sent = NULL == call->sent.type ? call->received : call->sent;
    call->form = BLOCKING == call->form ? job.form : call->form;
    call->request = MPI_REQUEST_NULL;
    if (WITH_COUNTS != call->kind) {
        fit_to_kind(call);
    }
    call->seed += job.seed + ((uint64_t) allgatherv_bytes(call) << 32);

    int first = 0, end = 0;
    for (int rank = 0; rank < ranks_of(call); rank++) {
        int at = call->displacements[rank];
        first = at < first ? at : first;
        end = at + call->counts[rank] > end ? at + call->counts[rank] : end;
    }
    call->origin = -first * call->received.extent;
    call->receive = buffer_open(call->to, (end - first) * call->received.extent);
    if (!call->in_place) {
        call->send = buffer_open(call->from, send_count(call) * call->sent.extent);
    }
}

void allgatherv_prepare(allgatherv_t *call)
{
    random_t noise = random_stream(~++call->seed, own_rank(call));

    buffer_scramble(&call->receive, &noise);
    if (call->in_place) {
        write_received(call, own_rank(call));
    } else {
        buffer_scramble(&call->send, &noise);
        write_share(call, own_rank(call), &call->sent, call->send.model);
        buffer_upload(&call->send);
    }
    buffer_upload(&call->receive);
}

int allgatherv_start(allgatherv_t *call)
{
    const int count = call->in_place ? -1 : send_count(call), longest = call->counts[call->root];
    const void *from = call->in_place ? MPI_IN_PLACE : 0 == count ? NULL : call->send.data;
    MPI_Datatype sent = call->in_place ? MPI_DATATYPE_NULL : call->sent.type,
                 received = call->received.type;
    char *to = call->receive.data + call->origin;
    MPI_Request *request = &call->request;

    switch (call->kind) {
    case EQUAL_SHARES:
        return START_IN_FORM(call->form, request, Allgather, Iallgather, from, count, sent, to,
                             longest, received, call->comm);
    case FROM_ROOT:
        return START_IN_FORM(call->form, request, Bcast, Ibcast, to, longest, received, call->root,
                             call->comm);
    default:
        return START_IN_FORM(call->form, request, Allgatherv, Iallgatherv, from, count, sent, to,
                             call->counts, call->displacements, received, call->comm);
    }
}

int allgatherv_try(allgatherv_t *call)
{
    const int status = allgatherv_start(call);
    return MPI_SUCCESS == status ? MPI_Wait(&call->request, MPI_STATUS_IGNORE) : status;
}

void allgatherv_call(allgatherv_t *call)
{
    const int status = allgatherv_try(call);
    check(MPI_SUCCESS == status, "%s of %zu bytes returned %d", names[call->kind],
          allgatherv_bytes(call), status);
    if (WITH_COUNTS == call->kind && BLOCKING == call->form && !call->any_route
        && job.comm == call->comm && is_on_gpu(call->receive.place.memory)
        && (call->in_place || is_on_gpu(call->send.place.memory))) {
        note_kernel_call("allgatherv", allgatherv_bytes(call));
    }
}

void allgatherv_verify(allgatherv_t *call)
{
    char text[512];
    size_t used =
        snprintf(text, sizeof(text), "%s%s in form %d, of %zu-byte elements,", names[call->kind],
                 call->in_place ? " in place" : "", call->form, size_of(&call->received));

    for (int rank = 0; rank < ranks_of(call); rank++) {
        write_received(call, rank);
        if (used < sizeof(text)) {
            used += snprintf(text + used, sizeof(text) - used, " %d at %d", call->counts[rank],
                             call->displacements[rank]);
        }
    }
    buffer_check(&call->receive, "receive", text);
    if (!call->in_place) {
        buffer_check(&call->send, "send", text);
    }
}

void allgatherv_close(allgatherv_t *call)
{
    free_persistent(&call->request);
    buffer_close(&call->receive);
    if (!call->in_place) {
        buffer_close(&call->send);
    }
}

void check_allgatherv(allgatherv_t call, int times)
{
    allgatherv_open(&call);
    for (int i = 0; i < times; i++) {
        allgatherv_prepare(&call);
        allgatherv_call(&call);
        allgatherv_verify(&call);
    }
    allgatherv_close(&call);
}
