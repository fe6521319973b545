#include "coll_gpu_bench.h"

#include "device/streaming.h"
#include "tools/version.h"

#include <stdio.h>

enum {
    STATUS_RIGHT,
    STATUS_WRONG,
    STATUS_USAGE
};

static floor_t hardware; /* known to rank 0; zero where it was not measured */

static void write_header(void)
{
    char rates[64] = ",", settings[256];

    if (hardware.copy_rate > 0) {
        snprintf(rates, sizeof(rates), "%.2f,%.1f", hardware.launch * 1e6,
                 hardware.copy_rate / 1e9);
    }
    snprintf(settings, sizeof(settings), "%s,%d,%s,%s,%s,%s,%s", backend_names[options.backend],
             job.ranks, buffers_names[options.buffers], memory_names[options.memory],
             options.in_place ? "yes" : "no", rates, options.write_input ? "yes" : "no");
    output_header(
        "collective,form,counts,bytes,calls,time_us,gb_per_s,floor_us,hidden_pct,slowdown_pct",
        "backend,ranks,buffers,memory,in_place,launch_us,copy_gb_per_s,written", settings);
}

/* Host work that is as long as the call could hide all of it. */
static void write_point(problem_t *problem, counts_t spread, size_t size, timing_t timing)
{
    double bytes = (double) size;
    const collective_t *collective = problem->collective;
    char floor_us[32] = "", hidden[32] = "", slowdown[32] = "";

    if (options.overlap && BLOCKING != problem->form) {
        const overlap_t overlap = point_measure_overlap(problem, timing.seconds);

        snprintf(hidden, sizeof(hidden), "%.0f", 100 * overlap.hidden);
        snprintf(slowdown, sizeof(slowdown), "%.1f", 100 * overlap.slowdown);
    }
    if (options.beside_kernel && QUEUED == problem->chosen_form) {
        snprintf(slowdown, sizeof(slowdown), "%.1f",
                 100 * point_measure_interference(problem, timing.seconds));
    }

    if (hardware.copy_rate > 0) {
        snprintf(floor_us, sizeof(floor_us), "%.2f",
                 (hardware.launch + bytes * collective->traffic() / hardware.copy_rate) * 1e6);
    }
    output_row("%s,%s,%s,%zu,%d,%.3f,%.3f,%s,%s,%s", collective->name,
               form_names[problem->chosen_form], collective->has_counts ? counts_names[spread] : "",
               size, timing.calls, timing.seconds * 1e6, bytes / timing.seconds / 1e9, floor_us,
               hidden, slowdown);
}

static bool sweep_sizes(int row, counts_t spread, int form)
{
    const collective_t *collective = collectives[row];
    bool right = true;

    for (int i = 0; i < options.size_count; ++i) {
        size_t size = options.sizes[i];
        if (size < options.smallest[row]) {
            continue;
        }
        problem_t problem = problem_create(collective, spread, form, size);
        timing_t timing = {0};
        if (point_measure(&problem, &timing)) {
            write_point(&problem, spread, size, timing);
        } else {
            right = false;
            if (0 == job.rank) {
                fprintf(stderr, "coll_gpu_bench: %s of %zu bytes is wrong, so it is not timed\n",
                        collective->name, size);
            }
        }
        problem_destroy(&problem);
        if (options.give_up > 0 && timing.seconds > options.give_up) {
            break;
        }
    }
    return right;
}

/* A library may set a communicator up only in some collectives. */
static void prime(void)
{
    problem_t problem = problem_create(collectives[0], COUNTS_EVEN, BLOCKING, sizeof(float));
    float *buffer = memory_allocate(1);

    memory_poison(buffer, 1);
    backend_call(&problem, NULL, buffer);
    memory_free(buffer);
    problem_destroy(&problem);
}

static bool sweep_collectives(void)
{
    size_t largest = options.sizes[options.size_count - 1];
    bool right = true;

    for (int row = 0; row < collective_count; ++row) {
        largest *= &alltoallv == collectives[row] && 0 != options.smallest[row] ? MOST_SKEW : 1;
    }

    /* Rank 0 has its GPU to itself between the barriers. */
    MPI_Barrier(job.control);
    if (0 == job.rank && MEMORY_HOST != options.memory && options.floor_bytes > 0) {
        hardware = probe_floor();
    }
    MPI_Barrier(job.control);

    write_header();
    backend_open(largest);
    point_open(largest);
    prime();
    for (int row = 0; row < collective_count; ++row) {
        if (0 == options.smallest[row]) {
            continue;
        }
        for (counts_t spread = 0; spread < COUNTS_KINDS; ++spread) {
            const bool chosen =
                collectives[row]->has_counts ? options.counts[spread] : COUNTS_EVEN == spread;

            for (int form = 0; chosen && form < ALL_FORMS; ++form) {
                right = (!options.forms[form] || sweep_sizes(row, spread, form)) && right;
            }
        }
    }
    backend_close();
    point_close();
    return right;
}

static bool sweep_staging_copy(void)
{
    bool right = true;

    MPI_Barrier(job.control);
    output_header("bytes,in_kernel_us,by_call_us,saved_us", "memory", memory_names[options.memory]);
    for (int i = 0; i < options.size_count && 0 == job.rank && right; ++i) {
        staging_t time;
        right = probe_staging(options.sizes[i], &time);
        if (right) {
            output_row("%zu,%.2f,%.2f,%.2f", options.sizes[i], time.in_kernel * 1e6,
                       time.by_call * 1e6, (time.by_call - time.in_kernel) * 1e6);
        }
    }
    MPI_Barrier(job.control);
    return right;
}

static bool sweep_bar_read(void)
{
    char settings[64];
    bool right = true;

    snprintf(settings, sizeof(settings), "%s,%s", memory_names[options.memory],
             mca_coll_gpu_stream_forms()->name);
    MPI_Barrier(job.control);
    for (int i = 0; i < options.size_count && 0 == job.rank && right; ++i) {
        bar_read_t time;
        right = bar_measure(options.sizes[i], &time);
        if (right && 0 == i) {
            output_header("bytes,streaming_us,by_call_us,saved_us", "memory,loads", settings);
        }
        if (right) {
            output_row("%zu,%.3f,%.3f,%.3f", options.sizes[i], time.streaming * 1e6,
                       time.by_call * 1e6, (time.by_call - time.streaming) * 1e6);
        }
    }
    MPI_Barrier(job.control);
    return right;
}

/* Rank 0 opens the output and speaks for all. */
static bool may_run(const char *error)
{
    if (0 == job.rank && NULL == error) {
        error = output_open();
    }
    if (0 == job.rank && NULL != error) {
        fprintf(stderr, "coll_gpu_bench: %s\n", error);
    }
    int mine = NULL == error, all;
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_MIN, job.control);
    return all;
}

int main(int argc, char **argv)
{
    exit_if_asked_for_version("coll_gpu_bench", argc, argv);

    const char *error = options_parse(argc, argv);
    int status = STATUS_USAGE;

    if (options.help) {
        return job_usage(options_usage, "--help");
    }
    job_start(NULL == error && MEMORY_HOST != options.memory);
    if (may_run(error)) {
        memory_open();
        bool right = options.bar_read       ? sweep_bar_read()
                     : options.staging_copy ? sweep_staging_copy()
                                            : sweep_collectives();
        memory_close();
        status = right ? STATUS_RIGHT : STATUS_WRONG;
    }
    job_finish();
    return status;
}
