/*
 * A long all-to-all across nodes. The blocks that stay on a node are one stage. Each rank exchanges
 * the others with their ranks directly, so every rank's card carries its own.
 */
#ifndef MCA_COLL_GPU_INTERNODE_PAIRWISE_H
#define MCA_COLL_GPU_INTERNODE_PAIRWISE_H

#include "internode/span.h"

enum {
    MCA_COLL_GPU_MOST_PIECES = 32 /* under way at once */
};

/* What goes each way between two ranks at a time. */
typedef struct {
    int peer;
    bool jumps; /* its blocks do not follow those of the piece before */
    mca_coll_gpu_range_t in_room[MCA_COLL_GPU_SIDES];
    mca_coll_gpu_exchange_t exchange;
} mca_coll_gpu_piece_t;

typedef struct {
    /* The call as its stage sees it. */
    mca_coll_gpu_call_t local_call;
    mca_coll_gpu_neighbours_t local_ranks;
    int order[MCA_COLL_GPU_MAX_RANKS], starts[MCA_COLL_GPU_MAX_RANKS + 1];

    size_t half; /* of its room: one for each side */
    int turn;
    size_t done;    /* bytes of that turn's blocks */
    bool continues; /* the next piece follows the last in the buffers */
    bool has_staged;
    size_t uncopied; /* bytes at the end of the pieces so far, whose copy waits for the next */
    mca_coll_gpu_cursor_t cursors[MCA_COLL_GPU_SIDES];
    mca_coll_gpu_piece_t pieces[MCA_COLL_GPU_MOST_PIECES];
    int count, index, at;
} mca_coll_gpu_pairwise_t;

/* Returns the bytes of room that it needs. */
size_t mca_coll_gpu_pairwise_plan(mca_coll_gpu_pairwise_t *pairwise, mca_coll_gpu_span_t *span);

/* Resumable. */
bool mca_coll_gpu_pairwise_run(mca_coll_gpu_pairwise_t *pairwise, mca_coll_gpu_span_t *span,
                               const mca_coll_gpu_room_t *room);

#endif
