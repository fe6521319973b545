/*
 * A descriptor holds all that is particular to one collective. Each is defined in a file of
 * collectives/, and no code outside that folder asks which one it has.
 */
#ifndef MCA_COLL_GPU_CALL_COLLECTIVE_H
#define MCA_COLL_GPU_CALL_COLLECTIVE_H

#include "base/entry_points.h"
#include "base/numbers.h"
#include "base/params.h"
#include "call/args.h"
#include "call/pattern.h"
#include "device/buffer.h"

typedef struct mca_coll_gpu_collective_t {
    const char *mpi_name;
    mca_coll_gpu_entry_point_t entry_points[MCA_COLL_GPU_FORMS];
    mca_coll_gpu_pattern_t pattern;

    /* What the ranks must agree on, beside the size and a reduction's type and operation. */
    bool has_root, has_counts;

    bool is_local;         /* no other rank takes part, so any thread may call it at any time */
    bool is_neighbourhood; /* a rank need not wait for any but its neighbours */
    bool size_unknown;     /* no rank knows the size of the whole call */
    bool to_root;          /* of an all-to-all with a root: the blocks go there, not from there */
    bool is_inclusive;     /* of a scan: a rank's own input counts */

    /* The output's old contents are an operand, or the component below may leave some of them. */
    bool reads_output;

    /* Fills in what this rank reads and writes. Where that lies is found out later. */
    void (*describe)(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                     mca_coll_gpu_buffer_t *output);

    /* For a pattern in parts: the elements of the result that a rank gets. */
    mca_coll_gpu_range_t (*part_for)(const mca_coll_gpu_args_t *args, int rank);

    /* Calls the table's entry point for the arguments' form. */
    int (*call_below)(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *args,
                      ompi_request_t **request);

    int index; /* in the table, once registered; it names the collective to other ranks */
    mca_coll_gpu_collective_params_t params;
} mca_coll_gpu_collective_t;

/* The registered collectives, in the order of the report. */
extern mca_coll_gpu_collective_t *const *mca_coll_gpu_collectives;
extern int mca_coll_gpu_collective_count;

/* All their entry points, and then NULL. */
extern const mca_coll_gpu_entry_point_t *mca_coll_gpu_entry_points[];

#define MCA_COLL_GPU_FOREACH_ENTRY_POINT(entry)                                                    \
    for (const mca_coll_gpu_entry_point_t *const *entry##_at = mca_coll_gpu_entry_points,          \
                                                 *entry /* NOLINT(bugprone-macro-parentheses) */;  \
         NULL != ((entry) = *entry##_at); ++entry##_at)

/* Takes a table of at most MCA_COLL_GPU_MAX_COLLECTIVES, and registers their parameters. */
void mca_coll_gpu_register_collectives(const mca_base_component_t *component,
                                       mca_coll_gpu_collective_t *const *table, int count);

/* Whether internode/ serves it. A neighbourhood call must not wait for all nodes, as those do. */
static inline bool mca_coll_gpu_spans_nodes(const mca_coll_gpu_collective_t *collective)
{
    return MCA_COLL_GPU_PATTERN_SCAN != collective->pattern && !collective->is_neighbourhood;
}

/* MPI's name for the call, in lower case and without the prefix. */
static inline const char *mca_coll_gpu_name_of(const mca_coll_gpu_args_t *args)
{
    return args->collective->entry_points[args->form].name;
}

#endif
