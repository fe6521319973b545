/* A program while it is being written (algorithms/program.h), and once it is ready. */
#ifndef MCA_COLL_GPU_ALGORITHMS_PROGRAM_TYPES_H
#define MCA_COLL_GPU_ALGORITHMS_PROGRAM_TYPES_H

#include "algorithms/lanes.h"
#include "algorithms/task.h"
#include "device/graphs.h"
#include "node/team.h"

/* A program that is ready to launch. It starts as zero, and its owner frees `words`. */
typedef struct {
    uint64_t *words;
    uint32_t capacity;
    uint32_t words_to_upload; /* to the pool before a launch; 0 if the arguments hold them all */
    bool resumable;           /* the kernel stops where it would have to wait */
    mca_coll_gpu_launch_t launch;
} mca_coll_gpu_executable_t;

/* Some packed bytes of data that may have gaps. */
typedef struct {
    const char *base;                      /* of its first byte */
    const mca_coll_gpu_strides_t *strides; /* NULL if it has no gaps */
    size_t at;                             /* the packed bytes before these */
} mca_coll_gpu_place_t;

enum {
    MCA_COLL_GPU_MOST_OPERANDS =
        1 + 2 * MCA_COLL_GPU_MAX_RANKS, /* of a copy: to all ranks and members */
    MCA_COLL_GPU_KNOWN_STRIDES = 2 * MCA_COLL_GPU_MAX_RANKS,
};

/* A program while it is being written. */
typedef struct {
    const mca_coll_gpu_task_t *task;
    const mca_coll_gpu_team_t *team;
    const mca_coll_gpu_node_t *node;

    mca_coll_gpu_executable_t *executable;
    mca_coll_gpu_launch_t *launch; /* the executable's */
    uint64_t *words;               /* likewise */
    const char *error;             /* the limit that it has passed, or NULL */
    uint32_t count, move_at, phase_at;
    mca_coll_gpu_shape_t shape; /* of the open move */
    int blocks;                 /* the most that a kernel which waits may have */
    uint32_t slots;
    size_t moved; /* bytes, each move rounded up to what a warp takes at once */
    int most_inputs;
    int track_count;
    mca_coll_gpu_track_t tracks[MCA_COLL_GPU_MAX_LANES];

    /* For the strided kernels. */
    bool swaps;                                                        /* the open move does */
    const mca_coll_gpu_strides_t *strides[MCA_COLL_GPU_MOST_OPERANDS]; /* of its operands */
    int known_count;
    struct {
        const mca_coll_gpu_strides_t *strides;
        uint32_t at;
    } known[MCA_COLL_GPU_KNOWN_STRIDES]; /* strides that the program has already */
} mca_coll_gpu_program_t;

#endif
