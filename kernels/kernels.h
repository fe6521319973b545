/*
 * What the host and the kernels agree on: reductions, the layout of staging memory, the encoding
 * of programs, and each kernel's arguments. Plain C.
 */
#ifndef MCA_COLL_GPU_KERNELS_H
#define MCA_COLL_GPU_KERNELS_H

#include "base/limits.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {

    MCA_COLL_GPU_PACK = 16,      /* bytes that a thread moves at once */
    MCA_COLL_GPU_ROW = 512,      /* and that a warp does */
    MCA_COLL_GPU_FEW_INPUTS = 2, /* of a move, up to which a thread takes several packs at once */
    MCA_COLL_GPU_DEEP = 4,       /* that many */
    MCA_COLL_GPU_DEEP_COPY = 8,  /* or this many, in a long aligned copy */
    MCA_COLL_GPU_MAX_THREADS = 512, /* of a block; a multiprocessor has room for one such */
    MCA_COLL_GPU_MAX_BLOCKS = 512,
};

/* Reductions */

typedef enum {
    MCA_COLL_GPU_OP_NONE,
    MCA_COLL_GPU_OP_SUM,
    MCA_COLL_GPU_OP_PROD,
    MCA_COLL_GPU_OP_MAX,
    MCA_COLL_GPU_OP_MIN,
    MCA_COLL_GPU_OP_LAND,
    MCA_COLL_GPU_OP_LOR,
    MCA_COLL_GPU_OP_LXOR,
    MCA_COLL_GPU_OP_BAND,
    MCA_COLL_GPU_OP_BOR,
    MCA_COLL_GPU_OP_BXOR,
    MCA_COLL_GPU_OP_MAXLOC,
    MCA_COLL_GPU_OP_MINLOC,
} mca_coll_gpu_op_t;

typedef enum {
    MCA_COLL_GPU_ELEMENT_NONE,
    MCA_COLL_GPU_INT8,
    MCA_COLL_GPU_UINT8,
    MCA_COLL_GPU_INT16,
    MCA_COLL_GPU_UINT16,
    MCA_COLL_GPU_INT32,
    MCA_COLL_GPU_UINT32,
    MCA_COLL_GPU_INT64,
    MCA_COLL_GPU_UINT64,
    MCA_COLL_GPU_FLOAT16,
    MCA_COLL_GPU_BFLOAT16,
    MCA_COLL_GPU_FLOAT,
    MCA_COLL_GPU_DOUBLE,
    MCA_COLL_GPU_FLOAT_COMPLEX,
    MCA_COLL_GPU_DOUBLE_COMPLEX,
    MCA_COLL_GPU_INT16_INT,
    MCA_COLL_GPU_INT32_INT,
    MCA_COLL_GPU_INT64_INT,
    MCA_COLL_GPU_FLOAT_INT,
    MCA_COLL_GPU_DOUBLE_INT,
    MCA_COLL_GPU_FLOAT_FLOAT,
    MCA_COLL_GPU_DOUBLE_DOUBLE,
} mca_coll_gpu_element_t;

typedef struct {
    uint8_t op;      /* mca_coll_gpu_op_t */
    uint8_t element; /* mca_coll_gpu_element_t */
    uint16_t extent; /* of an element: a power of two, at most a pack */
    uint16_t mask;   /* a bit for each byte of a pack that is data and not padding */
} mca_coll_gpu_reduction_t;

#define MCA_COLL_GPU_COPY ((mca_coll_gpu_reduction_t){.extent = 1, .mask = 0xffff})

/* Completion. Each block's last act is to store its status in pinned host memory, on a cache
 * line of its own. The host sets the word back to RUNNING. */

enum {
    MCA_COLL_GPU_RUNNING,
    MCA_COLL_GPU_FINISHED,
    MCA_COLL_GPU_STOPPED, /* it was aborted, or would have had to wait and may not */
    MCA_COLL_GPU_STATUS_STRIDE = 16,
};

typedef struct {
    uint32_t abort[MCA_COLL_GPU_STATUS_STRIDE]; /* the host sets the first word to end waits */
    uint32_t status[MCA_COLL_GPU_MAX_BLOCKS][MCA_COLL_GPU_STATUS_STRIDE];
} mca_coll_gpu_signals_t;

/*
 * A kernel on the program's stream has no host that waits for it, so the next one can begin while a
 * peer's is still running. Two rules keep them apart:
 *   - such a kernel ends only after those of all peers have begun;
 *   - odd and even launches use different flags for that, and different inboxes.
 * The kernels count their launches themselves, so a graph can replay one. The blocks of a launch
 * add LAUNCH_STEP to a counter in all, each as it ends.
 */

enum {
    MCA_COLL_GPU_LAUNCH_STEP = 2 * MCA_COLL_GPU_MAX_BLOCKS
};

/* Both are in device memory, and NULL unless the kernel is on the program's stream. */
typedef struct {
    uint32_t *epoch; /* counts all launches */

    /* Counts those that no graph holds, and is NULL in the others. The last block of such a launch
     * stores its value as the status of block 0. No other status is stored. */
    uint32_t *ended;
} mca_coll_gpu_counters_t;

/*
 * A link area is memory of one process that its peers' kernels write: flags, then slots. Between
 * calls every flag is zero, because whoever awaits a flag clears it after its last value. So
 * the ranks have no sequence number to agree on.
 */

enum {
    MCA_COLL_GPU_LINK_DEPTH = 2, /* messages in flight on a link */
    MCA_COLL_GPU_SLOT_ALIGN = 128,
};

typedef struct {
    uint32_t ready[MCA_COLL_GPU_MAX_RANKS]; /* messages that each member has written here */
    uint32_t freed[MCA_COLL_GPU_MAX_RANKS]; /* messages of ours that each member has consumed */
    uint32_t entered[2][MCA_COLL_GPU_MAX_RANKS]; /* the entry barrier, of even and odd launches */
} mca_coll_gpu_lane_flags_t;

#define MCA_COLL_GPU_FLAG_BYTES (MCA_COLL_GPU_MAX_LANES * sizeof(mca_coll_gpu_lane_flags_t))

/*
 * A program is a sequence of 64-bit words.
 *
 *   move     bytes; its shape; the inputs; the outputs
 *   operand  an address, or a link's origin << ORIGIN_SHIFT | slot
 *   phase    members to receive from; members to send to; words of moves; the moves
 *   track    end lane | phases << 16 | first phase's word << 32; rounds | piece << 32
 *   member   its link area as seen from here; our link area that it writes
 *
 * A move reduces its inputs in order and writes the result to every output.
 */

typedef struct {
    uint16_t inputs, outputs;
    uint8_t skew;   /* of the data in a slot, so that slots are aligned like the buffers */
    uint8_t lead;   /* bytes of the first pack that lie before the data */
    uint8_t loads;  /* the low bits of the addresses of the inputs' packs, or-ed together */
    uint8_t stores; /* the same of the outputs */
} mca_coll_gpu_shape_t;

/* What an operand counts from. Add the member to the origin of a link. */
enum {
    MCA_COLL_GPU_ADDRESS,
    MCA_COLL_GPU_FROM_MEMBER,
    MCA_COLL_GPU_TO_MEMBER = MCA_COLL_GPU_FROM_MEMBER + MCA_COLL_GPU_MAX_RANKS,
    MCA_COLL_GPU_ORIGINS = MCA_COLL_GPU_TO_MEMBER + MCA_COLL_GPU_MAX_RANKS,
    MCA_COLL_GPU_ORIGIN_SHIFT = 56,
};

/* An address with the same low bits as the operand's data. */
static inline unsigned mca_coll_gpu_alignment_of(uint64_t operand, unsigned skew)
{
    return 0 == operand >> MCA_COLL_GPU_ORIGIN_SHIFT ? (unsigned) operand : skew;
}

/* Fills in the shape of a move that has its operands. Packs are aligned with the first output,
 * provided that they then hold whole elements. */
static inline void mca_coll_gpu_shape_move(uint64_t *move, mca_coll_gpu_shape_t shape,
                                           unsigned extent)
{
    const uint64_t *inputs = move + 2, *outputs = inputs + shape.inputs;
    const unsigned first = mca_coll_gpu_alignment_of(outputs[0], shape.skew);
    const unsigned lead = 0 == (first & (extent - 1)) ? first % MCA_COLL_GPU_PACK : 0;
    unsigned loads = 0, stores = 0;

    for (int i = 0; i < shape.inputs; ++i) {
        loads |= mca_coll_gpu_alignment_of(inputs[i], shape.skew) - lead;
    }
    for (int i = 0; i < shape.outputs; ++i) {
        stores |= mca_coll_gpu_alignment_of(outputs[i], shape.skew) - lead;
    }
    shape.lead = lead;
    shape.loads = loads % MCA_COLL_GPU_PACK;
    shape.stores = stores % MCA_COLL_GPU_PACK;
    __builtin_memcpy(&move[1], &shape, sizeof(shape));
}

/*
 * The strided kernels only copy, but their operands can be data with regular gaps. Their moves are
 *
 *   move     bytes; its shape; one input; the outputs; strides that no earlier move has
 *   operand  as above; the first of its packed bytes | the word of its strides << STRIDES_SHIFT
 *   strides  the run; then stride and count of each dimension, up to one whose count is 0
 *
 * An operand whose strides are at word 0 has no gaps.
 */

enum {
    MCA_COLL_GPU_MAX_DIMENSIONS = 4,
    MCA_COLL_GPU_STRIDES_SHIFT = 48,
    MCA_COLL_GPU_STRIDED_OPERAND_WORDS = 2,
};

/* Where the bytes of a datatype's elements lie: in runs, repeated along nested dimensions. The last
 * dimension goes on for ever, so the number of elements is no part of it. */
typedef struct {
    uint64_t run; /* bytes; 0 if there are no gaps */
    struct {
        uint64_t stride, count;
    } dimensions[MCA_COLL_GPU_MAX_DIMENSIONS];
} mca_coll_gpu_strides_t;

typedef struct {
    uint16_t operands;
    uint16_t words; /* of the whole move */
    uint8_t skew;
    uint8_t
        unit; /* bytes that a thread moves at once. All addresses and runs are multiples of it. */
    uint16_t swaps; /* the one output's old contents go to the input */
} mca_coll_gpu_strided_shape_t;

enum {
    MCA_COLL_GPU_MOVE_WORDS = 2,
    MCA_COLL_GPU_PHASE_WORDS = 3,
    MCA_COLL_GPU_TRACK_WORDS = 2,
    MCA_COLL_GPU_MEMBER_WORDS = 2,
    MCA_COLL_GPU_DIRECT_WORDS = 112,
    MCA_COLL_GPU_PIPELINE_WORDS = 224,
};

/* Runs moves between addresses, each spread over the whole grid or taken by its blocks in tiles. It
 * waits in its entry barrier until the kernels of all members have begun, and on the program's
 * stream also until they have done their work. They must then have the same grid. */
typedef struct {
    mca_coll_gpu_counters_t counters;
    mca_coll_gpu_signals_t *signals; /* NULL if the host waits for the stream */
    const uint64_t *far;             /* the program, where it does not fit `near` */
    uint32_t *tile_counter;          /* counts tiles, and is 0 between launches; NULL for none */
    mca_coll_gpu_reduction_t reduction;
    uint8_t members; /* whose words follow the moves; 0 for no entry barrier */
    uint8_t member;
    uint32_t tile_bits; /* a tile has 2 to this power bytes */
    uint32_t words;     /* of moves */
    uint64_t near[MCA_COLL_GPU_DIRECT_WORDS];
} mca_coll_gpu_direct_args_t;

/* Runs tracks. A lane is a block's share of a track: it goes through the track's phases once a
 * round, moving one piece of each move, and talks only to the same lane of other members. */
typedef struct {
    mca_coll_gpu_counters_t counters;
    mca_coll_gpu_signals_t *signals;
    const uint64_t *far;
    uint32_t *cursors; /* where each lane stopped; NULL if the kernel may wait */
    mca_coll_gpu_reduction_t reduction;
    uint8_t resume; /* start from the cursors */
    uint8_t members;
    uint8_t member;
    uint32_t lanes;
    uint32_t slots; /* in a message */
    uint32_t pitch; /* between slots */
    uint32_t tracks_at;
    uint32_t members_at;
    uint64_t near[MCA_COLL_GPU_PIPELINE_WORDS];
} mca_coll_gpu_pipeline_args_t;

/* Exchanges short inputs with a flag inside each 8-byte store, then reduces or gathers. An inbox
 * has a row for each rank, and is all zero between calls. That of odd launches lies just before the
 * other. */
enum {
    MCA_COLL_GPU_INWORD_RANKS = 16,
    MCA_COLL_GPU_INWORD_BYTES = 32 * 1024,
    MCA_COLL_GPU_INWORD_ROW = 2 * MCA_COLL_GPU_INWORD_BYTES,
    MCA_COLL_GPU_INBOX_BYTES = MCA_COLL_GPU_INWORD_RANKS * MCA_COLL_GPU_INWORD_ROW,
    MCA_COLL_GPU_INWORD_THREADS = 128,
};

typedef struct {
    mca_coll_gpu_counters_t counters;
    mca_coll_gpu_signals_t *signals;
    const char *input;
    mca_coll_gpu_reduction_t reduction; /* with no operation, the kernel gathers */
    uint8_t ranks;
    uint8_t rank;
    uint32_t longest;
    uint32_t wanted_from, wanted_to; /* the bytes of a reduction that go to the output */
    struct {
        char *inbox;
        char *output; /* for that rank's input, or NULL; a reduction uses rank 0's */
        uint32_t bytes;
    } of[MCA_COLL_GPU_INWORD_RANKS];
} mca_coll_gpu_inword_args_t;

/* Of any kernel that tells the host when it has ended. */
typedef union {
    mca_coll_gpu_counters_t counters; /* with which each begins */
    mca_coll_gpu_direct_args_t direct;
    mca_coll_gpu_pipeline_args_t pipeline;
    mca_coll_gpu_inword_args_t inword;
} mca_coll_gpu_kernel_args_t;

/* Copies scattered runs of bytes to or from a packed buffer. */
typedef struct {
    char *at;
    uint32_t packed_at;
    uint32_t bytes;
} mca_coll_gpu_run_t;

typedef struct {
    const mca_coll_gpu_run_t *runs;
    char *packed;
    uint32_t count;
    uint32_t unpack;
} mca_coll_gpu_scatter_args_t;

enum {
    MCA_COLL_GPU_SCATTER_GROUP = 16, /* threads to a run */
    MCA_COLL_GPU_SCATTER_THREADS = 64,
};

/* Writes a part of a long program to device memory. Unlike a copy, it needs no host memory that
 * must last until the stream, or a graph, gets to it. */
enum {
    MCA_COLL_GPU_UPLOAD_WORDS = 256,
    MCA_COLL_GPU_UPLOAD_THREADS = 64,
};

typedef struct {
    uint64_t *to;
    uint32_t count;
    uint64_t words[MCA_COLL_GPU_UPLOAD_WORDS];
} mca_coll_gpu_upload_args_t;

/* What to pass to the runtime's launch call. */
const void *mca_coll_gpu_direct_kernel(void);
const void *mca_coll_gpu_lean_direct_kernel(void);
const void *mca_coll_gpu_pipeline_kernel(void);
const void *mca_coll_gpu_strided_direct_kernel(void);
const void *mca_coll_gpu_strided_pipeline_kernel(void);
const void *mca_coll_gpu_inword_kernel(void);
const void *mca_coll_gpu_stream_inword_kernel(void);
const void *mca_coll_gpu_scatter_kernel(void);
const void *mca_coll_gpu_upload_kernel(void);

#ifdef __cplusplus
}
#endif

#endif
