/* Counts what this rank gives its PML for other nodes, whichever component sends it. */
#ifndef TEST_MPI_WIRE_H
#define TEST_MPI_WIRE_H

#include "harness.h"

typedef struct {
    uint64_t bytes, messages;
    uint64_t bytes_to[MAX_RANKS];
} wire_t;

/* Collective. It counts from zero, for communicators with the ranks of job.comm in their order. */
void wire_begin(void);
const wire_t *wire_so_far(void);
wire_t wire_end(void);

/* Of a rank of job.comm, once counting has begun. */
int node_of(int rank);

#endif
