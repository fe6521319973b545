/*
 * Reads the environment, and holds the one table of links and bus addresses.
 */
#include "node.h"

#include <hip/hip_version.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct emu_config config;

/* Four packages of two dies. */
static const char mi250x[8][9] = {
    ".41xxx2x", "4.x1x1xx", "1x.42xxx", "x14.xxx1", "xx2x.41x", "x1xx4.x1", "2xxx1x.4", "xxx1x14.",
};

void emu_refuse(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "emulator: %s\n", text);
    _exit(2);
}

static const char *setting(const char *name, const char *otherwise)
{
    const char *text = getenv(name);
    return NULL == text || '\0' == *text ? otherwise : text;
}

static long number(const char *name, long otherwise, long least, long most)
{
    const char *text = setting(name, NULL);
    if (NULL == text) {
        return otherwise;
    }
    char *end;
    long value = strtol(text, &end, 10);
    if ('\0' != *end || value < least || value > most) {
        emu_refuse("%s is '%s', but must be a number from %ld to %ld", name, text, least, most);
    }
    return value;
}

static int half_of(int gpu)
{
    return gpu >= (config.gpus + 1) / 2;
}

static char matrix_link(const char *spec, int a, int b)
{
    size_t width = (size_t) config.gpus + 1;
    bool square = strlen(spec) == config.gpus * width - 1;
    for (size_t i = 0; square && '\0' != spec[i]; i++) {
        square = (width - 1 == i % width) == ('/' == spec[i]);
    }
    if (!square) {
        emu_refuse("the links '%s' are not full, islands, split, pcie, none, mi250x, or %d rows "
                   "of %d characters with / between rows",
                   spec, config.gpus, config.gpus);
    }
    char link = spec[a * width + b];
    if (a != b && (link != spec[b * width + a] || NULL == strchr(".px123456789", link))) {
        emu_refuse("in the links '%s', GPUs %d and %d need the same one of . p x 1-9 both ways",
                   spec, a, b);
    }
    return link;
}

static int link_between(const char *spec, int a, int b)
{
    bool near = half_of(a) == half_of(b);
    if (0 == strcmp(spec, "full")) {
        return '1';
    }
    if (0 == strcmp(spec, "islands")) {
        return near ? '1' : EMU_LINK_PCIE;
    }
    if (0 == strcmp(spec, "split")) {
        return near ? '1' : EMU_LINK_NONE;
    }
    if (0 == strcmp(spec, "pcie")) {
        return EMU_LINK_PCIE;
    }
    if (0 == strcmp(spec, "none")) {
        return EMU_LINK_NONE;
    }
    if (0 == strcmp(spec, "mi250x")) {
        if (config.gpus > 8) {
            emu_refuse("an mi250x node has at most 8 GPUs, not %d", config.gpus);
        }
        return mi250x[a][b];
    }
    return matrix_link(spec, a, b);
}

/* Keeps the listed ordinals. As in ROCm, the list ends at its first bad entry. */
static void restrict_visible(const char *list)
{
    if (NULL == list) {
        return;
    }
    int before[EMU_MAX_GPUS], count = config.visible;
    memcpy(before, config.physical, sizeof(before));
    config.visible = 0;
    for (char *end;; list = end + (',' == *end)) {
        long ordinal = strtol(list, &end, 10);
        if (end == list || ordinal < 0 || ordinal >= count || before[ordinal] < 0) {
            return;
        }
        config.physical[config.visible++] = before[ordinal];
        before[ordinal] = -1;
    }
}

static void read_config(void)
{
    config.gpus = (int) number("COLL_GPU_EMU_GPUS", 1, 0, EMU_MAX_GPUS);
    const char *links = setting("COLL_GPU_EMU_LINKS", "full");
    for (int a = 0; a < config.gpus; a++) {
        config.physical[config.visible++] = a;
        for (int b = 0; b < config.gpus; b++) {
            config.link[a][b] = (char) link_between(links, a, b);
        }
        config.link[a][a] = EMU_LINK_NONE;
    }
    restrict_visible(getenv("ROCR_VISIBLE_DEVICES"));
    restrict_visible(getenv("HIP_VISIBLE_DEVICES"));
    if (config.visible > 0) {
        config.first_device = (int) number("COLL_GPU_EMU_DEVICE", 0, 0, INT_MAX) % config.visible;
    }
    config.partitions = (int) number("COLL_GPU_EMU_PARTITIONS", 1, 1, 8);
    config.multiprocessors = (int) number("COLL_GPU_EMU_MULTIPROCESSORS", 4, 1, 512);
    config.max_threads = (int) number("COLL_GPU_EMU_MAX_THREADS", 64, 1, 1024);
    config.release =
        (int) number("COLL_GPU_EMU_RELEASE", 100 * HIP_VERSION_MAJOR + HIP_VERSION_MINOR, 500, 799);
    config.fine_grain = 1 == number("COLL_GPU_EMU_FINE_GRAIN", 1, 0, 1);
    config.first_launch_delay = (int) number("COLL_GPU_EMU_FIRST_LAUNCH_DELAY", 0, 0, 60);
    config.xnack = 0 == strcmp(setting("HSA_XNACK", "0"), "1");
    config.large_bar = 1 == number("COLL_GPU_EMU_LARGE_BAR", 0, 0, 1);

    long rank = number("OMPI_COMM_WORLD_RANK", 0, 0, INT_MAX);
    config.seed = (uint64_t) number("COLL_GPU_EMU_SEED", 1, 0, LONG_MAX) * 1000003 + rank;
    config.faulty = rank == number("COLL_GPU_EMU_FAIL_RANK", rank, 0, INT_MAX);
    const char *corrupt = setting("COLL_GPU_EMU_CORRUPT", NULL);
    if (NULL != corrupt && 0 != strcmp(corrupt, "flip") && 0 != strcmp(corrupt, "drop")) {
        emu_refuse("COLL_GPU_EMU_CORRUPT is '%s', but must be flip or drop", corrupt);
    }
    if (NULL != corrupt && config.faulty) {
        config.corruption = 0 == strcmp(corrupt, "flip") ? EMU_FLIP : EMU_DROP;
    }

    char host[256] = "";
    gethostname(host, sizeof(host) - 1);
    for (const char *c = host; '\0' != *c; c++) {
        config.node = config.node * 131 + (unsigned char) *c;
    }
}

const struct emu_config *emu_config(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_config);
    return &config;
}

struct emu_pci emu_pci_of(int gpu)
{
    int gpus = emu_config()->gpus;
    int function = gpu % emu_config()->partitions, first = gpu - function;
    struct emu_pci pci = {.half = half_of(first), .function = function};
    int index = first - pci.half * ((gpus + 1) / 2);
    pci.root_bus = pci.half * 0x80;
    pci.root_port = 1 + index / 2;
    /* A switch takes four buses: above it, inside it, and one for each GPU. */
    pci.switch_bus = pci.root_bus + 1 + 4 * (index / 2);
    pci.switch_port = index % 2;
    pci.bus = pci.switch_bus + 2 + pci.switch_port;
    return pci;
}
