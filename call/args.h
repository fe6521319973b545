/* The MPI arguments of any collective, in any form. */
#ifndef MCA_COLL_GPU_CALL_ARGS_H
#define MCA_COLL_GPU_CALL_ARGS_H

#include "base/compat.h"

typedef enum {
    MCA_COLL_GPU_BLOCKING,
    MCA_COLL_GPU_NONBLOCKING,
    MCA_COLL_GPU_PERSISTENT,
    MCA_COLL_GPU_FORMS,
} mca_coll_gpu_form_t;

/* The two sides of a call: what a rank sends, and what it receives. */
enum {
    MCA_COLL_GPU_INPUT,
    MCA_COLL_GPU_OUTPUT,
    MCA_COLL_GPU_SIDES,
};

/* Whom the blocks of one side of a neighbourhood collective go to, or come from. */
typedef struct {
    int blocks;
    const int *ranks; /* of each block, or MPI_PROC_NULL. NULL if the one block goes to all. */

    /* The blocks, rank by rank. Those of one rank are in the order in which they match that rank's.
     * Only a communicator that can fit on a node has these. */
    const int *order;
    const int *starts; /* of each rank in `order`, and then the end */
} mca_coll_gpu_neighbours_t;

enum {
    /* Stands for the size of a call that no rank knows, so that all ranks treat it alike. */
    MCA_COLL_GPU_UNKNOWN_BYTES = 256
};

/* The arguments that describe one side. An array that the collective does not have is 0. */
typedef struct {
    void *base;
    size_t count;
    ompi_datatype_t *type;
    mca_coll_gpu_counts_t counts;
    mca_coll_gpu_displacements_t displacements;
    ompi_datatype_t *const *types;
    const mca_coll_gpu_neighbours_t *neighbours; /* NULL if block i belongs to rank i */
    int entries;                                 /* of each array */
    bool wide;                                   /* its displacements are */

    /* MPI ignores some arguments, such as the receive buffer of a Reduce away from its root. They
     * may then be invalid, and are only passed on to the component below. */
    bool significant;
} mca_coll_gpu_side_t;

typedef struct {
    const struct mca_coll_gpu_collective_t *collective;
    mca_coll_gpu_form_t form;
    int root;
    ompi_communicator_t *comm;
    struct ompi_info_t *info;
    ompi_op_t *op;
    size_t bytes; /* of the whole result, packed, of which a rank may get only a part; or
                     UNKNOWN_BYTES */
    mca_coll_gpu_side_t send, receive; /* a broadcast receives in place */
} mca_coll_gpu_args_t;

/* These name every field. The compiler would otherwise clear the whole structure first, which
 * costs a short host call 10 ns. */

static inline mca_coll_gpu_side_t mca_coll_gpu_side(const void *base, size_t count,
                                                    ompi_datatype_t *type, bool significant)
{
    return (mca_coll_gpu_side_t){(void *) base, count, type, 0,     0,
                                 NULL,          NULL,  0,    false, significant};
}

static inline mca_coll_gpu_side_t
mca_coll_gpu_side_with_counts(const void *base, int entries, mca_coll_gpu_counts_t counts,
                              mca_coll_gpu_displacements_t displacements, ompi_datatype_t *type,
                              bool significant)
{
    return (mca_coll_gpu_side_t){(void *) base, 0,    type,    counts, displacements,
                                 NULL,          NULL, entries, false,  significant};
}

/* Its displacements count bytes. */
static inline mca_coll_gpu_side_t
mca_coll_gpu_side_with_types(const void *base, int entries, mca_coll_gpu_counts_t counts,
                             mca_coll_gpu_displacements_t displacements,
                             ompi_datatype_t *const *types, bool wide, bool significant)
{
    return (mca_coll_gpu_side_t){(void *) base, 0,    MPI_BYTE, counts, displacements,
                                 types,         NULL, entries,  wide,   significant};
}

static inline mca_coll_gpu_side_t mca_coll_gpu_towards(const mca_coll_gpu_neighbours_t *neighbours,
                                                       mca_coll_gpu_side_t side)
{
    side.neighbours = neighbours;
    return side;
}

/* The sum of the first `entries` counts. */
static inline size_t mca_coll_gpu_sum_counts(mca_coll_gpu_counts_t counts, int entries)
{
    size_t sum = 0;

    for (int i = 0; i < entries; ++i) {
        sum += MCA_COLL_GPU_COUNT_IN(counts, i);
    }
    return sum;
}

static inline bool mca_coll_gpu_in_place(const mca_coll_gpu_args_t *args)
{
    return MPI_IN_PLACE == args->send.base;
}

static inline bool mca_coll_gpu_is_root(ompi_communicator_t *comm, int root)
{
    return root == (OMPI_COMM_IS_INTER(comm) ? MPI_ROOT : ompi_comm_rank(comm));
}

/* Whether this rank is among those that the root sends to or receives from. In an
 * intercommunicator those are the other group. */
static inline bool mca_coll_gpu_faces_root(ompi_communicator_t *comm, int root)
{
    return !OMPI_COMM_IS_INTER(comm) || root >= 0;
}

/* Memory for copies of one side's arrays. It starts as zero, and is reused from call to call. */
typedef struct {
    mca_coll_gpu_count_t *counts;
    void *displacements; /* with room for wide ones */
    ompi_datatype_t **types;
    int capacity;
} mca_coll_gpu_arrays_t;

/* Makes a side refer to copies of its arrays. Returns false if there is no memory. */
bool mca_coll_gpu_copy_arrays(mca_coll_gpu_side_t *side, mca_coll_gpu_arrays_t *copies);
void mca_coll_gpu_free_arrays(mca_coll_gpu_arrays_t *copies);

/* Keeps the communicator, operation and datatypes alive after the program has freed them. */
void mca_coll_gpu_args_retain(const mca_coll_gpu_args_t *args);
void mca_coll_gpu_args_release(const mca_coll_gpu_args_t *args);

#endif
