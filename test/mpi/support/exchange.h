/*
 * One collective that sends blocks from rank to rank, in the same steps as allreduce.h. Its
 * reference is the same blocks, sent between the buffers' models as point-to-point messages.
 */
#ifndef TEST_MPI_EXCHANGE_H
#define TEST_MPI_EXCHANGE_H

#include "buffer.h"

typedef enum {
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    EXCHANGES
} exchange_kind_t;

/* The datatypes from which each rank chooses its own. */
typedef enum {
    BYTES,
    INTS,
    STRIDED_TYPES, /* ints, and vector, subarray and resized types */
    ANY_TYPES,     /* those, and an irregular one */
} types_t;

enum {
    MAX_BLOCKS = 160
};

typedef struct {
    int blocks;
    int peers[MAX_BLOCKS], counts[MAX_BLOCKS], displacements[MAX_BLOCKS];
    MPI_Aint offsets[MAX_BLOCKS]; /* in bytes */
    MPI_Datatype types[MAX_BLOCKS];
    buffer_t buffer;
} side_t;

/* What is left zero means an Alltoall of bytes on job.comm, between device buffers. The seed
 * chooses the root, the counts and the places of blocks. Arguments that MPI ignores are passed as
 * invalid ones. */
typedef struct {
    exchange_kind_t kind;
    form_t form; /* or job.form */
    MPI_Comm comm;
    types_t types;
    size_t longest; /* bytes of a block */
    bool in_place;  /* where MPI allows it */
    place_t from, to;
    uint64_t seed;

    /* With counts and a root: if set, the bytes of the root's own block. All others then have
     * exactly `longest`. */
    size_t roots_block;

    side_t send, receive;
    int root;
    MPI_Request request;
} exchange_t;

extern const char *const exchange_names[EXCHANGES];

static inline bool is_neighbourhood(exchange_kind_t kind)
{
    return kind >= NEIGHBOR_ALLGATHER;
}

/* A type for that choice, of which the bytes of an element divide GRAIN. It is never freed. */
MPI_Datatype any_type(types_t types, random_t *random);

enum {
    GRAIN = 96
};

/* A random topology over job.comm, with repeated and null neighbours. The caller frees it. */
MPI_Comm any_topology(random_t *shared);

void exchange_open(exchange_t *call);
void exchange_prepare(exchange_t *call);
int exchange_start(exchange_t *call);
int exchange_try(exchange_t *call);

/* Compares both buffers with their models, after giving those the result if the call has
 * `succeeded`. */
void exchange_verify(exchange_t *call, bool succeeded);

void exchange_repeat(exchange_t *call, int times);
void exchange_close(exchange_t *call);
void check_exchange(exchange_t call, int times);

#endif
