#include "coll_gpu_bench.h"

/* Libraries map or register a buffer only once they have seen it a few times. */
enum {
    WARM_ROUNDS = 6,
    ROTATION = 4,

    /* Of many pairs, only a few can be as large as the longest messages. */
    MANY_PAIRS = 500,
    MANY_LARGE_PAIRS = 8,
    MANY_SMALL_BYTES = 1 << 20,
    MOST_CHECKED_PAIRS = 8,

    TESTS_DURING_WORK = 32,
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
    static unsigned seed;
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
        memory_fill(input, problem->send_count, problem_input, problem, ++seed);
    }

    MPI_Barrier(job.control);
    double start = MPI_Wtime();
    backend_call(problem, send_of(problem, pair), pair.recv);
    double seconds = MPI_Wtime() - start;

    /* On a shared GPU, this rank's next work would hold up a rank that is still in the call. */
    MPI_Barrier(job.control);
    if (NULL != wrong) {
        *wrong |= !memory_check(pair.recv, problem->recv_count, problem->collective->expected,
                                problem, seed);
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
    *timing = timing_measure(job.control,
                             BUFFERS_FRESH == options.buffers ? fresh_batch : kept_batch, problem);
    return true;
}

typedef struct {
    problem_t *problem;
    double work;
} overlap_t;

/* The time inside MPI_Test does not count as work. */
static double overlapped_batch(void *context, int calls)
{
    const overlap_t *overlap = context;
    problem_t *problem = overlap->problem;
    double start = MPI_Wtime();

    for (int i = 0, done; i < calls; ++i) {
        pair_t pair = next_kept(problem);

        problem->collective->mpi(problem, send_of(problem, pair), pair.recv);
        for (int test = 0; test < TESTS_DURING_WORK; ++test) {
            for (double end = MPI_Wtime() + overlap->work / TESTS_DURING_WORK; MPI_Wtime() < end;) {
            }
            MPI_Test(&problem->request, &done, MPI_STATUS_IGNORE);
        }
        MPI_Wait(&problem->request, MPI_STATUS_IGNORE);
    }
    return MPI_Wtime() - start;
}

double point_measure_overlap(problem_t *problem, double work)
{
    return timing_measure(job.control, overlapped_batch, &(overlap_t){problem, work}).seconds;
}
