/* Limits that the host code and the kernels share. Plain C. */
#ifndef MCA_COLL_GPU_BASE_LIMITS_H
#define MCA_COLL_GPU_BASE_LIMITS_H

enum {
    MCA_COLL_GPU_MAX_RANKS = 64,       /* on a node, so that a set of ranks is a uint64_t */
    MCA_COLL_GPU_MAX_LANES = 192,      /* of a pipelined kernel, each of which has its own flags */
    MCA_COLL_GPU_MAX_COLLECTIVES = 32, /* in the table of collectives/ */
    MCA_COLL_GPU_MAX_WORKSPACES =
        256, /* of a process: one for each communicator that is bound to a stream */
    MCA_COLL_GPU_MAX_POOLS =
        16, /* of a process; GPUs whose ordinals are that far apart share one */
};

#endif
