/* coll_gpu_tune measures the component's choices, and writes the best as an MCA parameter file. */
#include "tools/knobs.h"
#include "tools/trial.h"
#include "tools/tuning/tuning.h"
#include "tools/version.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGEST = 64 << 20,
    LARGEST_IF_QUICK = 64 << 10,
    LARGEST_ALLOWED = 1 << 30,
};

static const char usage[] =
    "usage: mpirun -n RANKS coll_gpu_tune [--quick] [--max SIZE] FILE\n"
    "Measures the algorithms of every collective on the first node and, on several nodes, the\n"
    "parameters between them. It writes the best to FILE, which must not exist. Use it with\n"
    "mpirun --tune FILE.\n"
    "  --quick     time each point briefly, and stop at 64K\n"
    "  --max SIZE  the longest message, a power of two from 8 to 1G (64M)\n";

/* Returns 0 if the text is no such size. It is read as the benchmark reads its sizes. */
static size_t parse_largest(char *text)
{
    if (NULL != options_parse(3, (char *[]){"coll_gpu_tune", "--sizes", text, NULL})
        || 1 != options.size_count) {
        return 0;
    }
    const size_t bytes = options.sizes[0];

    return bytes > SMALLEST && bytes <= LARGEST_ALLOWED && 0 == (bytes & (bytes - 1)) ? bytes : 0;
}

/* The last argument is the file. Returns whether they are valid. */
static bool parse_arguments(int argc, char **argv, tuning_t *tuning)
{
    for (int i = 1; i < argc - 1; ++i) {
        if (0 == strcmp(argv[i], "--quick")) {
            tuning->quick = true;
        } else if (0 != strcmp(argv[i], "--max") || ++i == argc - 1
                   || 0 == (tuning->largest = parse_largest(argv[i]))) {
            return false;
        }
    }
    if (0 == tuning->largest) {
        tuning->largest = tuning->quick ? LARGEST_IF_QUICK : LARGEST;
    }
    return argc > 1 && '-' != argv[argc - 1][0];
}

/* Rules hold only on one node, so the ranks of the first node measure them by themselves. */
static void tune_all(tuning_t *tuning)
{
    MPI_Comm node;
    int node_rank, node_ranks, most_ranks, nodes, first_rank;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &node_rank);
    MPI_Comm_size(node, &node_ranks);
    MPI_Allreduce(&job.rank, &first_rank, 1, MPI_INT, MPI_MIN, node);
    MPI_Allreduce(&node_ranks, &most_ranks, 1, MPI_INT, MPI_MAX, job.control);
    MPI_Allreduce(&(int){0 == node_rank}, &nodes, 1, MPI_INT, MPI_SUM, job.control);
    fprintf(tuning->settings, "# Written by coll_gpu_tune for %d ranks on a node.\n", node_ranks);
    fprintf(tuning->settings, "# It measured up to %zu bytes.\n", tuning->largest);

    job_move_to(node);
    if (0 == first_rank && node_ranks > 1) {
        tune_node(tuning);
    }
    job_move_to(MPI_COMM_WORLD);
    MPI_Comm_free(&node);
    MPI_Bcast(&tuning->wrong, 1, MPI_C_BOOL, 0, job.control);

    if (nodes > 1 && !tuning->wrong) {
        fprintf(tuning->settings, "# Between %d nodes, with %d ranks in all.\n", nodes, job.ranks);
        tune_network(tuning, nodes, most_ranks);
    }
}

/* Returns NULL, or why it could not. It leaves no part of a file behind. */
static const char *save(const char *path, const char *text)
{
    FILE *file = fopen(path, "wxe");

    if (NULL == file) {
        return strerror(errno);
    }
    const bool written = EOF != fputs(text, file);

    if (0 == fclose(file) && written) {
        return NULL;
    }
    const int cause = errno;

    unlink(path);
    return strerror(cause);
}

static const char *run(tuning_t *tuning, const char *path)
{
    char *text = NULL;
    size_t length;

    if (NULL == (tuning->settings = open_memstream(&text, &length))) {
        job_abort("no host memory left");
    }
    options.budget = tuning->quick ? 0.002 : 0.025;
    for (int row = 0; row < collective_count; ++row) {
        knobs_force(collectives[row]->name, AUTO); /* whatever the user has set */
    }
    memory_open();
    point_open(MOST_SKEW * (tuning->largest > STRESS_BYTES ? tuning->largest : STRESS_BYTES));
    tune_all(tuning);
    point_close();
    memory_close();

    const char *error = 0 != fclose(tuning->settings) ? strerror(errno)
                        : tuning->wrong               ? "a result was wrong. Run coll_gpu_check"
                        : 0 == job.rank               ? save(path, text)
                                                      : NULL;

    free(text);
    return error;
}

/* On all ranks, so that nobody waits minutes for a file that cannot be written. */
static const char *objection(const char *path)
{
    char copy[PATH_MAX];
    int cause = 0;

    snprintf(copy, sizeof(copy), "%s", path);
    if (0 == job.rank) {
        cause = 0 == access(path, F_OK) ? EEXIST : 0 == access(dirname(copy), W_OK) ? 0 : errno;
    }
    MPI_Bcast(&cause, 1, MPI_INT, 0, job.control);
    return EEXIST == cause  ? "it exists, and is never overwritten"
           : 0 != cause     ? strerror(cause)
           : 1 == job.ranks ? "one rank has nothing to choose. Start as many as your programs have"
                            : NULL;
}

int main(int argc, char **argv)
{
    tuning_t tuning = {0};
    const char *path = argv[argc - 1];
    char most_net_short[16];

    exit_if_asked_for_version("coll_gpu_tune", argc, argv);
    if (!parse_arguments(argc, argv, &tuning)) {
        return job_usage(usage, path);
    }
    snprintf(most_net_short, sizeof(most_net_short), "%d", MOST_NET_SHORT);
    knobs_preset("net_short_max", most_net_short);
    knobs_preset("report", "1");
    knobs_preset("ipc_min_zcopy", "0");
    job_start(true);

    const char *error = knobs_open() ? objection(path) : "coll/gpu is not active";
    error = NULL != error ? error : run(&tuning, path);
    if (0 == job.rank && NULL != error) {
        fprintf(stderr, "coll_gpu_tune: %s is not written: %s\n", path, error);
    } else if (0 == job.rank) {
        printf("Use the result with: mpirun --tune %s\n", path);
    }
    knobs_close();
    job_finish();
    return NULL == error ? EXIT_SUCCESS : EXIT_FAILURE;
}
