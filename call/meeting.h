/* What the posts of a meeting say together. Every rank reads the same from them. */
#ifndef MCA_COLL_GPU_MEETING_H
#define MCA_COLL_GPU_MEETING_H

#include "call/call.h"
#include "node/node.h"

typedef struct {
    mca_coll_gpu_reason_t reason;
    int odd_rank;      /* whose call is not that of rank 0; or 0 */
    uint64_t blamed;   /* ranks that posted the obstacle */
    uint64_t exported; /* ranks that offered their buffers */
    uint64_t shifting;
    bool suits_host; /* on all ranks */
    bool exclusive;  /* no rank's pool is wanted by anything else */
    bool any_alone;
} mca_coll_gpu_minutes_t;

/* `encloses` is whether this rank's input went with its post. */
mca_coll_gpu_minutes_t mca_coll_gpu_minutes(const mca_coll_gpu_board_t *board, bool may_go_below,
                                            bool encloses);

/* For an obstacle that nothing can get round: tells the user, and returns the MPI error. */
int mca_coll_gpu_object(const mca_coll_gpu_minutes_t *minutes, const mca_coll_gpu_node_t *node,
                        const mca_coll_gpu_call_t *call);

/* The first of a set of ranks tells the user why it failed. Returns the MPI error. */
int mca_coll_gpu_own_up(const mca_coll_gpu_node_t *node, uint64_t ranks,
                        const mca_coll_gpu_call_t *call);

#endif
