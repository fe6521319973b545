/* Races the algorithms of each collective among the ranks of one node. */
#include "tools/knobs.h"
#include "tools/trial.h"
#include "tools/tuning/tuning.h"

#include <math.h>
#include <stdint.h>

enum {
    COMPLETE_BY_FLAG = 1,
    COMPLETE_BY_STREAM = 2,
    LONG = 16 << 20,
};

/* An algorithm that is this much slower on a long message is not tried on longer ones. */
static const double HOPELESS = 2.5;

/* A problem's size as rules mean it: the most that any rank sends or receives. */
static size_t size_for_rules(const collective_t *collective, size_t bytes)
{
    problem_t problem = problem_create(collective, COUNTS_SKEWED, BLOCKING, bytes);
    int most = problem.send_count > problem.recv_count ? problem.send_count : problem.recv_count;

    problem_destroy(&problem);
    MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, job.control);
    return most * sizeof(float);
}

/* It is infinite if the collective lacks the algorithm, or if the calls fell back to another. */
static double seconds_by(tuning_t *tuning, const collective_t *collective, int algorithm,
                         size_t bytes)
{
    if (HOST == algorithm || !knobs_force(collective->name, algorithm)) {
        return INFINITY;
    }
    const unsigned long long before = knobs_calls(algorithm);
    const double seconds = tuning_seconds(tuning, collective, bytes);
    int served = knobs_calls(algorithm) > before;

    knobs_force(collective->name, AUTO);
    MPI_Allreduce(MPI_IN_PLACE, &served, 1, MPI_INT, MPI_MIN, job.control);
    return served ? seconds : INFINITY;
}

/* Returns the fastest, which stays `current` in a close call. It is AUTO if none has run. */
static int race(tuning_t *tuning, const collective_t *collective, size_t bytes, int current,
                bool given_up[ALGORITHMS])
{
    double seconds[ALGORITHMS] = {[AUTO] = INFINITY};
    int best = AUTO;

    for (int algorithm = ONESHOT; algorithm < ALGORITHMS; ++algorithm) {
        seconds[algorithm] =
            given_up[algorithm] ? INFINITY : seconds_by(tuning, collective, algorithm, bytes);
        best = seconds[algorithm] < seconds[best] ? algorithm : best;
        if (isfinite(seconds[algorithm])) {
            tuning_say(" %s %.1f", algorithm_names[algorithm], seconds[algorithm] * 1e6);
        }
    }
    for (int algorithm = ONESHOT; algorithm < ALGORITHMS; ++algorithm) {
        given_up[algorithm] |= bytes >= LONG && seconds[algorithm] > HOPELESS * seconds[best];
    }
    return AUTO != best && seconds[current] <= MARGIN * seconds[best] ? current : best;
}

static void write_rule(tuning_t *tuning, const collective_t *collective, int *rules, size_t from,
                       int algorithm)
{
    if (0 == (*rules)++) {
        fprintf(tuning->settings, "coll_gpu_%s_rules=", collective->name);
    } else {
        fputc(',', tuning->settings);
    }
    fprintf(tuning->settings, "%d:%zu:%s", job.ranks, from, algorithm_names[algorithm]);
}

/* The rules span the sizes that were measured, and change halfway between two of them. Returns the
 * first size for which they name direct, or SIZE_MAX. */
static size_t write_rules(tuning_t *tuning, const collective_t *collective)
{
    bool given_up[ALGORITHMS] = {false};
    size_t measured = 0, first_direct = SIZE_MAX;
    int current = AUTO, rules = 0;

    for (size_t bytes = SMALLEST; 0 != bytes && !tuning->wrong;
         bytes = tuning_next_size(bytes, tuning->largest)) {
        const size_t size = size_for_rules(collective, bytes);

        if (size <= measured) {
            continue; /* too few bytes for an element in each block */
        }
        tuning_say("%s of %zu bytes, in microseconds:", collective->name, size);

        /* A close call goes to oneshot at first, since it spares short calls the mapping. */
        const int best =
            race(tuning, collective, bytes, AUTO == current ? ONESHOT : current, given_up);
        const size_t from = AUTO == current ? size
                            : AUTO == best  ? measured + 1
                                            : (measured + size) / 2;

        tuning_say(" -> %s\n", algorithm_names[best]);
        if (best != current) {
            write_rule(tuning, collective, &rules, from, best);
            first_direct = DIRECT == best && from < first_direct ? from : first_direct;
        }
        current = best;
        measured = size;
    }
    if (AUTO != current) {
        write_rule(tuning, collective, &rules, measured + 1, AUTO);
    }
    fputs(0 != rules ? "\n" : "", tuning->settings);
    return first_direct;
}

/* On ROCm the runtime promises current data only after a stream has completed. */
static void choose_completion(tuning_t *tuning)
{
    const bool safe = knobs_set("completion", COMPLETE_BY_FLAG)
                      && trial_stress(tuning->quick || MCA_COLL_GPU_CUDA ? 0 : 10);

    tuning_say("completion by flag %s the stress test\n", safe ? "passes" : "FAILS");
    knobs_set("completion", safe ? COMPLETE_BY_FLAG : COMPLETE_BY_STREAM);
    fprintf(tuning->settings, "coll_gpu_completion=%s\n", safe ? "flag" : "stream");
}

void tune_node(tuning_t *tuning)
{
    size_t first_direct = SIZE_MAX;

    choose_completion(tuning);
    for (int row = 0; row < collective_count; ++row) {
        const size_t bytes = write_rules(tuning, collectives[row]);

        /* ipc_min_zcopy holds for all calls that have no rule. It follows the commonest
         * collectives, and not those that lack the in-word kernel, for which direct may win at any
         * size. */
        if (row < ALLREDUCE_AND_ALLGATHERV && bytes < first_direct) {
            first_direct = bytes;
        }
    }
    if (SIZE_MAX != first_direct) {
        fprintf(tuning->settings, "coll_gpu_ipc_min_zcopy=%zu\n", first_direct);
    }
}
