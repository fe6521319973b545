/*
 * One gather or broadcast, in the same steps as allreduce.h.
 */
#ifndef TEST_MPI_ALLGATHERV_H
#define TEST_MPI_ALLGATHERV_H

#include "buffer.h"

/* A datatype and where its bytes lie, stated apart from MPI: evenly spaced blocks. */
typedef struct {
    MPI_Datatype type;
    size_t blocks, block, stride, extent;
} layout_t;

static inline layout_t dense(MPI_Datatype type, size_t bytes)
{
    return (layout_t){type, 1, bytes, bytes, bytes};
}

/* Blocks of ints with a gap of one int after each. The caller frees the type. */
static inline layout_t spaced_ints(int blocks, int ints)
{
    size_t stride = (ints + 1) * sizeof(int);
    layout_t layout = {NULL, blocks, ints * sizeof(int), stride, blocks * stride - sizeof(int)};
    MPI_Type_vector(blocks, ints, ints + 1, MPI_INT, &layout.type);
    MPI_Type_commit(&layout.type);
    return layout;
}

typedef enum {
    EVEN,
    SKEWED,
    SOME_EMPTY,
    ONE_OWNER,
    SHAPES
} shape_t;

typedef enum {
    WITH_COUNTS,
    EQUAL_SHARES, /* each as long as the longest of the counts */
    FROM_ROOT,    /* the longest share alone */
    GATHERS
} gather_t;

/* What is left zero means an Allgatherv of ints on job.comm, between device buffers. An empty share
 * is sent from NULL, and a call in place passes a send count of -1 and MPI_DATATYPE_NULL. */
typedef struct {
    gather_t kind;
    form_t form; /* or job.form */
    MPI_Comm comm;
    layout_t received, sent; /* `sent` defaults to `received` */
    int counts[MAX_RANKS];   /* of `received` */
    int displacements[MAX_RANKS];
    bool in_place;
    bool any_route; /* do not count it for kernels */
    place_t from, to;
    uint64_t seed;

    buffer_t send, receive;
    size_t origin; /* of the displacements, in the receive buffer */
    int root;
    MPI_Request request;
} allgatherv_t;

/* Divides about `total` elements among the ranks, and lays the shares end to end. */
void allgatherv_divide(allgatherv_t *call, shape_t shape, int total, random_t *random);

/* Lays the shares end to end in rank order. */
void allgatherv_pack(allgatherv_t *call);

/* Lays the shares in a random order, with gaps, some of them at negative displacements. */
void allgatherv_scatter(allgatherv_t *call, random_t *random);

/* Of all shares, without gaps. */
size_t allgatherv_bytes(const allgatherv_t *call);

void allgatherv_open(allgatherv_t *call);
void allgatherv_prepare(allgatherv_t *call);
int allgatherv_start(allgatherv_t *call);
int allgatherv_try(allgatherv_t *call);
void allgatherv_call(allgatherv_t *call);
void allgatherv_verify(allgatherv_t *call);
void allgatherv_close(allgatherv_t *call);
void check_allgatherv(allgatherv_t call, int times);

/* A call with even shares of about `total` ints, and the rest of `call`. */
allgatherv_t evenly(allgatherv_t call, int total);

#endif
