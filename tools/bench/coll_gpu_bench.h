/*
 * coll_gpu_bench times collectives on GPU buffers. It is a plain MPI program, so that one binary
 * measures coll/gpu and its peers. A section below is the interface of the file that it names.
 */
#ifndef COLL_GPU_BENCH_H
#define COLL_GPU_BENCH_H

#include <stdbool.h>
#include <stddef.h>

#include "device/vendor.h"
#include "tools/forms.h"

#define LENGTH(array) ((int) (sizeof(array) / sizeof((array)[0])))

/* options.c: the command line. */

enum {
    MAX_SIZES = 64,
    MAX_COLLECTIVES = 32
};
typedef enum {
    COUNTS_EVEN,
    COUNTS_SKEWED,
    COUNTS_ONE_OWNER,
    COUNTS_KINDS
} counts_t;
typedef enum {
    BUFFERS_REUSED,
    BUFFERS_ROTATING,
    BUFFERS_FRESH,
    BUFFERS_MANY
} buffers_t;
typedef enum {
    MEMORY_DEVICE,
    MEMORY_POOL,
    MEMORY_HOST,
    MEMORY_ROUNDED,
    MEMORY_ARENA,
    MEMORY_VIRTUAL
} memory_t;
typedef enum {
    BACKEND_MPI,
    BACKEND_NCCL,
    BACKEND_STAGED
} backend_t;

/* Beyond MPI's three forms: blocking calls that a stream orders, queued there or replayed. */
enum {
    QUEUED = FORMS,
    REPLAYED,
    ALL_FORMS
};

extern const char *const counts_names[], *const buffers_names[], *const memory_names[];
extern const char *const backend_names[], *const form_names[];

typedef struct {
    size_t sizes[MAX_SIZES]; /* in bytes, ascending */
    int size_count;
    size_t smallest[MAX_COLLECTIVES]; /* by row of collectives[]; 0 leaves the row out */
    bool counts[COUNTS_KINDS];
    bool forms[ALL_FORMS];
    buffers_t buffers;
    memory_t memory;
    backend_t backend;
    const char *nccl_library, *output;
    double budget, give_up; /* seconds */
    size_t floor_bytes, arena_bytes;
    int tests; /* during overlapped work */
    bool in_place, write_input, staging_copy, bar_read, overlap, beside_kernel, csv, help;
} options_t;

extern options_t options;
extern const char options_usage[];

/* Fills options, and returns NULL or what is wrong with them. */
const char *options_parse(int argc, char **argv);

/* job.c: the ranks, their GPUs, and giving up. */

typedef struct {
    int rank, ranks;
    int sharers;                /* the ranks on rank 0's GPU */
    unsigned seed;              /* of the latest checked call, the same on all ranks */
    MPI_Comm world;             /* of the other collectives: MPI_COMM_WORLD, or a part of it */
    MPI_Comm control;           /* for the benchmark's own messages, all in host memory */
    MPI_Comm halo;              /* of the neighbourhood collectives */
    hipStream_t stream;         /* non-blocking */
    MPI_Comm bound, bound_halo; /* duplicates on that stream, if a form needs them */
} job_t;

extern job_t job;

/* In job.halo, block i goes to the rank that is halo_distance(i) further round. */
enum {
    NEIGHBOURS = 4
};

static inline int halo_distance(int block)
{
    return (block % 2 ? -1 : 1) * (1 + block / 2);
}

static inline int rank_at(int distance)
{
    return (job.rank + distance + NEIGHBOURS * job.ranks) % job.ranks;
}

#define GPU(call) job_require(call, #call)

int job_local_rank(void);
bool job_has_gpu(void);

/* Prints the usage once on each node. Returns the exit status, which is 0 if that was asked for. */
int job_usage(const char *usage, const char *argument);

void job_start(bool use_gpu);

/* From now on the job is these ranks, all of which call this. No problem may exist. */
void job_move_to(MPI_Comm world);

void job_finish(void);
_Noreturn void job_abort(const char *format, ...) __attribute__((format(printf, 1, 2)));
void job_require(hipError_t status, const char *call);
void *job_malloc(size_t bytes);

/* collectives.c: what each collective is given, what it must return, and how it is called. */

/* The blocks that a rank sends to others, or receives from them. */
typedef struct {
    int count;
    int *peers, *counts, *displs;
    int *origins;      /* of those received: where they lie in their senders' buffers */
    MPI_Aint *offsets; /* the displacements in bytes */
    int *byte_displs;
    MPI_Datatype *types;
} blocks_t;

/* One collective at one size. Lengths and offsets count floats. */
typedef struct {
    const struct collective *collective;
    int total;
    counts_t spread;
    int *counts, *displs;
    blocks_t sent, received;
    int width; /* of a transposed block */
    int send_count, recv_count;
    int send_offset; /* where this rank's input lies in the whole, and so where it is in place */
    int recv_offset; /* where its result lies in the whole */
    bool in_place;
    form_t form;
    int chosen_form; /* of ALL_FORMS */
    MPI_Comm comm;
    MPI_Request request;
} problem_t;

/* Writes elements first to first + count - 1 of a buffer. The seed varies all of them. */
typedef void pattern_fn(const problem_t *problem, unsigned seed, int first, int count, float *to);

/* In place, send is NULL. */
typedef void call_fn(problem_t *problem, const float *send, float *recv);

typedef struct collective {
    const char *name;
    bool has_counts;
    bool may_be_in_place;
    void (*shape)(problem_t *problem);
    pattern_fn *expected;
    double (*traffic)(void); /* what one GPU must read and write, in multiples of the size */
    call_fn *mpi,
        *nccl; /* they leave their work with the request, or with job.stream; NCCL may lack it */
    bool on_one_node; /* coll/gpu has kernels for it only there */
    bool on_halo;
} collective_t;

extern const collective_t *const collectives[];
extern const int collective_count;

/* Every call has rank 0 as its root. */
#define START(Name, Iname, ...)                                                                    \
    START_IN_FORM(problem->form, &problem->request, Name, Iname, __VA_ARGS__, problem->comm)

/* The most floats that a rank can receive, for each that it sends. */
enum {
    MOST_SKEW = 2
};

problem_t problem_create(const collective_t *collective, counts_t spread, int form, size_t bytes);
void problem_destroy(problem_t *problem);
pattern_fn problem_input;

/* Writes elements of a rank's input, from that position in the whole on. */
void input_of(int rank, unsigned seed, int position, int count, float *to);

/* exchanges.c: the collectives that send blocks from rank to rank. */

extern const collective_t alltoall, alltoallv, alltoallw, gather, gatherv, scatter, scatterv,
    neighbor_allgather, neighbor_allgatherv, neighbor_alltoall, neighbor_alltoallv,
    neighbor_alltoallw;

void blocks_destroy(blocks_t *blocks);

/* nccl.c: NCCL or RCCL, loaded at run time. Sums and broadcasts of floats, on job.stream. */

void nccl_open(const char *path);
void nccl_close(void);
void nccl_allreduce(const float *send, float *recv, int count);
void nccl_broadcast(const float *send, float *recv, int count, int root);
void nccl_allgather(const float *send, float *recv, int count);
void nccl_reduce(const float *send, float *recv, int count, int root);
void nccl_reduce_scatter(const float *send, float *recv, int count);
void nccl_send(const float *send, int count, int peer);
void nccl_receive(float *recv, int count, int peer);
void nccl_group_start(void);
void nccl_group_end(void);

/* backends.c: who carries out a call. */

void backend_open(size_t largest);
void backend_close(void);
call_fn backend_call;    /* which blocks */
call_fn backend_enqueue; /* on job.stream, for a form beyond MPI's three */

/* Captures what `work` puts on job.stream. The caller destroys the result. */
hipGraphExec_t backend_capture(void (*work)(void *), void *context);

/* arena.c: slices of one large allocation, or of virtual memory that grows in pieces. */

void *arena_allocate(size_t bytes);
void arena_free(void);
void arena_close(void);

/* memory.c: buffers of the chosen kind, each with guard elements after its end. */

void memory_open(void);
void memory_close(void);
float *memory_allocate(int count);
void memory_free(float *buffer);
void memory_poison(float *buffer, int count);
void memory_fill(float *buffer, int count, pattern_fn *pattern, const problem_t *problem,
                 unsigned seed);

/* Returns whether the buffer holds the pattern and its guard the poison, and if not says why. */
bool memory_check(const float *buffer, int count, pattern_fn *pattern, const problem_t *problem,
                  unsigned seed);

/* timing.c: the median of five batches, each the slowest rank's mean. */

typedef struct {
    double seconds; /* of one call */
    int calls;      /* in a batch */
} timing_t;

/* Makes that many calls, and returns the seconds that they took. */
typedef double batch_fn(void *context, int calls);

timing_t timing_measure(MPI_Comm comm, batch_fn *batch, void *context);

/* point.c: warms, checks and times one problem. */

void point_open(size_t largest);
void point_close(void);

/* Whether that many calls were right on every rank, each on new data. */
bool point_check(problem_t *problem, int calls);

/* Returns false on every rank, with nothing timed, if any rank's result was wrong. */
bool point_measure(problem_t *problem, timing_t *timing);

/* Of host work that is as long as the call, between its start and its wait. */
typedef struct {
    double hidden;   /* the part of the call that it hides */
    double slowdown; /* of the work, as a part of its own time */
} overlap_t;

/* These follow point_measure, which gave `seconds`. */
overlap_t point_measure_overlap(problem_t *problem, double seconds);

/* How much longer a kernel of rank 0 takes beside queued calls, as a part of its time alone. */
double point_measure_interference(problem_t *problem, double seconds);

/* probes.c: what the GPU does for one rank alone. */

typedef struct {
    double launch;    /* seconds from an empty kernel's launch to its flag */
    double copy_rate; /* bytes read and written a second */
} floor_t;

typedef struct {
    double in_kernel, by_call; /* seconds */
} staging_t;

floor_t probe_floor(void);
bool probe_staging(size_t bytes, staging_t *result);

/* bar.c: two ways from device memory to pinned memory, for one rank alone. */

typedef struct {
    double streaming, by_call; /* seconds */
} bar_read_t;

/* Returns false, and says why, if the CPU cannot address the memory or a result was wrong. */
bool bar_measure(size_t bytes, bar_read_t *result);

/* output.c: rank 0's table or CSV. Names and values are separated by commas. */

/* Returns NULL or why the output cannot be written. */
const char *output_open(void);

/* The settings hold for every row: a table shows them once, and a CSV as further columns. */
void output_header(const char *names, const char *setting_names, const char *setting_values);
void output_row(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
