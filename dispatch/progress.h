/*
 * Drives the active requests, on one thread at a time: from Open MPI's progress loop, and from the
 * helper thread. Requests that wait for their turn cost nothing meanwhile.
 */
#ifndef MCA_COLL_GPU_DISPATCH_PROGRESS_H
#define MCA_COLL_GPU_DISPATCH_PROGRESS_H

#include <stdbool.h>

typedef struct mca_coll_gpu_active_t mca_coll_gpu_active_t;

typedef struct {
    mca_coll_gpu_active_t *first, *last;
} mca_coll_gpu_active_list_t;

/* Lets a series of requests run one at a time, in the order of their starts. It starts as zero. */
typedef struct {
    bool taken;
    mca_coll_gpu_active_list_t waiting;
} mca_coll_gpu_turns_t;

/* The part of a request that this module knows. */
struct mca_coll_gpu_active_t {
    mca_coll_gpu_active_t *next;
    mca_coll_gpu_turns_t *turns;                    /* or NULL */
    bool (*step)(mca_coll_gpu_active_t *active);    /* resumable, from when it has its turn */
    bool (*lingers)(mca_coll_gpu_active_t *active); /* whether its start should take another step */
    void (*finish)(mca_coll_gpu_active_t *active);  /* once it has ended, on a thread in MPI */
};

/* Takes a request as far as it can go now, and later to its end. */
void mca_coll_gpu_activate(mca_coll_gpu_active_t *request);

/* From a step: lets the next request run. */
void mca_coll_gpu_end_turn(mca_coll_gpu_turns_t *turns);

bool mca_coll_gpu_any_request_active(void);

typedef enum {
    MCA_COLL_GPU_NO_REQUESTS,
    MCA_COLL_GPU_DRIVEN_BY_PROGRAM,
    MCA_COLL_GPU_REQUESTS_WAIT,
    MCA_COLL_GPU_REQUESTS_MOVED, /* one has started or ended since the last call */
} mca_coll_gpu_activity_t;

/* For the helper thread. Steps the requests, unless the program has done so since the last call. */
mca_coll_gpu_activity_t mca_coll_gpu_drive_in_background(void);

void mca_coll_gpu_progress_close(void);

#endif
