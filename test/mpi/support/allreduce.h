/*
 * One reduction with a predefined operation, in steps that a case can come between.
 */
#ifndef TEST_MPI_ALLREDUCE_H
#define TEST_MPI_ALLREDUCE_H

#include "buffer.h"
#include "reference.h"

typedef enum {
    TO_ALL,
    TO_ROOT,
    IN_PARTS,
    IN_BLOCKS,
    REDUCTIONS, /* the number of those above, which have stages across nodes */
    SCAN = REDUCTIONS,
    EXSCAN
} reduction_t;

/* What is left zero means an Allreduce that sums floats on job.comm, between device buffers. The
 * seed chooses the root and the parts. In blocks, the count is rounded up. */
typedef struct {
    reduction_t kind;
    form_t form; /* or job.form */
    MPI_Comm comm;
    const element_t *element;
    operation_t operation;
    int count;
    bool in_place;
    bool rounding;  /* inputs whose sum depends on the order, checked against rank order */
    bool any_route; /* do not count it for kernels: other ranks may have host buffers, say */
    place_t from, to;
    uint64_t seed;

    buffer_t send, receive;
    int root, counts[MAX_RANKS];
    int first, own; /* the elements of the result that this rank gets */
    MPI_Request request;
} allreduce_t;

void allreduce_open(allreduce_t *call);

/* Fills the buffers with data that they have not held before. */
void allreduce_prepare(allreduce_t *call);

/* These only call MPI, and return its status. */
int allreduce_start(allreduce_t *call);
int allreduce_try(allreduce_t *call);

/* Starts and waits, and fails the case on an error. */
void allreduce_call(allreduce_t *call);

/* Puts the right result into the receive buffer's model. */
void allreduce_predict(allreduce_t *call);

/* Predicts, and compares both buffers with their models. */
void allreduce_verify(allreduce_t *call);

void allreduce_close(allreduce_t *call);

/* Prepares, calls and verifies, that many times. */
void allreduce_repeat(allreduce_t *call, int times);

/* Opens, repeats and closes. A buffer's second call differs from its first: it may be mapped. */
void check_allreduce(allreduce_t call, int times);

#endif
