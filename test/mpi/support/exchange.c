#include "exchange.h"

#include <stdio.h>
#include <stdlib.h>

const char *const exchange_names[] = {"Alltoall",
                                      "Alltoallv",
                                      "Alltoallw",
                                      "Gather",
                                      "Gatherv",
                                      "Scatter",
                                      "Scatterv",
                                      "Neighbor_allgather",
                                      "Neighbor_allgatherv",
                                      "Neighbor_alltoall",
                                      "Neighbor_alltoallv",
                                      "Neighbor_alltoallw"};

static bool gathers(const exchange_t *call)
{
    return GATHER == call->kind || GATHERV == call->kind;
}

static bool scatters(const exchange_t *call)
{
    return SCATTER == call->kind || SCATTERV == call->kind;
}

static bool has_types(const exchange_t *call)
{
    return ALLTOALLW == call->kind || NEIGHBOR_ALLTOALLW == call->kind;
}

static bool has_counts(const exchange_t *call)
{
    return has_types(call)
           || 'v' == exchange_names[call->kind][strlen(exchange_names[call->kind]) - 1];
}

static bool sends_one_block(const exchange_t *call)
{
    return gathers(call) || NEIGHBOR_ALLGATHER == call->kind || NEIGHBOR_ALLGATHERV == call->kind;
}

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static bool is_inter(MPI_Comm comm)
{
    int inter;
    MPI_Comm_test_inter(comm, &inter);
    return inter;
}

static int topology_of(const exchange_t *call)
{
    int topology = MPI_UNDEFINED;
    if (is_neighbourhood(call->kind)) {
        MPI_Topo_test(call->comm, &topology);
    }
    return topology;
}

static void list_neighbours(exchange_t *call)
{
    side_t *send = &call->send, *receive = &call->receive;
    int unused[2][MAX_BLOCKS];

    if (MPI_DIST_GRAPH == topology_of(call)) {
        MPI_Dist_graph_neighbors_count(call->comm, &receive->blocks, &send->blocks, unused[0]);
        MPI_Dist_graph_neighbors(call->comm, receive->blocks, receive->peers, unused[0],
                                 send->blocks, send->peers, unused[1]);
        return;
    }
    if (MPI_GRAPH == topology_of(call)) {
        MPI_Graph_neighbors_count(call->comm, rank_in(call->comm), &send->blocks);
        MPI_Graph_neighbors(call->comm, rank_in(call->comm), send->blocks, send->peers);
    } else {
        MPI_Cartdim_get(call->comm, &send->blocks);
        send->blocks *= 2;
        for (int i = 0; i < send->blocks; i += 2) {
            MPI_Cart_shift(call->comm, i / 2, 1, &send->peers[i], &send->peers[i + 1]);
        }
    }
    receive->blocks = send->blocks;
    memcpy(receive->peers, send->peers, sizeof(send->peers));
}

/* In an intercommunicator, the root is rank 0 of the group that has rank 0 of the job. */
static void list_peers(exchange_t *call)
{
    const int rank = rank_in(call->comm);
    side_t *many = gathers(call) ? &call->receive : &call->send,
           *one = gathers(call) ? &call->send : &call->receive;
    bool is_root, faces_root = true;
    int ranks;

    (is_inter(call->comm) ? MPI_Comm_remote_size : MPI_Comm_size)(call->comm, &ranks);
    call->root = (int) (call->seed % ranks);
    is_root = rank == call->root;
    if (is_inter(call->comm)) {
        MPI_Group group, all;
        int first;
        MPI_Comm_group(call->comm, &group);
        MPI_Comm_group(MPI_COMM_WORLD, &all);
        MPI_Group_translate_ranks(all, 1, (int[]){0}, group, &first);
        MPI_Group_free(&group);
        MPI_Group_free(&all);
        is_root = 0 == job.rank;
        faces_root = MPI_UNDEFINED == first;
        call->root = is_root ? MPI_ROOT : faces_root ? 0 : MPI_PROC_NULL;
    }
    many->blocks = one->blocks = ranks;
    for (int i = 0; i < ranks; i++) {
        many->peers[i] = one->peers[i] = i;
    }
    if (gathers(call) || scatters(call)) {
        many->blocks = is_root ? ranks : 0;
        one->blocks = faces_root;
        one->peers[0] = call->root;
        call->in_place &= is_root;
    }
}

/* Both ends of a block find the same size. A third are empty. */
static size_t block_bytes(const exchange_t *call, const side_t *side, int block)
{
    const size_t grain = BYTES == call->types ? 1 : INTS == call->types ? sizeof(int) : GRAIN;
    const size_t most = call->longest / grain + 1;
    const int rank = rank_in(call->comm), peer = side->peers[block];
    int from = side == &call->send ? rank : peer, to = side == &call->send ? peer : rank,
        earlier = 0;

    if (!has_counts(call)) {
        return most * grain;
    }
    if (0 != call->roots_block) {
        return from == to ? call->roots_block : call->longest;
    }
    for (int i = 0; i < block && MPI_CART != topology_of(call); i++) {
        earlier += side->peers[i] == peer;
    }
    if (NEIGHBOR_ALLGATHERV == call->kind) {
        to = earlier = 0;
    } else if (call->in_place && call->kind <= ALLTOALLW && from > to) {
        to = from;
        from = rank + peer - to;
    }
    random_t random =
        random_stream(call->seed, ((uint64_t) earlier * MAX_RANKS + from) * MAX_RANKS + to);
    return random_one_in(&random, 3) ? 0 : (1 + random_below(&random, most)) * grain;
}

/* Blocks with displacements lie in any order, with gaps between them. Returns the bytes of all. */
static size_t lay_out(const exchange_t *call, side_t *side, random_t *own)
{
    const bool single = side == &call->send ? sends_one_block(call) : scatters(call);
    const bool displaced = has_counts(call) && !single;
    MPI_Datatype type = any_type(call->types, own);
    int order[MAX_BLOCKS], size;
    MPI_Aint lower, extent, end = 0, furthest = 0;

    /* A side with no blocks still needs valid arguments, unless it is a root's. */
    side->types[0] = type;
    side->counts[0] = has_counts(call)
                          ? 0
                          : (MPI_Type_size(type, &size), (int) block_bytes(call, side, 0) / size);
    random_order(own, order, side->blocks);
    for (int i = 0; i < side->blocks; i++) {
        const int block = displaced ? order[i] : i;

        side->types[block] = type = has_types(call) ? any_type(call->types, own) : type;
        MPI_Type_size(type, &size);
        MPI_Type_get_extent(type, &lower, &extent);
        end = single ? 0 : end + (displaced ? (MPI_Aint) random_below(own, 3) * extent : 0);
        side->counts[block] = (int) block_bytes(call, side, block) / size;
        side->offsets[block] = end;
        side->displacements[block] = (int) (has_types(call) ? end : end / extent);
        end += side->counts[block] * extent;
        furthest = end;
    }
    return furthest;
}

/* The side that MPI_IN_PLACE stands for, or NULL. */
static side_t *absent_side(exchange_t *call)
{
    return !call->in_place ? NULL : scatters(call) ? &call->receive : &call->send;
}

void exchange_open(exchange_t *call)
{
    call->comm = NULL == call->comm ? job.comm : call->comm;
    call->form = BLOCKING == call->form ? job.form : call->form;
    call->seed += job.seed;
    call->request = MPI_REQUEST_NULL;
    call->in_place &= !is_neighbourhood(call->kind) && !is_inter(call->comm);
    (is_neighbourhood(call->kind) ? list_neighbours : list_peers)(call);

    random_t own = random_stream(~call->seed, job.rank);
    call->send.buffer = buffer_open(call->from, lay_out(call, &call->send, &own));
    call->receive.buffer = buffer_open(call->to, lay_out(call, &call->receive, &own));
}

void exchange_prepare(exchange_t *call)
{
    static _Atomic uint64_t calls;
    random_t noise = random_stream(++calls, job.rank);

    buffer_scramble(&call->send.buffer, &noise);
    buffer_scramble(&call->receive.buffer, &noise);
    buffer_upload(&call->send.buffer);
    buffer_upload(&call->receive.buffer);
}

typedef struct {
    void *base;
    int count;
    const int *counts, *displacements;
    const MPI_Aint *offsets;
    MPI_Datatype type;
    const MPI_Datatype *types;
} arguments_t;

static arguments_t arguments_of(exchange_t *call, const side_t *side)
{
    if (side == absent_side(call) || (0 == side->blocks && !is_neighbourhood(call->kind))) {
        return (arguments_t){side == absent_side(call) ? MPI_IN_PLACE : NULL, -1,
                             .type = MPI_DATATYPE_NULL};
    }
    const bool is_empty = 0 == side->buffer.bytes && 0 == side->counts[0];

    return (arguments_t){is_empty && !is_neighbourhood(call->kind) ? NULL : side->buffer.data,
                         side->counts[0],
                         side->counts,
                         side->displacements,
                         side->offsets,
                         side->types[0],
                         side->types};
}

#define START(Name, Iname, ...)                                                                    \
    START_IN_FORM(call->form, &call->request, Name, Iname, __VA_ARGS__, call->comm)
#define EQUAL(side) (side).base, (side).count, (side).type
#define COUNTED(side) (side).base, (side).counts, (side).displacements, (side).type

int exchange_start(exchange_t *call)
{
    const arguments_t s = arguments_of(call, &call->send), r = arguments_of(call, &call->receive);

    switch (call->kind) {
    case ALLTOALL:
        return START(Alltoall, Ialltoall, EQUAL(s), EQUAL(r));
    case ALLTOALLV:
        return START(Alltoallv, Ialltoallv, COUNTED(s), COUNTED(r));
    case ALLTOALLW:
        return START(Alltoallw, Ialltoallw, s.base, s.counts, s.displacements, s.types, r.base,
                     r.counts, r.displacements, r.types);
    case GATHER:
        return START(Gather, Igather, EQUAL(s), EQUAL(r), call->root);
    case GATHERV:
        return START(Gatherv, Igatherv, EQUAL(s), COUNTED(r), call->root);
    case SCATTER:
        return START(Scatter, Iscatter, EQUAL(s), EQUAL(r), call->root);
    case SCATTERV:
        return START(Scatterv, Iscatterv, COUNTED(s), EQUAL(r), call->root);
    case NEIGHBOR_ALLGATHER:
        return START(Neighbor_allgather, Ineighbor_allgather, EQUAL(s), EQUAL(r));
    case NEIGHBOR_ALLGATHERV:
        return START(Neighbor_allgatherv, Ineighbor_allgatherv, EQUAL(s), COUNTED(r));
    case NEIGHBOR_ALLTOALL:
        return START(Neighbor_alltoall, Ineighbor_alltoall, EQUAL(s), EQUAL(r));
    case NEIGHBOR_ALLTOALLV:
        return START(Neighbor_alltoallv, Ineighbor_alltoallv, COUNTED(s), COUNTED(r));
    default:
        return START(Neighbor_alltoallw, Ineighbor_alltoallw, s.base, s.counts, s.offsets, s.types,
                     r.base, r.counts, r.offsets, r.types);
    }
}

int exchange_try(exchange_t *call)
{
    const int status = exchange_start(call);
    return MPI_SUCCESS == status ? MPI_Wait(&call->request, MPI_STATUS_IGNORE) : status;
}

/* Blocks between two ranks match in order. On a Cartesian topology they go by direction, but before
 * Open MPI 6 only in a blocking call. */
static void predict(exchange_t *call)
{
    const bool by_direction =
        MPI_CART == topology_of(call) && (BLOCKING == call->form || OMPI_MAJOR_VERSION >= 6);
    const bool swaps = call->in_place && call->kind <= ALLTOALLW;
    const side_t *send = swaps ? &call->receive : &call->send, *receive = &call->receive;
    char *input = memcpy(allocate(send->buffer.bytes), send->buffer.model, send->buffer.bytes);
    const int skipped = call->in_place ? rank_in(call->comm) : MPI_PROC_NULL;
    MPI_Request requests[2 * MAX_BLOCKS];
    int count = 0;

    for (int i = 0; i < receive->blocks; i++) {
        MPI_Irecv(receive->buffer.model + receive->offsets[i], receive->counts[i],
                  receive->types[i],
                  skipped == receive->peers[i] ? MPI_PROC_NULL : receive->peers[i],
                  by_direction ? i : 0, call->comm, &requests[count++]);
    }
    for (int i = 0; i < send->blocks; i++) {
        MPI_Isend(input + send->offsets[i], send->counts[i], send->types[i],
                  skipped == send->peers[i] ? MPI_PROC_NULL : send->peers[i],
                  by_direction ? i ^ 1 : 0, call->comm, &requests[count++]);
    }
    for (int i = 0; i < count; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    free(input);
}

void exchange_verify(exchange_t *call, bool succeeded)
{
    char text[128];

    snprintf(text, sizeof(text), "%s%s of up to %zu bytes of types %d, in form %d",
             exchange_names[call->kind], call->in_place ? " in place" : "", call->longest,
             call->types, call->form);
    if (succeeded) {
        predict(call);
    }
    buffer_check(&call->receive.buffer, "receive", text);
    buffer_check(&call->send.buffer, "send", text);
}

void exchange_repeat(exchange_t *call, int times)
{
    for (int i = 0; i < times; i++) {
        exchange_prepare(call);
        const int status = exchange_try(call);
        check(MPI_SUCCESS == status, "%s returned %d", exchange_names[call->kind], status);
        exchange_verify(call, true);
    }
}

void exchange_close(exchange_t *call)
{
    free_persistent(&call->request);
    buffer_close(&call->send.buffer);
    buffer_close(&call->receive.buffer);
}

void check_exchange(exchange_t call, int times)
{
    exchange_open(&call);
    exchange_repeat(&call, times);
    exchange_close(&call);
}
