/*
 * Maps the posted exports that are virtual memory. Their owners send a descriptor for each piece,
 * one piece between two votes. So a process never has more descriptors open for this than its node
 * has ranks, however many pieces there are.
 */
#ifndef MCA_COLL_GPU_NODE_PIECES_H
#define MCA_COLL_GPU_NODE_PIECES_H

#include "node/node.h"

typedef struct {
    uint64_t failed_ranks; /* the result: those whose exports some rank could not map */

    int at, side_at, side;
    uint64_t lacking;        /* ranks whose export of this side we have asked for */
    uint64_t failed;         /* those of them that we cannot map */
    uint64_t askers, unsent; /* ranks that have asked for ours; those that still lack this piece */
    size_t piece, piece_bytes;
    int file;
    bool export_failed;
} mca_coll_gpu_pieces_t;

/* Resumable, on all ranks of the node, under a claim of the pools. This rank maps the exports of
 * `ranks`. An owner refuses an export that could not be mapped. */
bool mca_coll_gpu_map_pieces(mca_coll_gpu_pieces_t *state, mca_coll_gpu_node_t *node,
                             uint64_t ranks);

#endif
