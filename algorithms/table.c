#include "algorithms/algorithms.h"

const mca_coll_gpu_row_t *const mca_coll_gpu_rows[] = {
    /* REDUCE */
    &mca_coll_gpu_direct_reduce,
    &mca_coll_gpu_inword_reduce,
    &mca_coll_gpu_oneshot_reduce,
    &mca_coll_gpu_staged_reduce,
    &mca_coll_gpu_ring_reduce,

    /* GATHER */
    &mca_coll_gpu_direct_gather,
    &mca_coll_gpu_inword_gather,
    &mca_coll_gpu_oneshot_gather,
    &mca_coll_gpu_bcast_gather,
    &mca_coll_gpu_staged_gather,
    &mca_coll_gpu_ring_gather,

    /* In parts */
    &mca_coll_gpu_direct_reduce_parts,
    &mca_coll_gpu_inword_reduce_parts,
    &mca_coll_gpu_staged_reduce_parts,
    &mca_coll_gpu_oneshot_reduce_parts,
    &mca_coll_gpu_direct_gather_parts,
    &mca_coll_gpu_staged_gather_parts,
};
