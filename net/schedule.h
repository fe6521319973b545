/*
 * Who sends what to whom between nodes in a long call. These are pure functions, which the
 * simulator and the tests play out too.
 *
 * A chunk is a range of the call's data. Each rail has a slice of it, and a slice is cut into
 * strands, which take their steps independently. With N nodes:
 *
 *   schedule   serves                        a node sends          messages of a strand
 *   HALVING    allreduce                     2 (N - 1) / N of it   4 log2 N
 *   RING       allgather, reduce-scatter     (N - 1) / N of it     2
 *   TREES      the same, and one root        all of it, once       3, and those with owners
 *   LINEAR     gather, scatter               its own parts         those with owners
 *
 * Usually a chunk's slices lie end to end. But in a RING of equal parts among equal nodes they are
 * one part apart, so that each rail carries the parts of its own ranks. Then a part does not have
 * to cross its node's links on its way between its owner and the rails.
 *
 * TREES are two binary trees with one root. Every other node is a leaf in one of them, and the
 * strands take them in turn. Owners that are not the root send their parts there first, or get them
 * from there in the end. In a reduction into equal parts, the second tree has the next node for its
 * root, so that no node has to reduce every strand.
 */
#ifndef MCA_COLL_GPU_NET_SCHEDULE_H
#define MCA_COLL_GPU_NET_SCHEDULE_H

#include "call/outcome.h"
#include "net/parts.h"

enum {
    MCA_COLL_GPU_MAX_WINDOW = 20, /* chunks under way at once */
    MCA_COLL_GPU_MAX_STRANDS = 8,
    MCA_COLL_GPU_SCHEDULE_TAGS = MCA_COLL_GPU_MAX_WINDOW * MCA_COLL_GPU_MAX_STRANDS,
};

/* All that a schedule depends on. It is the same on all ranks. */
typedef struct {
    const mca_coll_gpu_map_t *map;
    mca_coll_gpu_parts_t sources; /* if all ranks have all, the call reduces */
    mca_coll_gpu_parts_t destinations;
    size_t unit;       /* at whose multiples the data may be cut */
    size_t most_slice; /* bytes */
    size_t most_chunk; /* SIZE_MAX, unless some rank packs a whole chunk, which must have no gaps */
    size_t room;       /* for the slots of all chunks that are under way */
    bool in_place;     /* results overwrite the beginning of the input */
} mca_coll_gpu_demand_t;

typedef struct {
    mca_coll_gpu_demand_t demand;
    mca_coll_gpu_schedule_kind_t kind;
    int rails, strands;
    int window;
    size_t chunks;
    size_t slice_bytes; /* at most. A chunk has `rails` times as many. */
    size_t slot_bytes;  /* a slice, and in a reduction scratch memory for what comes in */
    size_t slice_pitch; /* from the start of a slice to the next, or 0 if they lie end to end */
    int root;           /* the node, of TREES and LINEAR */
    int lanes;          /* chunks that go round a RING side by side */
} mca_coll_gpu_schedule_t;

/* Chooses a schedule and its sizes (net/choice.c). */
void mca_coll_gpu_choose_schedule(mca_coll_gpu_schedule_t *schedule,
                                  const mca_coll_gpu_demand_t *demand);

static inline bool mca_coll_gpu_schedule_reduces(const mca_coll_gpu_schedule_t *schedule)
{
    return mca_coll_gpu_all_have_all(&schedule->demand.sources);
}

/* In a reducing RING of two nodes, a chunk with an even number is only sent. So the window is even,
 * and only its odd slots have scratch memory. */
static inline bool mca_coll_gpu_slots_are_paired(const mca_coll_gpu_schedule_t *schedule)
{
    return MCA_COLL_GPU_SCHEDULE_RING == schedule->kind && 2 == schedule->demand.map->nodes
           && mca_coll_gpu_schedule_reduces(schedule);
}

/* Where a slot begins in the room. That is also the size of all slots before it. */
static inline size_t mca_coll_gpu_slot_at(const mca_coll_gpu_schedule_t *schedule, size_t slot)
{
    const size_t without_scratch = mca_coll_gpu_slots_are_paired(schedule) ? (slot + 1) / 2 : 0;

    return without_scratch * schedule->slice_bytes
           + (slot - without_scratch) * schedule->slot_bytes;
}

/* A node's chunk of that number, from its first slice to its last. It may be empty. Only in a RING
 * do the nodes differ. */
mca_coll_gpu_range_t mca_coll_gpu_chunk_range(const mca_coll_gpu_schedule_t *schedule, int node,
                                              size_t number);

/* In a RING: the node whose parts that chunk belongs to. */
int mca_coll_gpu_ring_owner(const mca_coll_gpu_schedule_t *schedule, int node, size_t number);

static inline mca_coll_gpu_range_t mca_coll_gpu_slice_range(const mca_coll_gpu_schedule_t *schedule,
                                                            mca_coll_gpu_range_t chunk, int rail)
{
    const size_t pitch = schedule->slice_pitch;

    return 0 != pitch && 0 != chunk.bytes
               ? (mca_coll_gpu_range_t){chunk.at + rail * pitch,
                                        chunk.bytes - (schedule->rails - 1) * pitch}
               : part_of(chunk, rail, schedule->rails, schedule->demand.unit);
}

/* No message if its range is empty. Ranges are within the slice. */
typedef struct {
    int node, tag;
    mca_coll_gpu_range_t range;
    size_t scratch_at; /* where behind the slice it arrives, if it is to be reduced */
} mca_coll_gpu_message_t;

/* A step begins when the receives of the one before have ended and been reduced. It waits for
 * earlier sends only if it receives without reducing. Two messages for one range are reduced in
 * their order, and this node's data last. */
typedef struct {
    mca_coll_gpu_message_t in[2], out[2];
    bool reduces;

    /* In the first step: what the strand may send of this node's data before reducing into it. */
    mca_coll_gpu_range_t unreduced[2];
} mca_coll_gpu_step_t;

typedef struct {
    int node;
    size_t chunk;
    int index;
    size_t slice_at;            /* within the call's data */
    mca_coll_gpu_range_t range; /* within the slice */
    size_t pitch;               /* between the slice's strands */

    /* How far it has come. */
    int steps, phase;
    size_t position;
} mca_coll_gpu_strand_t;

mca_coll_gpu_strand_t mca_coll_gpu_strand(const mca_coll_gpu_schedule_t *schedule, int node,
                                          int rail, size_t chunk, int index);

/* Returns false after the strand's last step. */
bool mca_coll_gpu_next_step(const mca_coll_gpu_schedule_t *schedule, mca_coll_gpu_strand_t *strand,
                            mca_coll_gpu_step_t *step);

#endif
