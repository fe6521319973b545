#include "coll_gpu_bench.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const counts_names[] = {"even", "skewed", "one-owner", NULL};
const char *const buffers_names[] = {"reused", "rotating", "fresh", "many", NULL};
const char *const memory_names[] = {"device", "pool", "host", "rounded", "arena", "virtual", NULL};
const char *const backend_names[] = {"mpi", "nccl", "staged", NULL};
const char *const form_names[] = {"blocking", "nonblocking", "persistent", "queued", "graph", NULL};
static const char *const format_names[] = {"table", "csv", NULL};

options_t options = {.nccl_library = MCA_COLL_GPU_CUDA ? "libnccl.so.2" : "librccl.so.1",
                     .budget = 0.1,
                     .tests = 32,
                     .floor_bytes = 1 << 30,
                     .arena_bytes = (size_t) 5 << 30};

const char options_usage[] =
    "usage: mpirun -n RANKS coll_gpu_bench [OPTION]...\n"
    "Checks and times collectives of floats. A SIZE is in bytes, with K, M or G for 2^10, 2^20\n"
    "or 2^30, and is the total of all ranks' shares. A LIST is separated by commas.\n"
    "  --collectives LIST   allreduce, allgatherv (default: these two), allgather, bcast, reduce,\n"
    "                       reduce_scatter, reduce_scatter_block, alltoall(v, w), gather(v),\n"
    "                       scatter(v), scan, exscan, neighbor_allgather(v),\n"
    "                       neighbor_alltoall(v, w); NAME:SIZE starts NAME at SIZE\n"
    "  --forms LIST         blocking (default), nonblocking, persistent; on a stream: queued, "
    "graph\n"
    "  --overlap            also measure how much of a request hides behind host work\n"
    "  --no-tests           that work does not call MPI_Test\n"
    "  --beside-kernel      also measure how much queued calls slow a kernel beside them\n"
    "  --min SIZE           the first of a series of doubling sizes (8)\n"
    "  --max SIZE           its limit (256M; 1M with --staging-copy, 64K with --bar-read)\n"
    "  --sizes LIST         these sizes instead\n"
    "  --counts LIST        even, skewed (default), one-owner\n"
    "  --buffers KIND       reused (default), rotating, fresh, many\n"
    "  --memory KIND        device (default), rounded, arena, virtual, pool, host\n"
    "  --arena-size SIZE    of the arena, and the most virtual memory (5G)\n"
    "  --write-input        let a kernel write the input before each call\n"
    "  --in-place           pass MPI_IN_PLACE\n"
    "  --backend NAME       mpi (default), nccl, staged\n"
    "  --nccl-library FILE  NCCL's or RCCL's shared library\n"
    "  --budget SECONDS     how long to time each point (0.1)\n"
    "  --give-up SECONDS    skip the sizes after one whose call takes longer (never)\n"
    "  --floor-bytes SIZE   the buffer for the device's copy rate (1G); 0 skips the floor\n"
    "  --staging-copy       instead, time a staging copy inside a kernel against a copy call\n"
    "  --bar-read           instead, time the CPU's read of device memory against a copy call\n"
    "  --format NAME        table (default), csv\n"
    "  --output FILE        write to this new file\n"
    "  --version            as the first option, show the release and exit\n"
    "  --help\n";

static char error[512];
static const char *current; /* the option being read */

/* Keeps the first complaint. */
static __attribute__((format(printf, 1, 2))) void complain(const char *format, ...)
{
    if ('\0' == error[0]) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error, sizeof(error), format, arguments);
        va_end(arguments);
    }
}

static int parse_choice(const char *text, const char *const *names)
{
    char valid[400] = "";
    for (int i = 0; NULL != names[i]; ++i) {
        if (0 == strcmp(text, names[i])) {
            return i;
        }
        size_t used = strlen(valid);
        snprintf(valid + used, sizeof(valid) - used, "%s%s", i > 0 ? ", " : "", names[i]);
    }
    complain("--%s: '%s' is not one of %s", current, text, valid);
    return 0;
}

static size_t parse_size(const char *text)
{
    static const char units[] = "KMG";
    char *end;
    size_t number = strtoull(text, &end, 10);
    const char *unit = '\0' != *end ? strchr(units, toupper((unsigned char) *end)) : NULL;
    int shift = NULL != unit ? 10 * (int) (unit - units + 1) : 0;

    if (!isdigit((unsigned char) text[0]) || '\0' != end[NULL != unit]) {
        complain("--%s: '%s' is not a size such as 8, 4K or 16M", current, text);
    } else if (number > (INT_MAX * sizeof(float)) >> shift) {
        complain("--%s: %s is more floats than an int can count", current, text);
    } else if (0 == number || 0 != (number << shift) % sizeof(float)) {
        complain("--%s: %s is not a positive multiple of a float's 4 bytes", current, text);
    } else {
        return number << shift;
    }
    return sizeof(float);
}

static double parse_seconds(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if ('\0' != *end || !(seconds > 0 && seconds <= 3600)) {
        complain("--%s: '%s' is not a number of seconds above 0 and up to 3600", current, text);
    }
    return seconds;
}

static void add_size(char *text)
{
    size_t size = parse_size(text);
    if (MAX_SIZES == options.size_count) {
        complain("--sizes: more than %d sizes", MAX_SIZES);
    } else if (options.size_count > 0 && size <= options.sizes[options.size_count - 1]) {
        complain("--sizes: %s is not larger than the size before it", text);
    } else {
        options.sizes[options.size_count++] = size;
    }
}

static void add_counts(char *text)
{
    options.counts[parse_choice(text, counts_names)] = true;
}

static void add_form(char *text)
{
    options.forms[parse_choice(text, form_names)] = true;
}

static void add_collective(char *text)
{
    const char *names[MAX_COLLECTIVES + 1] = {NULL};
    for (int i = 0; i < collective_count; ++i) {
        names[i] = collectives[i]->name;
    }
    int row = parse_choice(strsep(&text, ":"), names);
    options.smallest[row] = NULL != text ? parse_size(text) : sizeof(float);
}

static void parse_list(char *list, void (*add)(char *item))
{
    while (NULL != list) {
        add(strsep(&list, ","));
    }
}

/* A limit of 0 was not given. */
static void choose_sizes(size_t min, size_t max)
{
    if (options.size_count > 0) {
        if (0 != min || 0 != max) {
            complain("--sizes excludes --min and --max");
        }
        return;
    }
    min = 0 != min ? min : 8;
    if (0 == max) {
        max = options.bar_read ? 64 << 10 : options.staging_copy ? 1 << 20 : 256 << 20;
    }
    if (min > max) {
        complain("--min (%zu bytes) is above --max (%zu bytes)", min, max);
    }
    for (size_t size = min; size <= max; size *= 2) {
        options.sizes[options.size_count++] = size;
    }
}

static void check_forms(void)
{
    const bool requests = options.forms[NONBLOCKING] || options.forms[PERSISTENT];

    const bool on_stream = options.forms[QUEUED] || options.forms[REPLAYED];

    options.forms[BLOCKING] |= !requests && !on_stream;
    if (on_stream
        && (BACKEND_STAGED == options.backend || MEMORY_HOST == options.memory
            || BUFFERS_FRESH == options.buffers)) {
        complain("--forms queued and graph need the mpi or nccl backend, device memory, and "
                 "buffers that are not fresh");
    }
    if (options.beside_kernel && !options.forms[QUEUED]) {
        complain("--beside-kernel needs --forms queued");
    }
    if (0 == options.tests && !options.overlap) {
        complain("--no-tests needs --overlap");
    }
    if (requests && BACKEND_MPI != options.backend) {
        complain("--forms: only the mpi backend has requests");
    }
    if (options.overlap && (!requests || BUFFERS_FRESH == options.buffers)) {
        complain("--overlap needs a form with a request, and buffers that are not fresh");
    }
    if (options.forms[PERSISTENT] && BUFFERS_REUSED != options.buffers) {
        complain("--forms persistent needs reused buffers");
    }
    for (int i = 0; i < collective_count; ++i) {
        if (options.in_place && 0 != options.smallest[i] && !collectives[i]->may_be_in_place) {
            complain("--in-place is not measured for %s", collectives[i]->name);
        }
        if (BACKEND_NCCL == options.backend && 0 != options.smallest[i]
            && NULL == collectives[i]->nccl) {
            complain("NCCL has no %s", collectives[i]->name);
        }
    }
}

const char *options_parse(int argc, char **argv)
{
    static const struct option known[] = {{"collectives", required_argument, NULL, 'c'},
                                          {"forms", required_argument, NULL, 'F'},
                                          {"overlap", no_argument, NULL, 'O'},
                                          {"no-tests", no_argument, NULL, 'T'},
                                          {"beside-kernel", no_argument, NULL, 'K'},
                                          {"min", required_argument, NULL, '<'},
                                          {"max", required_argument, NULL, '>'},
                                          {"sizes", required_argument, NULL, 's'},
                                          {"counts", required_argument, NULL, 'n'},
                                          {"buffers", required_argument, NULL, 'b'},
                                          {"memory", required_argument, NULL, 'm'},
                                          {"arena-size", required_argument, NULL, 'A'},
                                          {"write-input", no_argument, NULL, 'w'},
                                          {"in-place", no_argument, NULL, 'i'},
                                          {"backend", required_argument, NULL, 'e'},
                                          {"nccl-library", required_argument, NULL, 'l'},
                                          {"budget", required_argument, NULL, 't'},
                                          {"give-up", required_argument, NULL, 'g'},
                                          {"floor-bytes", required_argument, NULL, 'r'},
                                          {"staging-copy", no_argument, NULL, 'y'},
                                          {"bar-read", no_argument, NULL, 'a'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {NULL, 0, NULL, 0}};
    size_t min = 0, max = 0;
    bool chose_collectives = false, chose_counts = false;
    int key, index = 0;

    for (int at = 1; (key = getopt_long(argc, argv, "+:h", known, &index)) >= 0; at = optind) {
        current = known[index].name;
        switch (key) {
        case 'c':
            parse_list(optarg, add_collective);
            chose_collectives = true;
            break;
        case 'F':
            parse_list(optarg, add_form);
            break;
        case 'T':
            options.tests = 0;
            break;
        case 'K':
            options.beside_kernel = true;
            break;
        case 'O':
            options.overlap = true;
            break;
        case '<':
            min = parse_size(optarg);
            break;
        case '>':
            max = parse_size(optarg);
            break;
        case 's':
            parse_list(optarg, add_size);
            break;
        case 'n':
            parse_list(optarg, add_counts);
            chose_counts = true;
            break;
        case 'b':
            options.buffers = (buffers_t) parse_choice(optarg, buffers_names);
            break;
        case 'm':
            options.memory = (memory_t) parse_choice(optarg, memory_names);
            break;
        case 'A':
            options.arena_bytes = parse_size(optarg);
            break;
        case 'w':
            options.write_input = true;
            break;
        case 'i':
            options.in_place = true;
            break;
        case 'e':
            options.backend = (backend_t) parse_choice(optarg, backend_names);
            break;
        case 'l':
            options.nccl_library = optarg;
            break;
        case 't':
            options.budget = parse_seconds(optarg);
            break;
        case 'g':
            options.give_up = parse_seconds(optarg);
            break;
        case 'r':
            options.floor_bytes = 0 == strcmp(optarg, "0") ? 0 : parse_size(optarg);
            break;
        case 'y':
            options.staging_copy = true;
            break;
        case 'a':
            options.bar_read = true;
            break;
        case 'f':
            options.csv = 1 == parse_choice(optarg, format_names);
            break;
        case 'o':
            options.output = optarg;
            break;
        case 'h':
            options.help = true;
            break;
        case ':':
            complain("%s needs a value", argv[at]);
            break;
        default:
            complain("unknown option '%s'; --help lists them", argv[at]);
        }
    }
    if (optind < argc) {
        complain("unexpected argument '%s'; --help lists the options", argv[optind]);
    }
    if (MEMORY_HOST == options.memory && (BACKEND_MPI != options.backend || options.staging_copy)) {
        complain("--memory host excludes --staging-copy and every backend but mpi");
    }
    if (options.write_input && (MEMORY_HOST == options.memory || options.overlap)) {
        complain("--write-input excludes --memory host and --overlap");
    }
    if (options.bar_read && (MEMORY_HOST == options.memory || options.staging_copy)) {
        complain("--bar-read excludes --memory host and --staging-copy");
    }
    if (!chose_collectives) {
        options.smallest[0] = options.smallest[1] = sizeof(float);
    }
    check_forms();
    options.counts[COUNTS_SKEWED] |= !chose_counts;
    choose_sizes(min, max);
    return '\0' != error[0] ? error : NULL;
}
