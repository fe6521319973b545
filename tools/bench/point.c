#include "coll_gpu_bench.h"

#include "coll_gpu_bench_kernels.h"

/* Libraries map or register a buffer only once they have seen it a few times. */
enum {
    WARM_ROUNDS = 6,
    ROTATION = 4,

    /* Of many pairs, only a few can be as large as the longest messages. */
    MANY_PAIRS = 500,
    MANY_LARGE_PAIRS = 8,
    MANY_SMALL_BYTES = 1 << 20,
    MOST_CHECKED_PAIRS = 8,

    /* A graph has this many calls, unless that would move more than GRAPH_BYTES. */
    CALLS_IN_GRAPH = 100,
    GRAPH_BYTES = 256 << 20,

    /* The kernel beside which calls are queued: many short blocks, as a matrix product has. */
    COMPUTE_BLOCKS = 4096,
    COMPUTE_ROUNDS = 2048,
};
static const double SLOW_SECONDS = 0.1;

typedef struct {
    float *send, *recv; /* in place, send is NULL */
} pair_t;

/* Unless buffers are fresh, these serve every size in turn. */
static pair_t kept[MANY_PAIRS];
static int kept_count, turn;

static pair_t pair_allocate(int send_count, int recv_count)
{
    return (pair_t){.send = options.in_place ? NULL : memory_allocate(send_count),
                    .recv = memory_allocate(recv_count)};
}

static void pair_free(pair_t pair)
{
    if (NULL != pair.send) {
        memory_free(pair.send);
    }
    memory_free(pair.recv);
}

void point_open(size_t largest)
{
    static const int pairs[] = {[BUFFERS_REUSED] = 1,
                                [BUFFERS_ROTATING] = ROTATION,
                                [BUFFERS_FRESH] = 0,
                                [BUFFERS_MANY] = MANY_PAIRS};

    kept_count = pairs[options.buffers];
    for (int i = 0; i < kept_count; ++i) {
        const size_t bytes =
            i < MANY_LARGE_PAIRS || largest < MANY_SMALL_BYTES ? largest : MANY_SMALL_BYTES;

        kept[i] = pair_allocate((int) (bytes / sizeof(float)), (int) (bytes / sizeof(float)));
    }
}

void point_close(void)
{
    for (int i = 0; i < kept_count; ++i) {
        pair_free(kept[i]);
    }
}

static const float *send_of(const problem_t *problem, pair_t pair)
{
    return problem->in_place ? NULL : pair.send;
}

static int pairs_for(const problem_t *problem)
{
    const size_t bytes =
        problem->total * sizeof(float) * (&alltoallv == problem->collective ? MOST_SKEW : 1);

    return kept_count > MANY_LARGE_PAIRS && bytes > MANY_SMALL_BYTES ? MANY_LARGE_PAIRS
                                                                     : kept_count;
}

static pair_t next_kept(const problem_t *problem)
{
    turn = turn + 1 < pairs_for(problem) ? turn + 1 : 0;
    return kept[turn];
}

/* Makes one call, which all ranks enter together, and returns its time alone. With wrong, checks
 * the call on new data and sets *wrong if it fails. */
static double lone_call(problem_t *problem, bool *wrong)
{
    bool fresh = BUFFERS_FRESH == options.buffers;
    pair_t pair =
        fresh ? pair_allocate(problem->send_count, problem->recv_count) : next_kept(problem);

    /* A program writes to its buffers before it sends them, so first touches are not timed. */
    if (fresh && NULL != pair.send) {
        memory_poison(pair.send, problem->send_count);
    }
    if (fresh || NULL != wrong) {
        memory_poison(pair.recv, problem->recv_count);
    }
    if (NULL != wrong) {
        float *input = problem->in_place ? pair.recv + problem->send_offset : pair.send;
        memory_fill(input, problem->send_count, problem_input, problem, ++job.seed);
    }

    MPI_Barrier(job.control);
    double start = MPI_Wtime();
    backend_call(problem, send_of(problem, pair), pair.recv);
    double seconds = MPI_Wtime() - start;

    /* On a shared GPU, this rank's next work would hold up a rank that is still in the call. */
    MPI_Barrier(job.control);
    if (NULL != wrong) {
        *wrong |= !memory_check(pair.recv, problem->recv_count, problem->collective->expected,
                                problem, job.seed);
    }
    if (fresh) {
        pair_free(pair);
    }
    return seconds;
}

/* Checks the first round and the last, since a library's cold and warm paths differ. A call that
 * is slow twice running is slow by nature, and gets no more warming. */
static bool warm_up(problem_t *problem)
{
    enum {
        SECONDS,
        WRONG
    };
    const int calls = kept_count > 0 ? pairs_for(problem) : 1;
    const int checked_every = (calls + MOST_CHECKED_PAIRS - 1) / MOST_CHECKED_PAIRS;
    int slow_rounds = 0;

    for (int round = 0; round < WARM_ROUNDS && slow_rounds < 2; ++round) {
        bool check = 0 == round || WARM_ROUNDS - 1 == round || slow_rounds > 0, wrong = false;
        double mine[2] = {0, 0}, worst[2];

        for (int i = 0; i < calls; ++i) {
            mine[SECONDS] +=
                lone_call(problem, check && 0 == i % checked_every ? &wrong : NULL) / calls;
        }
        mine[WRONG] = wrong;
        MPI_Allreduce(mine, worst, 2, MPI_DOUBLE, MPI_MAX, job.control);
        if (worst[WRONG] > 0) {
            return false;
        }
        slow_rounds = worst[SECONDS] > SLOW_SECONDS ? slow_rounds + 1 : 0;
    }
    return true;
}

bool point_check(problem_t *problem, int calls)
{
    bool wrong = false;

    for (int i = 0; i < calls; ++i) {
        lone_call(problem, &wrong);
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_C_BOOL, MPI_LOR, job.control);
    return !wrong;
}

static double fresh_batch(void *problem, int calls)
{
    double seconds = 0;
    for (int i = 0; i < calls; ++i) {
        seconds += lone_call(problem, NULL);
    }
    return seconds;
}

static void enqueue_calls(problem_t *problem, int calls)
{
    for (int i = 0; i < calls; ++i) {
        pair_t pair = next_kept(problem);
        backend_enqueue(problem, send_of(problem, pair), pair.recv);
    }
}

static double queued_batch(void *problem, int calls)
{
    double start = MPI_Wtime();

    enqueue_calls(problem, calls);
    GPU(hipStreamSynchronize(job.stream));
    return MPI_Wtime() - start;
}

static int calls_in_graph(const problem_t *problem)
{
    const size_t most = GRAPH_BYTES / (problem->total * sizeof(float)) + 1;

    return most < CALLS_IN_GRAPH ? (int) most : CALLS_IN_GRAPH;
}

static void enqueue_for_graph(void *problem)
{
    enqueue_calls(problem, calls_in_graph(problem));
}

static double replayed_batch(void *graph, int replays)
{
    double start = MPI_Wtime();

    for (int i = 0; i < replays; ++i) {
        GPU(hipGraphLaunch(graph, job.stream));
    }
    GPU(hipStreamSynchronize(job.stream));
    return MPI_Wtime() - start;
}

static timing_t measure_replays(problem_t *problem)
{
    hipGraphExec_t graph = backend_capture(enqueue_for_graph, problem);

    replayed_batch(graph, 1); /* which uploads it */
    const timing_t replay = timing_measure(job.control, replayed_batch, graph);

    GPU(hipGraphExecDestroy(graph));
    return (timing_t){replay.seconds / calls_in_graph(problem),
                      replay.calls * calls_in_graph(problem)};
}

static double kept_batch(void *problem, int calls)
{
    double start = MPI_Wtime();
    for (int i = 0; i < calls; ++i) {
        pair_t pair = next_kept(problem);
        backend_call(problem, send_of(problem, pair), pair.recv);
    }
    return MPI_Wtime() - start;
}

bool point_measure(problem_t *problem, timing_t *timing)
{
    if (!warm_up(problem)) {
        return false;
    }
    if (REPLAYED == problem->chosen_form) {
        *timing = measure_replays(problem);
        return true;
    }
    *timing = timing_measure(job.control,
                             QUEUED == problem->chosen_form     ? queued_batch
                             : BUFFERS_FRESH == options.buffers ? fresh_batch
                                                                : kept_batch,
                             problem);
    return true;
}

/* A fixed amount of work, which takes longer if another thread takes the core. Returns its time. */
static double work(long rounds)
{
    const double start = MPI_Wtime();
    uint64_t value = 1;

    for (long i = 0; i < rounds; ++i) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return MPI_Wtime() - start;
}

typedef struct {
    problem_t *problem; /* NULL for the work alone */
    long rounds;
    bool times_work; /* and not the whole */
} overlapped_t;

static double overlapped_batch(void *context, int calls)
{
    const overlapped_t *overlapped = context;
    problem_t *problem = overlapped->problem;
    const int parts = 0 != options.tests ? options.tests : 1;
    double start = MPI_Wtime(), worked = 0;

    for (int i = 0, done; i < calls; ++i) {
        if (NULL != problem) {
            pair_t pair = next_kept(problem);

            problem->collective->mpi(problem, send_of(problem, pair), pair.recv);
        }
        for (int part = 0; part < parts; ++part) {
            worked += work(overlapped->rounds / parts);
            if (NULL != problem && 0 != options.tests) {
                MPI_Test(&problem->request, &done, MPI_STATUS_IGNORE);
            }
        }
        if (NULL != problem) {
            MPI_Wait(&problem->request, MPI_STATUS_IGNORE);
        }
    }
    return overlapped->times_work ? worked : MPI_Wtime() - start;
}

static double time_overlapped(overlapped_t overlapped)
{
    return timing_measure(job.control, overlapped_batch, &overlapped).seconds;
}

overlap_t point_measure_overlap(problem_t *problem, double seconds)
{
    enum {
        TRIAL_ROUNDS = 1 << 18
    };
    const long rounds =
        (long) (TRIAL_ROUNDS * seconds / time_overlapped((overlapped_t){NULL, TRIAL_ROUNDS, true}));
    const double alone = time_overlapped((overlapped_t){NULL, rounds, true});
    const double both = time_overlapped((overlapped_t){problem, rounds, false});
    const double beside = time_overlapped((overlapped_t){problem, rounds, true});

    return (overlap_t){(alone + seconds - both) / seconds, beside / alone - 1};
}

typedef struct {
    problem_t *problem;
    int calls; /* that are queued before each kernel, and outlast it */
    hipStream_t stream;
} beside_t;

static double compute_batch(void *context, int kernels)
{
    const beside_t *beside = context;
    probe_args_t args = {.words = COMPUTE_ROUNDS};
    double seconds = 0;

    for (int i = 0; i < kernels; ++i) {
        enqueue_calls(beside->problem, beside->calls);
        const double start = MPI_Wtime();

        if (0 == job.rank) {
            GPU(hipLaunchKernel(probe_kernel_compute(), (dim3){COMPUTE_BLOCKS, 1, 1},
                                (dim3){PROBE_THREADS, 1, 1}, (void *[]){&args}, 0, beside->stream));
            GPU(hipStreamSynchronize(beside->stream));
            seconds += MPI_Wtime() - start;
        }
        GPU(hipStreamSynchronize(job.stream));
        MPI_Barrier(job.control);
    }
    return seconds;
}

double point_measure_interference(problem_t *problem, double seconds)
{
    enum {
        MOST_CALLS = 256
    };
    beside_t beside = {problem, .calls = 0};

    GPU(hipStreamCreateWithFlags(&beside.stream, hipStreamNonBlocking));
    compute_batch(&beside, 1); /* which loads the kernel */
    const double alone = timing_measure(job.control, compute_batch, &beside).seconds;

    beside.calls = 4 * alone < MOST_CALLS * seconds ? (int) (4 * alone / seconds) + 2 : MOST_CALLS;
    const double slowed = timing_measure(job.control, compute_batch, &beside).seconds;

    GPU(hipStreamDestroy(beside.stream));
    return slowed / alone - 1;
}
