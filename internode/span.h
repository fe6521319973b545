/* What all steps of a call that spans nodes know about it, and the small things that all do. */
#ifndef MCA_COLL_GPU_INTERNODE_SPAN_H
#define MCA_COLL_GPU_INTERNODE_SPAN_H

#include "device/pack.h"
#include "intranode/run.h"
#include "net/hypercube.h"
#include "net/reservation.h"
#include "net/schedule.h"
#include "net/staging.h"

/* Host memory that is kept from call to call, and only grows. */
typedef struct {
    char *base;
    size_t bytes;
} mca_coll_gpu_scratch_t;

/* Where a long call keeps its data between nodes. Each rank decides that alone. */
typedef enum {
    MCA_COLL_GPU_ON_HOST,   /* and the CPU reduces */
    MCA_COLL_GPU_IN_PINNED, /* where kernels work in it, but no other rank's can */
    MCA_COLL_GPU_MIRRORED,  /* on the GPU, with a copy in pinned memory for the PML */
    MCA_COLL_GPU_ON_GPU,
} mca_coll_gpu_residence_t;

/* This rank's part of the network staging, or memory that stands in for it. */
typedef struct {
    mca_coll_gpu_residence_t residence;
    char *host, *host_on_device, *device;
} mca_coll_gpu_room_t;

typedef struct {
    mca_coll_gpu_intranode_t *intranode;
    const mca_coll_gpu_map_t *map;
    mca_coll_gpu_hypercube_t cube;
    mca_coll_gpu_scratch_t offsets; /* of uneven parts */

    /* The call under way. */
    mca_coll_gpu_call_t *call;
    int tag;
    mca_coll_gpu_net_sizes_t sizes; /* as they were when it began */
    mca_coll_gpu_post_t post;
    mca_coll_gpu_reduction_t reduction;
    mca_coll_gpu_parts_t sources, destinations; /* an all-to-all has none */
    mca_coll_gpu_net_staging_t *staging;
    mca_coll_gpu_reservation_t reservation; /* of a long call */
    bool on_device; /* the staging is on the GPU of all this rank's buffers */
    mca_coll_gpu_stream_t streams[MCA_COLL_GPU_SIDES]; /* for packing, once that has begun */
    mca_coll_gpu_wait_notice_t notice;

    /* A failure that only this rank knows of, with its cause in the node. One that the whole node
     * knows of is in the call's outcome. */
    int rc;
    bool stage_ended; /* on the helper thread, since the call was last resumed in MPI */
} mca_coll_gpu_span_t;

static inline bool mca_coll_gpu_has_failed(const mca_coll_gpu_span_t *span)
{
    return OMPI_SUCCESS != span->rc || OMPI_SUCCESS != span->call->outcome.rc;
}

/* Keeps this rank's first failure, with the latest cause. */
void mca_coll_gpu_note_failure(mca_coll_gpu_span_t *span, int rc);

/* Notes a failure if messages have failed, or have come empty. A rank that has failed sends empty
 * ones, so that no node waits for ever, and none takes a part of the data for the whole. */
void mca_coll_gpu_check_messages(mca_coll_gpu_span_t *span,
                                 const mca_coll_gpu_exchange_t *exchange);

/* Whether the messages have ended. If not, it may give the notice that they wait for that rank. */
bool mca_coll_gpu_await_messages(mca_coll_gpu_span_t *span, mca_coll_gpu_exchange_t *exchange,
                                 int peer);

/* For messages under the tag of the call's channel. */
static inline mca_coll_gpu_exchange_t mca_coll_gpu_messages(const mca_coll_gpu_span_t *span)
{
    return (mca_coll_gpu_exchange_t){.comm = span->call->args.comm, .tag = span->tag};
}

/* A schedule's tag of that number. All long calls of a communicator share those, one at a time. */
static inline int mca_coll_gpu_schedule_tag(const mca_coll_gpu_span_t *span, int number)
{
    return span->call->schedule_tag - number;
}

/* For a failure that other nodes cannot be told of, since they are waiting for messages that this
 * rank cannot send. */
void mca_coll_gpu_abort_job(const mca_coll_gpu_span_t *span, const char *cause);

/* Call it after posting messages of a schedule. With fault tolerance their peers learn by
 * themselves. */
void mca_coll_gpu_check_posted(const mca_coll_gpu_span_t *span,
                               const mca_coll_gpu_exchange_t *exchange);

/* Notes a failure if there is no memory. What it held may be lost. */
bool mca_coll_gpu_grow(mca_coll_gpu_span_t *span, mca_coll_gpu_scratch_t *scratch, size_t bytes);

/* Whole elements, and whole cache lines where both can be had. */
size_t mca_coll_gpu_unit_of(const mca_coll_gpu_span_t *span);

/* The parts that a buffer's blocks make of its packed form, if block i belongs to rank i. Uneven
 * ones last until this is called again. */
mca_coll_gpu_parts_t mca_coll_gpu_blocks_as_parts(mca_coll_gpu_span_t *span,
                                                  const mca_coll_gpu_buffer_t *buffer);

/* Poll it before the first packer of a call. It waits for the program's work on the buffers. */
bool mca_coll_gpu_ready_to_pack(mca_coll_gpu_span_t *span);

/* For the input or the output. `memory` holds the packed bytes, and is NULL for the host's. */
mca_coll_gpu_packer_t mca_coll_gpu_packer_for(const mca_coll_gpu_span_t *span, int side,
                                              const mca_coll_gpu_memory_t *memory);

/* Copies the next bytes of a cursor, with a packer of their own. */
void mca_coll_gpu_pack(mca_coll_gpu_span_t *span, int side, mca_coll_gpu_cursor_t *cursor,
                       char *packed, size_t bytes, const mca_coll_gpu_memory_t *memory);

/* Whether the packers' copies have ended. */
bool mca_coll_gpu_copies_done(mca_coll_gpu_span_t *span);

#endif
