/*
 * What one of our pools has mapped of a peer: its staging memory, its link area and its exports.
 * These functions work in that pool's context, under a claim of the pools.
 */
#ifndef MCA_COLL_GPU_NODE_VIEW_H
#define MCA_COLL_GPU_NODE_VIEW_H

#include "device/virtual.h"
#include "node/board.h"
#include "node/process.h"

/* The staging memory of one of a peer's pools. */
typedef struct {
    uint32_t generation;
    int rc; /* of opening it */
    char *staging;
    mca_coll_gpu_link_t link;
} mca_coll_gpu_connection_t;

typedef struct {
    uint32_t serial; /* 0 until it is wholly mapped */
    char *base;
    mca_coll_gpu_virtual_import_t pieces;
} mca_coll_gpu_import_t;

typedef struct {
    mca_coll_gpu_context_t context;
    mca_coll_gpu_process_t *process;
    mca_coll_gpu_connection_t connections[MCA_COLL_GPU_MAX_POOLS]; /* by the peer's pool */
    char *area; /* its host link area, as our kernels address it; NULL until it is pinned */

    unsigned retirements;           /* that we have acted on */
    unsigned noticed_retirements;   /* that the helper thread found in its last sweep */
    mca_coll_gpu_import_t *imports; /* by slot, as far as any has been used */
    int import_count;
} mca_coll_gpu_view_t;

/* Opens the staging memory of that generation of the peer's pools, and learns its link to our GPU.
 */
const mca_coll_gpu_connection_t *mca_coll_gpu_view_connect(mca_coll_gpu_view_t *view,
                                                           const mca_coll_gpu_gpu_id_t *our_gpu,
                                                           uint32_t generation);

int mca_coll_gpu_view_pin_area(mca_coll_gpu_view_t *view);

static inline bool mca_coll_gpu_view_lacks(const mca_coll_gpu_view_t *view,
                                           const mca_coll_gpu_export_ref_t *ref)
{
    return 0 != ref->serial
           && (ref->slot >= view->import_count || ref->serial != view->imports[ref->slot].serial);
}

/* Maps an export that the view lacks. For virtual memory it only reserves the addresses. */
int mca_coll_gpu_view_map(mca_coll_gpu_view_t *view, const mca_coll_gpu_export_ref_t *ref);

/* After that, maps its next piece. With the last one the view has the export. */
int mca_coll_gpu_view_map_piece(mca_coll_gpu_view_t *view, const mca_coll_gpu_export_ref_t *ref,
                                int file, size_t bytes);

static inline char *mca_coll_gpu_view_address(const mca_coll_gpu_view_t *view,
                                              const mca_coll_gpu_export_ref_t *ref)
{
    return 0 == ref->serial ? NULL
                            : (char *) ((uintptr_t) view->imports[ref->slot].base + ref->offset);
}

void mca_coll_gpu_view_unmap(mca_coll_gpu_view_t *view, int slot);

/* This one pushes the context itself, if the peer has retired anything. */
void mca_coll_gpu_view_close_retired(mca_coll_gpu_view_t *view);

/* The same for the helper thread's sweep: it closes nothing unless something has been waiting since
 * the sweep before. */
void mca_coll_gpu_view_close_overdue(mca_coll_gpu_view_t *view);

/* This pushes the context too. Unless the context is `alive`, a reset has closed what was opened by
 * IPC. The link area stays pinned. */
void mca_coll_gpu_view_close(mca_coll_gpu_view_t *view, bool alive);

#endif
