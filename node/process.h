/*
 * The shared memory in which a process shows its pool and its exports to the other
 * processes of the node, whatever communicators they have in common.
 */
#ifndef MCA_COLL_GPU_NODE_PROCESS_H
#define MCA_COLL_GPU_NODE_PROCESS_H

#include "device/device.h"
#include "kernels/kernels.h"
#include "node/segment.h"

#include <stdatomic.h>

enum {
    MCA_COLL_GPU_EXPORTS = 64,
    MCA_COLL_GPU_HOST_SLOT_BYTES = 4 << 20,
};

/* A link area in host memory. The host algorithm borrows its slots. */
typedef struct {
    char flags[MCA_COLL_GPU_FLAG_BYTES];
    char slots[MCA_COLL_GPU_HOST_SLOT_BYTES];
} mca_coll_gpu_host_area_t;

typedef struct {
    mca_coll_gpu_host_area_t area;
    uint32_t job;
    int local_ranks; /* ranks of its job on this node, itself included */

    /* The pool. It does not change while its process is in a call. */
    mca_coll_gpu_gpu_info_t gpu_info;
    bool has_staging; /* that others can open */
    mca_coll_gpu_handle_t staging;

    /* An export does not change while a post refers to it. */
    atomic_uint retirements;
    struct {
        atomic_uint serial; /* 0 if the slot is free */
        mca_coll_gpu_handle_t handle;
    } exports[MCA_COLL_GPU_EXPORTS];
} mca_coll_gpu_process_t;

#endif
