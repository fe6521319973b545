#include "algorithms/algorithms.h"

const mca_coll_gpu_variant_t *const mca_coll_gpu_variants[] = {
    /* ALLREDUCE */
    &mca_coll_gpu_direct_allreduce,
    &mca_coll_gpu_inword_allreduce,
    &mca_coll_gpu_oneshot_allreduce,
    &mca_coll_gpu_staged_allreduce,
    &mca_coll_gpu_ring_allreduce,

    /* ALLGATHER */
    &mca_coll_gpu_direct_allgather,
    &mca_coll_gpu_inword_allgather,
    &mca_coll_gpu_oneshot_allgather,
    &mca_coll_gpu_bcast_allgather,
    &mca_coll_gpu_staged_allgather,
    &mca_coll_gpu_ring_allgather,

    /* REDUCE_SCATTER and REDISTRIBUTE */
    &mca_coll_gpu_direct_reduce_scatter,
    &mca_coll_gpu_inword_reduce_scatter,
    &mca_coll_gpu_staged_reduce_scatter,
    &mca_coll_gpu_oneshot_reduce_scatter,
    &mca_coll_gpu_ring_reduce_scatter,
    &mca_coll_gpu_direct_redistribute,
    &mca_coll_gpu_staged_redistribute,

    /* SCAN */
    &mca_coll_gpu_direct_scan,
    &mca_coll_gpu_oneshot_scan,
    &mca_coll_gpu_staged_scan,

    /* ALLTOALL */
    &mca_coll_gpu_direct_alltoall,
    &mca_coll_gpu_oneshot_alltoall,
    &mca_coll_gpu_staged_alltoall,
};
