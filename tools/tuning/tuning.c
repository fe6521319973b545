#include "tools/tuning/tuning.h"

#include <math.h>
#include <stdarg.h>

void tuning_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (0 == job.rank) {
        vprintf(format, arguments);
        fflush(stdout);
    }
    va_end(arguments);
}

/* The time of a short call hardly depends on its size, so few of those are measured. */
size_t tuning_next_size(size_t bytes, size_t largest)
{
    const size_t next = bytes * (bytes < 2048 ? 8 : 2);

    return bytes >= largest ? 0 : next < largest ? next : largest;
}

double tuning_seconds(tuning_t *tuning, const collective_t *collective, size_t bytes)
{
    problem_t problem = problem_create(collective, COUNTS_SKEWED, BLOCKING, bytes);
    timing_t timing = {.seconds = INFINITY};

    tuning->wrong = tuning->wrong || !point_measure(&problem, &timing);
    problem_destroy(&problem);
    return timing.seconds;
}
