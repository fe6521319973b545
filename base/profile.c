#include "base/profile.h"

#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    KEPT = 512
};

static struct {
    float times[KEPT];
    size_t count;
} samples[MCA_COLL_GPU_PHASES];

void mca_coll_gpu_profile_record(mca_coll_gpu_phase_t ended)
{
    static double last;
    const double now = microseconds();

    samples[ended].times[samples[ended].count++ % KEPT] = (float) (now - last);
    last = now;
}

static int ascending(const void *left, const void *right)
{
    const float a = *(const float *) left, b = *(const float *) right;

    return (a > b) - (a < b);
}

void mca_coll_gpu_profile_print(void)
{
    static const char *const names[] = {"outside", "describe", "meet", "plan",
                                        "launch",  "kernel",   "vote"};
    char text[256] = "";

    for (int phase = 0, at = 0; phase < MCA_COLL_GPU_PHASES; ++phase) {
        const size_t count = MIN(samples[phase].count, KEPT);

        qsort(samples[phase].times, count, sizeof(float), ascending);
        at += snprintf(text + at, sizeof(text) - at, " %s %.2f", names[phase],
                       MIN(samples[phase].times[count / 2], 1e9));
    }
    fprintf(stderr, "coll/gpu: median microseconds:%s\n", text);
}
