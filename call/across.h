/*
 * The way of one call across nodes. It is cut into chunks, and each takes three stages:
 *   1. collect: the node reduces or gathers, and leaves a slice with the rank of each rail;
 *   2. exchange: each rail's ranks exchange their slices over the PML;
 *   3. spread: they give the result to all ranks of their nodes.
 * Several chunks are under way at once, so the stages overlap.
 *
 * Rails, chunks and tags depend only on the map, the parameters and the call's sizes. Where a rank
 * keeps its slices is its own affair, so only a node's ranks have to agree about memory.
 */
#ifndef MCA_COLL_GPU_ACROSS_H
#define MCA_COLL_GPU_ACROSS_H

#include "call/local.h"
#include "net/transfer.h"

typedef struct mca_coll_gpu_across_t mca_coll_gpu_across_t;

/* How one pattern goes. `collect` and `spread` describe a stage; `collect` also gives a rail's
 * flight its schedule, blocks and data. `end` may be NULL. Copies that any of them starts are done
 * when the streams are idle. */
typedef struct {
    void (*begin)(mca_coll_gpu_across_t *across); /* counts the chunks */
    void (*collect)(mca_coll_gpu_across_t *across, size_t chunk, mca_coll_gpu_transfer_t *transfer);
    void (*spread)(mca_coll_gpu_across_t *across, size_t chunk, mca_coll_gpu_transfer_t *transfer);
    void (*deliver)(mca_coll_gpu_across_t *across, size_t chunk, mca_coll_gpu_transfer_t *transfer);
    void (*end)(mca_coll_gpu_across_t *across);
} mca_coll_gpu_course_t;

extern const mca_coll_gpu_course_t mca_coll_gpu_reduce_across, mca_coll_gpu_gather_across;

/* A node's shares in a gather, as one sequence of bytes. */
typedef struct {
    size_t bytes;
    mca_coll_gpu_cursor_t cursor;
} mca_coll_gpu_node_share_t;

struct mca_coll_gpu_across_t {
    mca_coll_gpu_local_t *local;
    const mca_coll_gpu_map_t *map;
    mca_coll_gpu_transfer_t transfers[MCA_COLL_GPU_NET_TRANSFERS];
    mca_coll_gpu_node_share_t *node_shares;

    /* The call under way. */
    mca_coll_gpu_call_t *call;
    const mca_coll_gpu_course_t *course;
    mca_coll_gpu_post_t post;
    mca_coll_gpu_reduction_t reduction;
    mca_coll_gpu_net_staging_t *staging;
    bool on_device; /* the depot is on the GPU of all this rank's buffers */
    bool is_short;  /* one chunk, on one rail, from host memory */
    int rails;
    size_t chunks, collected, spread;
    mca_coll_gpu_buffer_t views[MCA_COLL_GPU_SIDES]; /* the stage's buffers */
    mca_coll_gpu_cursor_t input;
    mca_coll_gpu_range_t output_ranges[MCA_COLL_GPU_MAX_RANKS]; /* of a reduction, by place */
    bool delivers; /* the spread stage fills a bay, and not the output itself */
    bool copying;
    mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES]; /* of a gather's copies */
    int rc; /* a failure of this rank's, which its node has still to learn */
    int at;
};

/* Returns NULL if there is no memory. */
mca_coll_gpu_across_t *mca_coll_gpu_across_new(mca_coll_gpu_local_t *local);
void mca_coll_gpu_across_free(mca_coll_gpu_across_t *across);

/* Resumable, in the call's context, with an outcome like that of mca_coll_gpu_local_serve. It uses
 * MCA_COLL_GPU_NET_TRANSFERS tags, counting down from `tag`. */
bool mca_coll_gpu_across_serve(mca_coll_gpu_across_t *across, mca_coll_gpu_call_t *call, int tag);

/* For the courses. */

static inline bool mca_coll_gpu_has_rail(const mca_coll_gpu_across_t *across)
{
    return across->map->local_rank < across->rails;
}

static inline char *mca_coll_gpu_bay(const mca_coll_gpu_across_t *across, int slot, bool on_device)
{
    return (on_device ? across->staging->device.base : across->staging->host)
           + (size_t) slot * MCA_COLL_GPU_NET_SLOT_BYTES;
}

/* Makes one side of the stage some bytes of device memory, or with NULL of the host's. */
void mca_coll_gpu_view(mca_coll_gpu_across_t *across, int side, const char *at, size_t bytes,
                       const mca_coll_gpu_memory_t *memory);

/* The same for a range of a flight's data. */
void mca_coll_gpu_view_flight(mca_coll_gpu_across_t *across, int side,
                              const mca_coll_gpu_transfer_t *transfer, mca_coll_gpu_range_t range);

#endif
