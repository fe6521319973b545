/* Times calls across nodes under different values of the parameters net_*. Each parameter keeps its
 * best value while the next is measured. */
#include "tools/knobs.h"
#include "tools/tuning/tuning.h"

#include <math.h>

enum {
    LEAST_CHUNK = 64 << 10,
    MOST_CHUNK = 4 << 20,

    /* Among fewer nodes a reduction is never halved, so net_whole_max has no effect. */
    NODES_FOR_HALVING = 4,
};

/* Of one call of each of that many collectives. */
static double seconds_with(tuning_t *tuning, const char *name, size_t value, int rows, size_t bytes)
{
    double seconds = 0;

    knobs_set_size(name, value);
    for (int row = 0; row < rows; ++row) {
        seconds += tuning_seconds(tuning, collectives[row], bytes);
    }
    return seconds;
}

static void settle(tuning_t *tuning, const char *name, size_t value)
{
    if (tuning->wrong) {
        return;
    }
    knobs_set_size(name, value);
    fprintf(tuning->settings, "coll_gpu_%s=%zu\n", name, value);
    tuning_say("%s -> %zu\n", name, value);
}

static void leave_out(const char *name, size_t value_before)
{
    knobs_set_size(name, value_before);
    tuning_say("%s is left out: its best value may lie beyond the sizes that were measured\n",
               name);
}

/* It tries only slices that cut the largest message into two chunks or more. A close call goes to
 * the larger, which costs the host less. */
static void tune_chunk_size(tuning_t *tuning, int ranks_of_a_node)
{
    static const char name[] = "net_chunk_size";
    const size_t before = knobs_size(name);
    size_t most = MOST_CHUNK, best = 0;
    double least_seconds = INFINITY;

    while (2 * most * ranks_of_a_node > tuning->largest) {
        most /= 2;
    }
    knobs_set_size("net_short_max", 0);
    for (size_t chunk = most; chunk >= LEAST_CHUNK; chunk /= 2) {
        const double seconds =
            seconds_with(tuning, name, chunk, ALLREDUCE_AND_ALLGATHERV, tuning->largest);

        tuning_say("%s of %zu bytes, in microseconds: %.1f\n", name, chunk, seconds * 1e6);
        if (MARGIN * seconds < least_seconds) {
            least_seconds = seconds;
            best = chunk;
        }
    }
    if (0 == best || (best == most && MOST_CHUNK != most)) {
        leave_out(name, before);
    } else {
        settle(tuning, name, best);
    }
}

/* The parameter is the longest message that goes one way, and longer ones go another. Both ways are
 * timed at each size. The limit is put where the sizes up to it gain the most together, so that one
 * disturbed timing does not move it far. */
static void tune_limit(tuning_t *tuning, const char *name, int rows)
{
    const size_t largest = tuning->largest < MOST_NET_SHORT ? tuning->largest : MOST_NET_SHORT;
    const size_t before = knobs_size(name);
    double gain = 1, most_gain = 1; /* products of the speed-ups at all sizes so far */
    size_t best = 0;

    for (size_t bytes = SMALLEST; 0 != bytes; bytes = tuning_next_size(bytes, largest)) {
        const double within = seconds_with(tuning, name, MOST_NET_SHORT, rows, bytes);
        const double beyond = seconds_with(tuning, name, 0, rows, bytes);

        tuning_say("%zu bytes, in microseconds: %.1f within %s, %.1f beyond it\n", bytes,
                   within * 1e6, name, beyond * 1e6);
        gain *= MARGIN * beyond / within;
        if (gain > most_gain) {
            most_gain = gain;
            best = bytes;
        }
    }
    if (best == largest && MOST_NET_SHORT != largest) {
        leave_out(name, before);
    } else {
        settle(tuning, name, best);
    }
}

void tune_network(tuning_t *tuning, int nodes, int most_ranks_of_a_node)
{
    tune_chunk_size(tuning, most_ranks_of_a_node);
    knobs_set_size("net_short_max", MOST_NET_SHORT);
    if (nodes >= NODES_FOR_HALVING) {
        tune_limit(tuning, "net_whole_max", ALLREDUCE_ALONE);
    } else {
        tuning_say("net_whole_max is left out: it has no effect on fewer than %d nodes\n",
                   NODES_FOR_HALVING);
    }
    tune_limit(tuning, "net_short_max", ALLREDUCE_AND_ALLGATHERV);
}
