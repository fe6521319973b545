/* coll_gpu_tune measures the algorithms on one node, and writes the best as an MCA parameter file.
 */
#include "tools/knobs.h"
#include "tools/trial.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TUNED = 2, /* the first collectives of the table */
    SMALLEST = 8,
    LARGEST = 64 << 20,
    LARGEST_IF_QUICK = 64 << 10,
    COMPLETE_BY_FLAG = 1,
    COMPLETE_BY_STREAM = 2,
    MOST_SIZES = 32, /* that are measured, each of which may begin a rule */
    TEXT = MOST_SIZES * sizeof("2147483647:18446744073709551615:oneshot,"),
};

_Static_assert(LARGEST < (1ULL << MOST_SIZES),
               "the sizes at least double, so all rules fit the text");

/* An algorithm takes over only if it is faster by more than the noise. */
static const double MARGIN = 1.03;
/* One that is this much slower on long messages is not tried on longer ones. */
static const double HOPELESS = 2.5;

static const char usage[] =
    "usage: mpirun -n RANKS coll_gpu_tune [--quick] FILE\n"
    "Measures the algorithms among the ranks of one node, and writes the best to FILE, which must\n"
    "not exist. Use it with mpirun --tune FILE. --quick stops at 64 KiB instead of 64 MiB.\n";

static bool wrong;

static double seconds_of(const collective_t *collective, size_t bytes)
{
    problem_t problem = problem_create(collective, COUNTS_SKEWED, BLOCKING, bytes);
    timing_t timing = {.seconds = INFINITY};

    wrong |= !point_measure(&problem, &timing);
    problem_destroy(&problem);
    return timing.seconds;
}

/* Returns the fastest, which stays `current` in a close call. */
static int race(const collective_t *collective, size_t bytes, int current,
                bool given_up[ALGORITHMS])
{
    double seconds[ALGORITHMS];
    int best = AUTO;

    seconds[AUTO] = INFINITY;
    for (int algorithm = ONESHOT; algorithm < ALGORITHMS; ++algorithm) {
        const bool runs =
            HOST != algorithm && !given_up[algorithm] && knobs_force(collective->name, algorithm);

        seconds[algorithm] = runs ? seconds_of(collective, bytes) : INFINITY;
        best = seconds[algorithm] < seconds[best] ? algorithm : best;
        if (runs && 0 == job.rank) {
            printf(" %s %.1f", algorithm_names[algorithm], seconds[algorithm] * 1e6);
        }
    }
    for (int algorithm = ONESHOT; algorithm < ALGORITHMS; ++algorithm) {
        given_up[algorithm] |= bytes >= 16 << 20 && seconds[algorithm] > HOPELESS * seconds[best];
    }
    return seconds[current] <= MARGIN * seconds[best] ? current : best;
}

/* Returns the first size at which direct wins. */
static size_t tune(const collective_t *collective, size_t largest, char *rules)
{
    bool given_up[ALGORITHMS] = {false};
    size_t first_direct = largest;
    int current = ONESHOT; /* which needs no mapping, and so spares short calls the exporting */

    for (size_t bytes = SMALLEST; bytes <= largest; bytes *= bytes < 2048 ? 16 : 2) {
        if (0 == job.rank) {
            printf("%s of %zu bytes, in microseconds:", collective->name, bytes);
        }
        const int best = race(collective, bytes, current, given_up);
        const size_t from = SMALLEST == bytes ? 0 : bytes * 3 / 4, used = strlen(rules);

        if (best != current || SMALLEST == bytes) {
            snprintf(rules + used, TEXT - used, "%s%d:%zu:%s", 0 == used ? "" : ",", job.ranks,
                     from, algorithm_names[best]);
            first_direct = DIRECT == best && from < first_direct ? from : first_direct;
            current = best;
        }
        if (0 == job.rank) {
            printf(" -> %s\n", algorithm_names[best]);
            fflush(stdout);
        }
    }
    knobs_force(collective->name, AUTO);
    return first_direct;
}

/* On ROCm the runtime promises current data only after a stream has completed. */
static bool flag_is_safe(bool quick)
{
    const bool safe = knobs_set("completion", COMPLETE_BY_FLAG)
                      && trial_stress(quick || MCA_COLL_GPU_CUDA ? 0 : 10);

    if (0 == job.rank) {
        printf("completion by flag %s the stress test\n", safe ? "passes" : "FAILS");
    }
    knobs_set("completion", safe ? COMPLETE_BY_FLAG : COMPLETE_BY_STREAM);
    return safe;
}

/* Returns NULL, or why it could not. */
static const char *save(const char *path, char rules[TUNED][TEXT], size_t first_direct,
                        bool by_flag)
{
    FILE *file = fopen(path, "wxe");

    if (NULL == file) {
        return strerror(errno);
    }
    fprintf(file, "# Written by coll_gpu_tune for %d ranks on a node.\n", job.ranks);
    for (int i = 0; i < TUNED; ++i) {
        fprintf(file, "coll_gpu_%s_rules=%s\n", collectives[i]->name, rules[i]);
    }
    fprintf(file, "coll_gpu_ipc_min_zcopy=%zu\ncoll_gpu_completion=%s\n", first_direct,
            by_flag ? "flag" : "stream");
    return 0 == fclose(file) ? NULL : strerror(errno);
}

static const char *run(const char *path, bool quick)
{
    const size_t largest = quick ? LARGEST_IF_QUICK : LARGEST;
    char rules[TUNED][TEXT] = {""};
    size_t first_direct = largest;

    options.budget = quick ? 0.002 : 0.025;
    memory_open();
    point_open(quick ? STRESS_BYTES : largest);
    const bool by_flag = flag_is_safe(quick);

    for (int i = 0; i < TUNED; ++i) {
        const size_t bytes = tune(collectives[i], largest, rules[i]);

        first_direct = bytes < first_direct ? bytes : first_direct;
    }
    point_close();
    memory_close();
    if (wrong) {
        return "a result was wrong. Run coll_gpu_check";
    }
    return 0 == job.rank ? save(path, rules, first_direct, by_flag) : NULL;
}

/* Before the measuring, on all ranks. */
static const char *objection(const char *path)
{
    char first[MPI_MAX_PROCESSOR_NAME] = "", own[sizeof(first)] = "";
    int length;

    MPI_Get_processor_name(own, &length);
    memcpy(first, own, sizeof(first));
    MPI_Bcast(first, sizeof(first), MPI_CHAR, 0, job.control);
    int found[] = {0 != strcmp(own, first), 0 == job.rank && 0 == access(path, F_OK)};

    MPI_Allreduce(MPI_IN_PLACE, found, LENGTH(found), MPI_INT, MPI_MAX, job.control);
    return found[0]   ? "all ranks must be on one node"
           : found[1] ? "it exists, and is never overwritten"
                      : NULL;
}

int main(int argc, char **argv)
{
    const bool quick = argc > 1 && 0 == strcmp(argv[1], "--quick");
    const char *path = argv[argc - 1];

    if (argc != 2 + quick || '-' == path[0]) {
        return job_usage(usage, path);
    }
    knobs_preset("report", "1");
    knobs_preset("ipc_min_zcopy", "0");
    job_start(true);

    const char *error = knobs_open() ? objection(path) : "coll/gpu is not active";
    error = NULL != error ? error : run(path, quick);
    if (0 == job.rank && NULL != error) {
        fprintf(stderr, "coll_gpu_tune: %s is not written: %s\n", path, error);
    } else if (0 == job.rank) {
        printf("Use the result with: mpirun --tune %s\n", path);
    }
    knobs_close();
    job_finish();
    return NULL == error ? EXIT_SUCCESS : EXIT_FAILURE;
}
