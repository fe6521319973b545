#include "tools/trial.h"

#include "tools/knobs.h"

bool trial(const collective_t *collective, form_t form, size_t bytes, int calls)
{
    problem_t problem = problem_create(collective, COUNTS_SKEWED, form, bytes);
    const bool right = point_check(&problem, calls);

    problem_destroy(&problem);
    return right;
}

bool trial_stress(double seconds)
{
    static const int algorithms[] = {DIRECT, ONESHOT, DIRECT, RING};
    static const size_t sizes[] = {256, 40 << 10, STRESS_BYTES};
    const double end = MPI_Wtime() + seconds;
    bool right = true;

    for (int round = 0, more = 1; right && (more || round < LENGTH(algorithms) * LENGTH(sizes));
         ++round) {
        for (int row = 0; row < 2; ++row) {
            const collective_t *collective = collectives[row];

            knobs_force(collective->name, algorithms[round % LENGTH(algorithms)]);
            right &= trial(collective, BLOCKING, sizes[round % LENGTH(sizes)], 4);
            knobs_force(collective->name, AUTO);
        }
        more = MPI_Wtime() < end;
        MPI_Bcast(&more, 1, MPI_INT, 0, job.control);
    }
    return right;
}
