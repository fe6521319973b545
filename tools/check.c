/* coll_gpu_check proves the component on a site's own machines. Its output is a bug report's. */
#include "tools/knobs.h"
#include "tools/trial.h"
#include "tools/version.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST = 4 << 20,
    HALO_WARM_UP =
        2, /* calls that a series of neighbourhood collectives may make through the host */
};

static const char usage[] =
    "usage: mpirun -n RANKS coll_gpu_check [--quick]\n"
    "       coll_gpu_check --version\n"
    "Shows the nodes as coll/gpu sees them, and checks every algorithm on their GPUs. The exit\n"
    "status is 1 after a fault. --quick leaves out long messages, and shortens the stress test.\n";

static int faults;

static __attribute__((format(printf, 1, 2))) void say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (0 == job.rank) {
        vprintf(format, arguments);
        fflush(stdout);
    }
    va_end(arguments);
}

static bool file_has(const char *path, const char *word)
{
    char text[4096] = "";
    FILE *file = fopen(path, "re");

    if (NULL != file) {
        text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
        fclose(file);
    }
    return NULL != strstr(text, word);
}

static void show_setting(void)
{
    extern char **environ;
    static const char *const prefixes[] = {"OMPI_MCA_coll", "UCX_", "HSA_",
                                           "ROCR_",         "HIP_", "CUDA_"};
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;

    MPI_Get_library_version(library, &length);
    say("coll-gpu " COLL_GPU_VERSION " for " MCA_COLL_GPU_RUNTIME_NAME ", %d ranks, %.*s\n",
        job.ranks, (int) strcspn(library, ",\n"), library);
    for (char **variable = environ; NULL != *variable; ++variable) {
        for (int i = 0; i < LENGTH(prefixes); ++i) {
            if (0 == strncmp(*variable, prefixes[i], strlen(prefixes[i]))) {
                say("  %s\n", *variable);
            }
        }
    }
}

/* AMD's advice. Neither is a fault. */
static void point_out_system_settings(void)
{
    char node[MPI_MAX_PROCESSOR_NAME];
    int length;

    if (MCA_COLL_GPU_CUDA || 0 != job_local_rank()) {
        return;
    }
    MPI_Get_processor_name(node, &length);
    if (!file_has("/proc/cmdline", "iommu=pt")) {
        printf(
            "note: %s was booted without iommu=pt, which can make peer access hang or lose data\n",
            node);
    }
    if (file_has("/proc/sys/kernel/numa_balancing", "1")) {
        printf("note: %s has automatic NUMA balancing on, which can stall its GPUs\n", node);
    }
    fflush(stdout);
}

static unsigned long long calls_on_kernels(void)
{
    return knobs_calls(ONESHOT) + knobs_calls(DIRECT) + knobs_calls(RING) + knobs_calls(BCAST);
}

/* A fallback gives the right result too, so the counters have to show kernels. */
static void check_algorithm(const collective_t *collective, int algorithm, size_t longest)
{
    const size_t sizes[] = {sizeof(float) * NEIGHBOURS * job.ranks, 5000, 100000, longest};
    const unsigned long long before = calls_on_kernels();
    unsigned long long calls = 0;
    bool right = true;

    for (int i = 0; i < LENGTH(sizes); ++i, calls += 2) {
        right &= trial(collective, BLOCKING, sizes[i], 2);
    }
    for (form_t form = NONBLOCKING; AUTO == algorithm && form < FORMS; ++form, calls += 2) {
        right &= trial(collective, form, sizes[2],
                       collective->on_halo && PERSISTENT == form ? 2 + HALO_WARM_UP : 2);
    }
    int served = HOST == algorithm || calls_on_kernels() - before >= calls;

    MPI_Allreduce(MPI_IN_PLACE, &served, 1, MPI_INT, MPI_MIN, job.control);
    say(" %s %s;", algorithm_names[algorithm], !right ? "WRONG" : served ? "ok" : "FELL BACK");
    faults += !right || !served;
}

static bool spans_nodes(void)
{
    char own[MPI_MAX_PROCESSOR_NAME] = "", first[MPI_MAX_PROCESSOR_NAME] = "";
    int length, differs;

    MPI_Get_processor_name(own, &length);
    memcpy(first, own, sizeof(first));
    MPI_Bcast(first, sizeof(first), MPI_CHAR, 0, job.control);
    differs = 0 != strcmp(own, first);
    MPI_Allreduce(MPI_IN_PLACE, &differs, 1, MPI_INT, MPI_LOR, job.control);
    return differs;
}

static void check_all(bool quick)
{
    const size_t longest = quick ? STRESS_BYTES : LONGEST;
    const bool several_nodes = spans_nodes();

    memory_open();
    point_open(MOST_SKEW * longest);
    faults += !trial(collectives[0], BLOCKING, sizeof(float), 1);
    faults += !trial(&neighbor_alltoall, BLOCKING, 5000, HALO_WARM_UP + 1);
    for (int row = 0; row < collective_count; ++row) {
        const collective_t *collective = collectives[row];

        say("%-21s", collective->name);
        if (collective->on_one_node && several_nodes) {
            const bool right = trial(collective, BLOCKING, 100000, 2);

            say(" through the host %s;\n", right ? "ok" : "WRONG");
            faults += !right;
            continue;
        }
        for (int algorithm = ALGORITHMS - 1; algorithm >= AUTO; --algorithm) {
            if (knobs_force(collective->name, algorithm)) {
                check_algorithm(collective, algorithm, longest);
            }
        }
        say("\n");
    }
    const bool fresh = trial_stress(quick ? 0 : 5);

    say("stress test of reused buffers: %s\n", fresh ? "ok" : "WRONG");
    faults += !fresh;
    point_close();
    memory_close();
}

int main(int argc, char **argv)
{
    exit_if_asked_for_version("coll_gpu_check", argc, argv);

    const bool quick = 2 == argc && 0 == strcmp(argv[1], "--quick");

    if (argc > 1 && !quick) {
        return job_usage(usage, argv[1]);
    }
    knobs_preset("report", "1");
    knobs_preset("show_node", "1");
    knobs_preset("host_max", "0"); /* it would pass for a fallback */
    job_start(job_has_gpu());
    show_setting();
    point_out_system_settings();

    int gpus = job_has_gpu();
    MPI_Allreduce(MPI_IN_PLACE, &gpus, 1, MPI_INT, MPI_SUM, job.control);
    if (!knobs_open()) {
        ++faults;
    } else if (gpus < job.ranks) {
        say("coll/gpu is active, but only %d of the %d ranks see a GPU\n", gpus, job.ranks);
        ++faults;
    } else {
        say("coll/gpu is active\n");
        check_all(quick);
    }
    say(0 == faults ? "no fault found\n" : "%d FAULTS found\n", faults);
    knobs_close();
    job_finish();
    return 0 == faults ? EXIT_SUCCESS : EXIT_FAILURE;
}
