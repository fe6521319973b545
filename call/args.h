/* The arguments of any collective, in any form. */
#ifndef MCA_COLL_GPU_ARGS_H
#define MCA_COLL_GPU_ARGS_H

#include "base/collectives.h"
#include "base/compat.h"

/* What a collective does not have is zero. A broadcast receives in place. */
typedef struct {
    mca_coll_gpu_collective_t collective;
    mca_coll_gpu_form_t form;
    ompi_communicator_t *comm;
    const void *send;
    void *receive;
    mca_coll_gpu_count_t send_count, count;
    int root;
    mca_coll_gpu_counts_t counts;
    mca_coll_gpu_displacements_t displacements;
    ompi_datatype_t *send_type, *type;
    ompi_op_t *op;
    struct ompi_info_t *info;
} mca_coll_gpu_args_t;

/* The entries of the arrays. */
static inline int mca_coll_gpu_shares(const mca_coll_gpu_args_t *args)
{
    return NULL == args->op && OMPI_COMM_IS_INTER(args->comm) ? ompi_comm_remote_size(args->comm)
                                                              : ompi_comm_size(args->comm);
}

static inline bool mca_coll_gpu_has_root(const mca_coll_gpu_args_t *args)
{
    return MCA_COLL_GPU_BROADCAST == args->collective
           || MCA_COLL_GPU_REDUCE_TO_ROOT == args->collective;
}

static inline bool mca_coll_gpu_scatters(const mca_coll_gpu_args_t *args)
{
    return MCA_COLL_GPU_REDUCE_SCATTER == args->collective
           || MCA_COLL_GPU_REDUCE_SCATTER_BLOCK == args->collective;
}

static inline size_t mca_coll_gpu_count_of(const mca_coll_gpu_args_t *args, int rank)
{
    return 0 != args->counts ? MCA_COLL_GPU_COUNT_IN(args->counts, rank) : (size_t) args->count;
}

/* The elements in the shares of the ranks before that one. */
static inline size_t mca_coll_gpu_count_before(const mca_coll_gpu_args_t *args, int rank)
{
    size_t count = (size_t) rank * args->count;

    for (int i = 0; 0 != args->counts && i < rank; ++i) {
        count += MCA_COLL_GPU_COUNT_IN(args->counts, i);
    }
    return count;
}

/* The elements of the whole result, of which a rank may get only a part. */
static inline size_t mca_coll_gpu_whole_count(const mca_coll_gpu_args_t *args)
{
    return MCA_COLL_GPU_ALLGATHER == args->collective || 0 != args->counts
                   || mca_coll_gpu_scatters(args)
               ? mca_coll_gpu_count_before(args, mca_coll_gpu_shares(args))
               : (size_t) args->count;
}

/* Its packed bytes, which are the same on all ranks of an intracommunicator. */
static inline size_t mca_coll_gpu_whole_bytes(const mca_coll_gpu_args_t *args)
{
    return mca_coll_gpu_whole_count(args) * args->type->super.size;
}

#endif
