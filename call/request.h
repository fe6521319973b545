/* The request of a nonblocking or persistent call: the steps of a blocking one, taken by progress.
 * Neither a start nor a step drives progress: Open MPI might then start a collective of its own, on
 * some ranks before ours and on others after it. */
#ifndef MCA_COLL_GPU_REQUEST_H
#define MCA_COLL_GPU_REQUEST_H

#include "call/below.h"
#include "call/channel.h"
#include "call/shadow.h"

/* How a request is to be served. */
typedef struct {
    enum {
        MCA_COLL_GPU_GOES_BELOW,
        MCA_COLL_GPU_BY_CHANNEL,
        MCA_COLL_GPU_EITHER, /* by the channel if that is hot when its turn comes */
    } way;
    mca_coll_gpu_channel_t *channel; /* in which it takes a turn; NULL for its own, if it asks */
    bool asks;                       /* in its turn, whether any rank has `seen_device` */
    bool seen_device;
} mca_coll_gpu_passage_t;

typedef struct mca_coll_gpu_request_t {
    ompi_coll_base_nbc_request_t super;
    struct mca_coll_gpu_request_t *next; /* among the active ones */
    mca_coll_gpu_call_t call;
    mca_coll_gpu_passage_t passage;
    mca_coll_gpu_channel_t own_channel;
    int tag;
    ompi_request_t *below; /* NULL if the channel is sure to serve */
    bool deferred;         /* `below` is persistent, and is started in a step */
    mca_coll_gpu_shadow_t shadow;
    mca_coll_gpu_count_t *counts; /* these are copies of the caller's */
    mca_coll_gpu_displacement_t *displacements;
    size_t array_room;

    unsigned turn;
    mca_coll_gpu_logical_or_t poll;
    bool by_channel;
    int at, ask_at;
} mca_coll_gpu_request_t;

/* A nonblocking call starts here. Returns an MPI error. */
int mca_coll_gpu_request_new(const mca_coll_gpu_call_t *call, mca_coll_gpu_below_t *below,
                             mca_coll_gpu_passage_t passage, int tag, ompi_request_t **handle);

/* Resumable. The result is in the call's outcome. */
bool mca_coll_gpu_request_step(mca_coll_gpu_request_t *request);

void mca_coll_gpu_requests_open(void);
void mca_coll_gpu_requests_close(void);

#endif
