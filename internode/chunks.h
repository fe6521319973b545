/*
 * The state of a call across nodes. The call is cut into chunks, and each takes three stages:
 *   1. The node reduces or gathers the chunk, and leaves a slice with the rank of each rail.
 *   2. Each rail's ranks exchange their slices over the PML.
 *   3. They give the result to the other ranks of their nodes.
 * A rail is the ranks that have the same local rank on their nodes. Several chunks are under way at
 * once, so the stages overlap.
 *
 * Rails, chunks and tags depend only on the map of nodes, the parameters and the call's sizes. Each
 * rank decides alone whether it keeps its slices on the GPU or the host, so only the ranks of one
 * node have to agree about memory.
 */
#ifndef MCA_COLL_GPU_INTERNODE_CHUNKS_H
#define MCA_COLL_GPU_INTERNODE_CHUNKS_H

#include "intranode/run.h"
#include "net/transfer.h"

typedef struct mca_coll_gpu_internode_t mca_coll_gpu_internode_t;

/* What differs between a reduction and a gather. `before_exchange` and `after_exchange` describe
 * stages 1 and 3, and the former also sets up the chunk's transfer. `unpack` copies a chunk from
 * its slot to the output, if stage 3 has left it there. `end` may be NULL. Copies that any of these
 * starts are done when the streams are idle. */
typedef struct {
    void (*begin)(mca_coll_gpu_internode_t *internode); /* counts the chunks */
    void (*before_exchange)(mca_coll_gpu_internode_t *internode, size_t chunk,
                            mca_coll_gpu_transfer_t *transfer);
    void (*after_exchange)(mca_coll_gpu_internode_t *internode, size_t chunk,
                           mca_coll_gpu_transfer_t *transfer);
    void (*unpack)(mca_coll_gpu_internode_t *internode, size_t chunk,
                   mca_coll_gpu_transfer_t *transfer);
    void (*end)(mca_coll_gpu_internode_t *internode);
} mca_coll_gpu_chunk_stages_t;

extern const mca_coll_gpu_chunk_stages_t mca_coll_gpu_reduction_stages, mca_coll_gpu_gather_stages;

/* A node's shares in a gather, as one sequence of bytes. */
typedef struct {
    size_t bytes;
    mca_coll_gpu_cursor_t cursor;
} mca_coll_gpu_node_share_t;

struct mca_coll_gpu_internode_t {
    mca_coll_gpu_intranode_t *intranode;
    bool stage_ended; /* on the helper thread, since the call was last resumed in MPI */
    const mca_coll_gpu_map_t *map;
    mca_coll_gpu_transfer_t transfers[MCA_COLL_GPU_NET_TRANSFERS];
    mca_coll_gpu_node_share_t *node_shares;

    /* The call under way. */
    mca_coll_gpu_call_t *call;
    const mca_coll_gpu_chunk_stages_t *stages;
    mca_coll_gpu_post_t post;
    mca_coll_gpu_reduction_t reduction;
    mca_coll_gpu_net_staging_t *staging;
    bool on_device; /* the network staging is on the GPU of all this rank's buffers */
    bool is_short;  /* one chunk, on one rail, from host memory */
    int rails;
    size_t chunks, started, finished;
    mca_coll_gpu_buffer_t stage_buffers[MCA_COLL_GPU_SIDES]; /* the stage's buffers */
    mca_coll_gpu_cursor_t input;
    mca_coll_gpu_range_t output_ranges[MCA_COLL_GPU_MAX_RANKS]; /* of a reduction, by local rank */
    bool unpacks; /* stage 3 fills a slot, and not the output itself */
    bool copying;
    mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES]; /* of a gather's copies */
    mca_coll_gpu_wait_notice_t notice;
    int rc; /* a failure of this rank's, which its node has still to learn */
    int at;
};

static inline bool mca_coll_gpu_has_rail(const mca_coll_gpu_internode_t *internode)
{
    return internode->map->local_rank < internode->rails;
}

static inline char *mca_coll_gpu_net_slot(const mca_coll_gpu_internode_t *internode, int slot,
                                          bool on_device)
{
    return (on_device ? internode->staging->device.base : internode->staging->host)
           + (size_t) slot * MCA_COLL_GPU_NET_SLOT_BYTES;
}

/* Makes one side of the stage some bytes of device memory, or with NULL of the host's. */
void mca_coll_gpu_set_stage_buffer(mca_coll_gpu_internode_t *internode, int side, const char *at,
                                   size_t bytes, const mca_coll_gpu_memory_t *memory);

/* The same for a range of a transfer's data. */
void mca_coll_gpu_set_stage_buffer_in_transfer(mca_coll_gpu_internode_t *internode, int side,
                                               const mca_coll_gpu_transfer_t *transfer,
                                               mca_coll_gpu_range_t range);

#endif
