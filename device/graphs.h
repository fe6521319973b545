/*
 * Launches a kernel as a graph of one node. On CUDA that takes about 3 us less than a launch call
 * if the graph has these arguments already, and 1.5 us less if it must be given them first.
 */
#ifndef MCA_COLL_GPU_GRAPHS_H
#define MCA_COLL_GPU_GRAPHS_H

#include "device/streams.h"
#include "kernels/kernels.h"

typedef struct {
    const void *kernel;
    size_t bytes; /* of the arguments, as far as the kernel reads them */
    int blocks, threads;
    mca_coll_gpu_kernel_args_t args;
} mca_coll_gpu_launch_t;

/* A list with a set of graphs for each kernel, all on one GPU. NULL is the empty list. */
typedef struct mca_coll_gpu_graphs_t mca_coll_gpu_graphs_t;

/* Only a kernel's first launch allocates. Where graphs fail, it warns and uses the launch call. */
int mca_coll_gpu_graphs_launch(mca_coll_gpu_graphs_t **graphs, mca_coll_gpu_stream_t stream,
                               const mca_coll_gpu_launch_t *launch);

/* After a device reset the runtime's objects must not be touched, and `alive` is false. */
void mca_coll_gpu_graphs_close(mca_coll_gpu_graphs_t *graphs, bool alive);

#endif
