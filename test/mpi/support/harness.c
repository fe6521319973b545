#include "harness.h"

#include "counters.h"

#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_CASES = 512,
    MAX_MESSAGES = 3,       /* from one rank in one case */
    SHORT_BYTES = 16 * 1024 /* every algorithm has room for this much */
};

static const char usage[] =
    "usage: run_cases [--seed N] [--rounds N] [--max-bytes N] [--host] [--threads]\n"
    "                 [--nonblocking] [--persistent] [--all] [--quiet] CASE|GROUP...\n"
    "       run_cases --list\n";

job_t job = {.seed = 1, .rounds = 20, .max_bytes = 128 * KIB};

static struct test_case {
    const char *group, *name;
    void (*run)(void);
} cases[MAX_CASES];
static int case_count;

static struct {
    const char *collective;
    atomic_long calls, short_calls;
} tallies[] = {{.collective = "allreduce"}, {.collective = "allgatherv"}};

static atomic_int failures;
static const char *skip_reason;

void add_case(const char *group, const char *name, void (*run)(void))
{
    if (MAX_CASES == case_count) {
        abort();
    }
    cases[case_count++] = (struct test_case){group, name, run};
}

bool check(bool holds, const char *format, ...)
{
    if (!holds && failures++ < MAX_MESSAGES) {
        char text[1024];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof(text), format, arguments);
        va_end(arguments);
        fprintf(stderr, "# rank %d: %s\n", job.rank, text);
    }
    return holds;
}

bool skip_unless(bool possible, const char *reason)
{
    if (0 != sum_over_ranks(!possible)) {
        skip_reason = reason;
    }
    return NULL != skip_reason;
}

bool skip_without_threads(void)
{
    int level;
    MPI_Query_thread(&level);
    return skip_unless(MPI_THREAD_MULTIPLE == level, "it needs --threads");
}

void bail_out(const char *what, const char *why)
{
    fprintf(stderr, "Bail out! rank %d: %s: %s\n", job.rank, what, why);
    MPI_Abort(MPI_COMM_WORLD, 2);
    abort();
}

size_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (0 != pthread_create(&thread, NULL, run, argument)) {
        bail_out("pthread_create", "failed");
    }
    return thread;
}

void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes + (0 == bytes));
    if (NULL == memory) {
        bail_out("calloc", "out of memory");
    }
    return memory;
}

uint64_t sum_over_ranks(uint64_t value)
{
    uint64_t *values = allocate(job.ranks * sizeof(*values)), sum = 0;
    for (int rank = 0; rank < job.ranks; rank++) {
        values[rank] = value;
    }
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_UINT64_T, values, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    for (int rank = 0; rank < job.ranks; rank++) {
        sum += values[rank];
    }
    free(values);
    return sum;
}

bool await_flag(const atomic_bool *flag, int seconds)
{
    for (int i = 0; i < 1000 * seconds && !*flag; i++) {
        usleep(1000);
    }
    return *flag;
}

const char *forced_algorithm(const char *collective)
{
    char variable[64];
    snprintf(variable, sizeof(variable), "OMPI_MCA_coll_gpu_%s_algorithm", collective);
    const char *name = getenv(variable);
    return NULL == name ? "auto" : name;
}

void note_kernel_call(const char *collective, size_t bytes)
{
    for (int i = 0; i < LENGTH(tallies) && bytes > 0 && job.ranks > 1 && BLOCKING == job.form;
         i++) {
        if (0 == strcmp(collective, tallies[i].collective)) {
            tallies[i].calls++;
            tallies[i].short_calls += bytes <= SHORT_BYTES;
        }
    }
}

/* By host name: on nodes that are one machine, MPI_COMM_TYPE_SHARED can be wrong. */
static void find_nodes(void)
{
    char own[MPI_MAX_PROCESSOR_NAME] = "";
    char(*names)[sizeof(own)] = allocate(job.ranks * sizeof(own));
    int length;

    MPI_Get_processor_name(own, &length);
    MPI_Allgather(own, sizeof(own), MPI_CHAR, names, sizeof(own), MPI_CHAR, MPI_COMM_WORLD);
    for (int rank = 0; rank < job.ranks; rank++) {
        int earlier = 0;
        for (int other = 0; other < rank; other++) {
            earlier += 0 == strcmp(names[other], names[rank]);
        }
        if (0 == earlier && 0 == strcmp(names[rank], own)) {
            job.node = job.nodes;
        }
        job.nodes += 0 == earlier;
        job.rank_on_node = rank == job.rank ? earlier : job.rank_on_node;
    }
    free(names);
}

static bool run_case(const struct test_case *test, int number)
{
    failures = 0;
    skip_reason = NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &job.comm);
    MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
    test->run();
    MPI_Comm_free(&job.comm);

    bool passed = 0 == sum_over_ranks(failures);
    bool skipped = passed && NULL != skip_reason;
    if (0 == job.rank) {
        printf("%s %d - %s%s%s\n", passed ? "ok" : "not ok", number, test->name,
               skipped ? " # SKIP " : "", skipped ? skip_reason : "");
        fflush(stdout);
    }
    return passed;
}

static bool run_cases(char **names)
{
    int number = 0;
    bool passed = true;
    for (; NULL != *names; names++) {
        int before = number;
        for (const struct test_case *test = cases; test < cases + case_count; test++) {
            if (0 == strcmp(*names, test->name) || 0 == strcmp(*names, test->group)) {
                passed &= run_case(test, ++number);
            }
        }
        if (number == before) {
            bail_out(*names, "no such case or group. --list names them.");
        }
    }
    if (0 == job.rank) {
        printf("1..%d\n", number);
        printf("# the job has %d nodes\n", job.nodes);
        for (int i = 0; i < LENGTH(tallies); i++) {
            printf("# kernels can serve %ld calls of %s, %ld of them short\n", tallies[i].calls,
                   tallies[i].collective, tallies[i].short_calls);
        }
        fflush(stdout);
    }
    return passed;
}

static uint64_t number_in(const char *text)
{
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (end == text || '\0' != *end) {
        fprintf(stderr, "'%s' is not a number\n%s", text, usage);
        exit(2);
    }
    return value;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'},
        {"rounds", required_argument, NULL, 'r'},
        {"max-bytes", required_argument, NULL, 'm'},
        {"host", no_argument, NULL, 'h'},
        {"threads", no_argument, NULL, 't'},
        {"nonblocking", no_argument, NULL, 'n'},
        {"persistent", no_argument, NULL, 'p'},
        {"all", no_argument, NULL, 'a'},
        {"quiet", no_argument, NULL, 'q'},
        {"list", no_argument, NULL, 'l'},
        {NULL, 0, NULL, 0},
    };
    int level = MPI_THREAD_SINGLE;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) >= 0;) {
        switch (option) {
        case 's':
            job.seed = number_in(optarg);
            break;
        case 'r':
            job.rounds = (int) number_in(optarg);
            break;
        case 'm':
            job.max_bytes = number_in(optarg);
            break;
        case 'h':
            job.host_only = true;
            break;
        case 't':
            level = MPI_THREAD_MULTIPLE;
            break;
        case 'n':
        case 'p':
            job.form = 'n' == option ? NONBLOCKING : PERSISTENT;
            break;
        case 'a':
            job.all = true;
            break;
        case 'q':
            close(STDOUT_FILENO);
            open("/dev/null", O_WRONLY);
            break;
        case 'l':
            for (int i = 0; i < case_count; i++) {
                printf("%s %s\n", cases[i].group, cases[i].name);
            }
            return 0;
        default:
            optind = argc;
        }
    }
    if (optind == argc) {
        fputs(usage, stderr);
        return 2;
    }

    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    find_nodes();
    bool passed = run_cases(argv + optind);
    counters_close();
    MPI_Finalize();
    return passed ? 0 : 1;
}
