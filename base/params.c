#include "base/params.h"

#include "base/messages.h"
#include "base/modex.h"
#include "base/numbers.h"
#include "base/param_text.h"
#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KiB ((size_t) 1 << 10)
#define MiB ((size_t) 1 << 20)
#define GiB ((size_t) 1 << 30)
#define ANY_SIZE 0x1p60
#define LEAST_NET_CHUNK ((size_t) 16)
#define MOST_NET_CHUNK (4 * MiB)

/* Bandwidths are the vendors' published figures for an H100 SXM and for one die of an MI250X. */
mca_coll_gpu_params_t mca_coll_gpu_params = {
    .priority = MCA_COLL_GPU_DEFAULT_PRIORITY,
    .share_device = true,
    .ipc_min_zcopy = 32 * KiB,
    .ipc_cache_size = 4 * GiB,
    .oneshot_max = 512 * KiB,
    .chunk_size = 64 * KiB,
    .max_blocks = 128,
    .stream_blocks = 32,
    .progress_thread = true,
    .net_whole_max = 16 * KiB,
    .net_short_max = 128 * KiB,
    .net_chunk_size = 4 * MiB,
    .net_device_buffers = MCA_COLL_GPU_DETECT,
    .bar_read_max = 256,
    .ipc_latency = 2,
    .step_latency = 2.5,
#if MCA_COLL_GPU_CUDA
    .host_max = MiB,
    .memory_bandwidth = 3350,
    .link_bandwidth = 25,
    .pcie_bandwidth = 64,
#else
    .memory_bandwidth = 1600,
    .link_bandwidth = 50,
    .pcie_bandwidth = 32,
#endif
    .sysfs_root = "/sys",
};

static const char *const launches[] = {"auto", "graph", "plain"};
static const char *const completions[] = {"auto", "flag", "stream"};
static const char *const awaited[] = {"default_stream", "device", "none"};
static const char *const detectable[] = {"0", "1", "auto"};

typedef struct {
    char name[48];
    void *value;
    mca_base_var_type_t type;
    int level;   /* of ompi_info */
    bool shared; /* all ranks must have the same value */
    double least, most;
    const char *const *names; /* of the values from 0 to `most` */
    const char *help;
    mca_coll_gpu_rules_t *rules; /* what the text is parsed into, for a list of rules */
} param_t;

#define OWN(field, kind) #field, &mca_coll_gpu_params.field, MCA_BASE_VAR_TYPE_##kind

static const param_t general[] = {
    {OWN(priority, INT), 2, false, -1, 1000, NULL,
     .help = "Priority of the component. It must be above that of coll/cuda (78) and coll/hcoll "
             "(90). -1 turns it off"},
    {OWN(verbose, INT), 2, false, 0, 100, NULL,
     .help = "1: rank 0 says how it sees the node, and which algorithm it chose and why. 2: every "
             "rank also traces its mappings and failed runtime calls"},
    {OWN(report, BOOL), 1, false, 0, 1, NULL,
     .help = "At MPI_Finalize, rank 0 prints the calls, bytes and time of each algorithm, and the "
             "reason for each fallback"},
    {OWN(show_node, BOOL), 2, false, 0, 1, NULL,
     .help = "The first rank of each node prints its ranks, GPUs and links, once it has used them"},
    {OWN(profile, BOOL), 9, false, 0, 1, NULL,
     .help = "At MPI_Finalize, rank 0 prints the median time of each phase of its latest blocking "
             "calls"},
    {OWN(wait_notice, DOUBLE), 2, false, 0, 1e6, NULL,
     .help = "Seconds after which a collective names the ranks that it is still waiting for. 0 is "
             "never"},
    {OWN(eager, BOOL), 4, true, 0, 1, NULL,
     .help = "Set a communicator up in its first call, without waiting to see device memory"},
    {OWN(wait_for, INT), 3, true, 0, MCA_COLL_GPU_WAIT_FOR_NONE, awaited,
     .help = "The program's work on the GPU that must end before a call touches its buffers: that "
             "on the default stream and other blocking streams, that on all streams, or none"},
    {OWN(share_device, BOOL), 4, true, 0, 1, NULL,
     .help = "One rank launches for all ranks of a GPU. With 0 every rank launches its own "
             "kernels, which on a shared GPU is fast only under MPS"},
    {OWN(ipc_min_zcopy, SIZE_T), 5, true, 0, ANY_SIZE, NULL,
     .help = "Shortest message, in bytes, for which GPUs map each other's buffers in a blocking "
             "call other than an all-to-all, unless a rule names direct"},
    {OWN(ipc_cache_size, SIZE_T), 5, true, 0, ANY_SIZE, NULL,
     .help =
         "Bytes of a process's allocations that its peers may keep mapped between calls. Unless "
         "this is set, more are mapped while the GPU has room to allocate them again. With 0 "
         "every mapping is closed before the call returns"},
    {OWN(host_max, SIZE_T), 5, true, 0, ANY_SIZE, NULL,
     .help =
         "Longest message, in bytes, that goes through the host where ranks take turns on a GPU "
         "and cannot map each other's buffers"},
    {OWN(oneshot_max, SIZE_T), 5, true, 0, ANY_SIZE, NULL,
     .help = "Longest message, in bytes, for which auto considers oneshot"},
    {OWN(chunk_size, SIZE_T), 5, true, 16, GiB, NULL,
     .help = "Most bytes that one block of a pipelined kernel passes on at a time"},
    {OWN(max_blocks, INT), 5, true, 1, MCA_COLL_GPU_MAX_LANES, NULL,
     .help = "Most blocks of a kernel that waits"},
    {OWN(stream_blocks, INT), 5, true, 1, MCA_COLL_GPU_MAX_LANES, NULL,
     .help = "Most blocks of a kernel on a communicator that is bound to a stream, where it runs "
             "beside the program's kernels"},
    {OWN(progress_thread, BOOL), 4, false, 0, 1, NULL,
     .help = "A helper thread finishes requests, and closes mappings of freed memory, while the "
             "program is outside MPI"},
    {OWN(net_short_max, SIZE_T), 5, true, 0, 2 * MiB, NULL,
     .help = "Longest message, in bytes, that one rank of each node exchanges from host memory. "
             "Longer ones are sliced over the ranks of a node and reduced on the GPU"},
    {OWN(net_whole_max, SIZE_T), 5, true, 0, ANY_SIZE, NULL,
     .help = "Longest of those reductions that is sent whole in each step. Longer ones take twice "
             "the steps and fewer bytes"},
    {OWN(net_chunk_size, SIZE_T), 5, true, LEAST_NET_CHUNK, MOST_NET_CHUNK, NULL,
     .help = "Most bytes of one rank's slice of one chunk of a long message between nodes"},
    {OWN(net_device_buffers, INT), 4, false, 0, MCA_COLL_GPU_DETECT, detectable,
     .help = "Whether to hand device pointers to the PML. With 0, messages go through pinned host "
             "memory"},
    {OWN(bar_read_max, SIZE_T), 5, false, 0, ANY_SIZE, NULL,
     .help = "Most bytes that the CPU reads from device memory itself, where it can address it "
             "(AMD with a large BAR)"},
    {OWN(ipc_latency, DOUBLE), 6, true, 0, 1e6, NULL,
     .help = "For the selector: microseconds that a call pays for working in peers' buffers"},
    {OWN(step_latency, DOUBLE), 6, true, 0, 1e6, NULL,
     .help = "For the selector: microseconds for one GPU to hand a chunk to another"},
    {OWN(memory_bandwidth, DOUBLE), 6, true, 0.001, 1e6, NULL,
     .help = "For the selector: GB/s of a GPU's own memory, reads plus writes"},
    {OWN(link_bandwidth, DOUBLE), 6, true, 0.001, 1e6, NULL,
     .help = "For the selector: GB/s each way of a single NVLink or xGMI link"},
    {OWN(pcie_bandwidth, DOUBLE), 6, true, 0.001, 1e6, NULL,
     .help = "For the selector: GB/s each way of a GPU's PCIe link"},
    {OWN(launch, INT), 6, false, 0, MCA_COLL_GPU_LAUNCH_PLAIN, launches,
     .help = "How a kernel is started: by replaying a graph, or by the plain launch call. auto is "
             "graph on CUDA and plain on ROCm"},
    {OWN(completion, INT), 6, false, 0, MCA_COLL_GPU_COMPLETE_STREAM, completions,
     .help = "How the host learns that a kernel is done: from a flag that the kernel stores, or "
             "from its stream. auto is flag on CUDA and stream on ROCm"},
    {OWN(sysfs_root, STRING), 9, false, 0, 0, NULL,
     .help = "Where sysfs is mounted, for the links between GPUs"},
};

_Static_assert(MCA_COLL_GPU_COUNT(general) + 2 * MCA_COLL_GPU_MAX_COLLECTIVES
                   <= MCA_COLL_GPU_MAX_PARAMS,
               "the table has room for every parameter");

/* All that are registered: the general ones, then those of the collectives. */
static param_t table[MCA_COLL_GPU_MAX_PARAMS];
static bool rejected[MCA_COLL_GPU_MAX_PARAMS];
static int param_count;

static mca_base_var_enum_t *enumerator_of(const param_t *param)
{
    mca_base_var_enum_value_t values[MCA_COLL_GPU_ALGORITHMS + 1] = {{0, NULL}};
    mca_base_var_enum_t *enumerator = NULL;

    if (NULL != param->names) {
        for (int i = 0; i <= param->most; ++i) {
            values[i] = (mca_base_var_enum_value_t){i, param->names[i]};
        }
        mca_base_var_enum_create(param->name, values, &enumerator);
    }
    return enumerator;
}

static size_t size_of(const param_t *param)
{
    switch (param->type) {
    case MCA_BASE_VAR_TYPE_INT:
        return sizeof(int);
    case MCA_BASE_VAR_TYPE_BOOL:
        return sizeof(bool);
    default:
        return sizeof(uint64_t);
    }
}

/* Open MPI reads as much of a number as it can, and as C would. "plenty" and an empty text would be
 * 0, "1.5M" would be 1, and "0100K" would be octal. So this reads the text again, and returns
 * whether it is valid. */
static bool read_again(const param_t *param, const char *text, const void *preset)
{
    if (NULL == text || MCA_BASE_VAR_TYPE_STRING == param->type) {
        return true;
    }
    if ('\0' == text[strspn(text, MCA_COLL_GPU_BLANKS)]) {
        memcpy(param->value, preset, size_of(param));
        return true;
    }
    mca_coll_gpu_params.ipc_cache_size_is_set |=
        &mca_coll_gpu_params.ipc_cache_size == param->value;
    return NULL != param->names || MCA_BASE_VAR_TYPE_BOOL == param->type
           || mca_coll_gpu_parse_number(text, param->type, param->value);
}

static bool is_settable(const param_t *param)
{
    return mca_coll_gpu_algorithm_names == param->names || completions == param->names
           || &mca_coll_gpu_params.net_whole_max == param->value
           || &mca_coll_gpu_params.net_short_max == param->value
           || &mca_coll_gpu_params.net_chunk_size == param->value;
}

static void add(const mca_base_component_t *component, const param_t *param)
{
    const bool settable = is_settable(param);
    mca_base_var_enum_t *enumerator = enumerator_of(param);
    uint64_t preset;

    memcpy(&preset, param->value, size_of(param));
    const int index = mca_base_component_var_register(
        component, param->name, param->help, param->type, enumerator, 0,
        settable ? MCA_BASE_VAR_FLAG_SETTABLE : 0, OPAL_INFO_LVL_1 + param->level - 1,
        settable ? MCA_BASE_VAR_SCOPE_ALL_EQ : MCA_BASE_VAR_SCOPE_READONLY, param->value);

    rejected[param_count] =
        index < 0 || !read_again(param, mca_coll_gpu_param_text(index), &preset);
    table[param_count++] = *param;
    if (NULL != enumerator) {
        OBJ_RELEASE(enumerator);
    }
}

/* The component may be registered a second time, and Open MPI has then freed its strings. */
void mca_coll_gpu_params_register(const mca_base_component_t *component)
{
    mca_coll_gpu_params.sysfs_root = "/sys";
    param_count = 0;
    mca_coll_gpu_trim_params();
    for (int i = 0; i < MCA_COLL_GPU_COUNT(general); ++i) {
        add(component, &general[i]);
    }
}

void mca_coll_gpu_params_register_collective(const mca_base_component_t *component,
                                             const char *name, const char *mpi_name,
                                             mca_coll_gpu_collective_params_t *params)
{
    char help[160];
    param_t algorithm = {
        "", &params->algorithm,     MCA_BASE_VAR_TYPE_INT,        4,           true,
        0,  params->last_algorithm, mca_coll_gpu_algorithm_names, .help = help};
    param_t rules = {"",
                     &params->rule_text,
                     MCA_BASE_VAR_TYPE_STRING,
                     5,
                     true,
                     0,
                     params->last_algorithm,
                     NULL,
                     "What auto chooses on one node, as coll_gpu_tune writes it: a list of "
                     "RANKS:BYTES:ALGORITHM, each from that size up",
                     &params->rules};

    if (snprintf(algorithm.name, sizeof(algorithm.name), "%s_algorithm", name)
        >= (int) sizeof(algorithm.name)) {
        mca_coll_gpu_abort_start_up("bad parameter", name, "none: its name is too long");
    }
    snprintf(rules.name, sizeof(rules.name), "%s_rules", name);
    snprintf(help, sizeof(help),
             "Algorithm for %s on device memory, in all its forms. One that cannot serve a call "
             "falls back",
             mpi_name);
    params->rule_text = NULL;
    if (MCA_COLL_GPU_AUTO != params->last_algorithm) {
        add(component, &algorithm);
        add(component, &rules);
    }
}

static double hash_of(const mca_coll_gpu_rules_t *rules)
{
    uint64_t hash = 0;

    for (int i = 0; NULL != rules && i < rules->count; ++i) {
        hash = hash_in(hash_in(hash_in(hash, rules->rule[i].ranks), rules->rule[i].bytes),
                       rules->rule[i].algorithm);
    }
    return (double) (uint32_t) (hash ^ hash >> 32);
}

static double value_of(const param_t *param)
{
    switch (param->type) {
    case MCA_BASE_VAR_TYPE_INT:
        return *(const int *) param->value;
    case MCA_BASE_VAR_TYPE_BOOL:
        return *(const bool *) param->value;
    case MCA_BASE_VAR_TYPE_SIZE_T:
        return (double) *(const size_t *) param->value;
    case MCA_BASE_VAR_TYPE_DOUBLE:
        return *(const double *) param->value;
    default:
        return hash_of(param->rules);
    }
}

static void list_valid(const param_t *param, char *text, size_t size)
{
    if (NULL != param->names) {
        for (int i = 0, at = 0; i <= param->most; ++i) {
            at += snprintf(text + at, size - at, "%s%s", 0 == i ? "" : ", ", param->names[i]);
        }
    } else if (MCA_BASE_VAR_TYPE_BOOL == param->type) {
        snprintf(text, size, "0, 1, false, true");
    } else if (ANY_SIZE == param->most) {
        snprintf(text, size, "a number of bytes, such as 0, 4096, 64K or 2G");
    } else {
        snprintf(text, size, "a number from %.10g to %.10g", param->least, param->most);
    }
}

static void check_rules(const param_t *param)
{
    const char *bad =
        mca_coll_gpu_rules_parse(param->rules, *(char **) param->value, (int) param->most);

    if (NULL != bad) {
        const char *others = MCA_COLL_GPU_BCAST == param->most  ? ", ring, bcast"
                             : MCA_COLL_GPU_RING == param->most ? ", ring"
                                                                : "";

        mca_coll_gpu_abort_start_up("bad rule", param->name, (int) MIN(strcspn(bad, ","), 80), bad,
                                    MCA_COLL_GPU_MAX_RULES, others);
    }
}

void mca_coll_gpu_params_check(void)
{
    for (int i = 0; i < param_count; ++i) {
        const double value = value_of(&table[i]);
        char valid[128];

        if (NULL != table[i].rules) {
            check_rules(&table[i]);
        } else if (rejected[i] || !(value >= table[i].least && value <= table[i].most)) {
            list_valid(&table[i], valid, sizeof(valid));
            mca_coll_gpu_abort_start_up("bad parameter", table[i].name, valid);
        }
    }
    mca_coll_gpu_params.net_short_room = mca_coll_gpu_params.net_short_max;
}

mca_coll_gpu_net_sizes_t mca_coll_gpu_net_sizes(void)
{
    const mca_coll_gpu_params_t *params = &mca_coll_gpu_params;

    return (mca_coll_gpu_net_sizes_t){
        .whole_max = params->net_whole_max,
        .short_max = MIN(params->net_short_max, params->net_short_room),
        .chunk_size = MIN(MAX(params->net_chunk_size, LEAST_NET_CHUNK), MOST_NET_CHUNK)};
}

void mca_coll_gpu_params_shared(mca_coll_gpu_shared_params_t *params)
{
    memset(params, 0, sizeof(*params));
    for (int i = 0; i < param_count; ++i) {
        params->value[i] = table[i].shared ? value_of(&table[i]) : 0;
    }
}

static void modex_key(const param_t *param, char key[64])
{
    snprintf(key, 64, "coll_gpu_%.47s", param->name);
}

void mca_coll_gpu_params_publish(void)
{
    for (const param_t *param = table; param < table + param_count; ++param) {
        char key[64];

        if (NULL != param->rules && NULL != *(char **) param->value) {
            modex_key(param, key);
            mca_coll_gpu_modex_publish(key, *(char **) param->value);
        }
    }
}

/* Of rules, the ranks have exchanged only a hash. The caller frees the text, which may be NULL. */
static char *value_as_text(const param_t *param, double value, ompi_communicator_t *comm, int rank)
{
    char text[64];

    if (NULL != param->rules && 0 == value) {
        return strdup("no rules");
    }
    if (NULL != param->rules) {
        modex_key(param, text);
        return mca_coll_gpu_modex_look_up(ompi_group_get_proc_name(comm->c_local_group, rank),
                                          text);
    }
    snprintf(text, sizeof(text), "%.15g", value);
    return strdup(NULL != param->names ? param->names[(int) value] : text);
}

bool mca_coll_gpu_params_agree(const mca_coll_gpu_shared_params_t *first,
                               const mca_coll_gpu_shared_params_t *other, ompi_communicator_t *comm,
                               int other_rank)
{
    int i = 0;

    while (i < param_count && first->value[i] == other->value[i]) {
        ++i;
    }
    if (i < param_count && 0 == ompi_comm_rank(comm)) {
        char *ours = value_as_text(&table[i], first->value[i], comm, 0);
        char *theirs = value_as_text(&table[i], other->value[i], comm, other_rank);

        mca_coll_gpu_help("parameters differ", table[i].name, 0, NULL != ours ? ours : "unknown",
                          other_rank, NULL != theirs ? theirs : "unknown");
        free(ours);
        free(theirs);
    }
    return i == param_count;
}
