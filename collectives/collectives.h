/* What the files of the collectives share. docs/architecture.md says how to add one. */
#ifndef MCA_COLL_GPU_COLLECTIVES_COLLECTIVES_H
#define MCA_COLL_GPU_COLLECTIVES_COLLECTIVES_H

#include "call/collective.h"
#include "call/wrapping_sum.h"
#include "dispatch/blocking.h"
#include "dispatch/communicator.h"
#include "dispatch/nonblocking.h"

extern mca_coll_gpu_collective_t mca_coll_gpu_allreduce_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_allgatherv_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_allgather_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_bcast_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_reduce_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_reduce_scatter_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_reduce_scatter_block_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_reduce_local_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_alltoall_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_alltoallv_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_alltoallw_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_gather_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_gatherv_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_scatter_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_scatterv_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_scan_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_exscan_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_neighbor_allgather_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_neighbor_allgatherv_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_neighbor_alltoall_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_neighbor_alltoallv_descriptor;
extern mca_coll_gpu_collective_t mca_coll_gpu_neighbor_alltoallw_descriptor;

/* Registers the table of all collectives, and their parameters. */
void mca_coll_gpu_collectives_register(const mca_base_component_t *component);

/* Calls the entry point of a table that has that name and the arguments' form. The further
 * arguments are those that come before the communicator. */
#define MCA_COLL_GPU_CALL_IN_FORM(table, name, args, request, ...)                                 \
    (MCA_COLL_GPU_BLOCKING == (args)->form                                                         \
         ? (table)->coll_##name(__VA_ARGS__, (args)->comm, (table)->coll_##name##_module)          \
     : MCA_COLL_GPU_NONBLOCKING == (args)->form                                                    \
         ? (table)->coll_i##name(__VA_ARGS__, (args)->comm, request,                               \
                                 (table)->coll_i##name##_module)                                   \
         : (table)->coll_##name##_init(__VA_ARGS__, (args)->comm, (args)->info, request,           \
                                       (table)->coll_##name##_init_module))

/* How many ranks this one exchanges blocks with. */
static inline int mca_coll_gpu_senders(ompi_communicator_t *comm)
{
    return OMPI_COMM_IS_INTER(comm) ? ompi_comm_remote_size(comm) : ompi_comm_size(comm);
}

/* Describes a reduction. The input is the whole vector, and the output is this rank's part. */
void mca_coll_gpu_describe_vectors(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                   mca_coll_gpu_buffer_t *output);

/* Describes a gather. The input is this rank's share, and the output has a block for each share. */
void mca_coll_gpu_describe_shares(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                  mca_coll_gpu_buffer_t *output);

/* The same where only the root has the output, and the reverse of that. */
void mca_coll_gpu_describe_gather(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                  mca_coll_gpu_buffer_t *output);
void mca_coll_gpu_describe_scatter(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                   mca_coll_gpu_buffer_t *output);

/* Both buffers have a block for each rank, or for each neighbour. */
void mca_coll_gpu_describe_alltoall(const mca_coll_gpu_args_t *args, mca_coll_gpu_buffer_t *input,
                                    mca_coll_gpu_buffer_t *output);

#endif
