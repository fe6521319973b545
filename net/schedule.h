/*
 * Who sends what to whom between nodes. Pure functions of the number of nodes.
 *
 * The data is a circle of blocks, one for each node. With n nodes and s = ceil(log2 n):
 *
 *   schedule      steps           a node sends
 *   DOUBLING      at most s + 1   all the data in each step
 *   HALVING       2 s             2 (n - 1) blocks, the least possible
 *   SPREADING     s               n - 1 blocks, and receives each block once
 */
#ifndef MCA_COLL_GPU_SCHEDULE_H
#define MCA_COLL_GPU_SCHEDULE_H

#include <stdbool.h>

typedef enum {
    MCA_COLL_GPU_RECURSIVE_DOUBLING, /* every node ends with the reduction of all */
    MCA_COLL_GPU_RECURSIVE_HALVING,  /* likewise; the operation must commute */
    MCA_COLL_GPU_BRUCK_ALLGATHER,    /* node i starts with block i, and ends with all */
} mca_coll_gpu_schedule_t;

/* No message if it has no blocks. They may run past the last block, and on from the first. */
typedef struct {
    int node;
    int first, blocks;
} mca_coll_gpu_message_t;

typedef struct {
    mca_coll_gpu_message_t out, in;
    bool reduces; /* what comes in with what is there, instead of replacing it */
} mca_coll_gpu_step_t;

int mca_coll_gpu_steps(mca_coll_gpu_schedule_t schedule, int nodes);
mca_coll_gpu_step_t mca_coll_gpu_step(mca_coll_gpu_schedule_t schedule, int nodes, int node,
                                      int step);

#endif
