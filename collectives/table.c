#include "collectives/collectives.h"

static mca_coll_gpu_collective_t *const table[] = {
    &mca_coll_gpu_allreduce_descriptor,
    &mca_coll_gpu_allgatherv_descriptor,
    &mca_coll_gpu_allgather_descriptor,
    &mca_coll_gpu_bcast_descriptor,
    &mca_coll_gpu_reduce_descriptor,
    &mca_coll_gpu_reduce_scatter_descriptor,
    &mca_coll_gpu_reduce_scatter_block_descriptor,
    &mca_coll_gpu_reduce_local_descriptor,
    &mca_coll_gpu_alltoall_descriptor,
    &mca_coll_gpu_alltoallv_descriptor,
    &mca_coll_gpu_alltoallw_descriptor,
    &mca_coll_gpu_gather_descriptor,
    &mca_coll_gpu_gatherv_descriptor,
    &mca_coll_gpu_scatter_descriptor,
    &mca_coll_gpu_scatterv_descriptor,
    &mca_coll_gpu_scan_descriptor,
    &mca_coll_gpu_exscan_descriptor,
    &mca_coll_gpu_neighbor_allgather_descriptor,
    &mca_coll_gpu_neighbor_allgatherv_descriptor,
    &mca_coll_gpu_neighbor_alltoall_descriptor,
    &mca_coll_gpu_neighbor_alltoallv_descriptor,
    &mca_coll_gpu_neighbor_alltoallw_descriptor,

};

_Static_assert(MCA_COLL_GPU_COUNT(table) <= MCA_COLL_GPU_MAX_COLLECTIVES,
               "the parameters and the report have room for every collective");

void mca_coll_gpu_collectives_register(const mca_base_component_t *component)
{
    mca_coll_gpu_register_collectives(component, table, MCA_COLL_GPU_COUNT(table));
}
