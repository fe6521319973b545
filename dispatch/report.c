#include "dispatch/report.h"

#include "opal/mca/base/mca_base_pvar.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const reasons[MCA_COLL_GPU_REASONS] = {
    [MCA_COLL_GPU_NO_REASON] = "",
    [MCA_COLL_GPU_STAGED_BY_CHOICE] =
        "staged: thought faster at this size; see ipc_min_zcopy and ipc_latency",
    [MCA_COLL_GPU_FIRST_USE] = "staged: first use of an allocation; reuse buffers",
    [MCA_COLL_GPU_NO_ROOM] =
        "staged: the GPU has no room for a second copy of the allocation; set ipc_cache_size",
    [MCA_COLL_GPU_CACHE_FULL] =
        "staged: the allocations do not fit ipc_cache_size; raise or unset it",
    [MCA_COLL_GPU_MANY_ALLOCATIONS] =
        "staged: more than 8192 allocations in use; take buffers from fewer",
    [MCA_COLL_GPU_NOT_MAPPED] = "staged: a peer could not map a buffer; verbose=2 says why",
    [MCA_COLL_GPU_NOT_EXPORTABLE] = ("staged: the memory cannot be exported; allocate it plainly, "
                                     "or as virtual memory with a file descriptor"),
    [MCA_COLL_GPU_INCOHERENT] = "staged: PCIe is not coherent; use GPUs that xGMI joins",
    [MCA_COLL_GPU_RELAYED] = "pairs without peer access go through pinned memory",
    [MCA_COLL_GPU_SPANS_NODES] = "the communicator spans nodes",
    [MCA_COLL_GPU_TAKING_TURNS] = "ranks share a GPU without MPS",
    [MCA_COLL_GPU_NO_WORKSPACE] = "a rank could not set up memory for the stream",
    [MCA_COLL_GPU_NO_ROUTE] = "no peer access and no pinned memory",
    [MCA_COLL_GPU_FAILED_TEST] = "an algorithm failed its first-use test",
    [MCA_COLL_GPU_BUSY] = "the GPU was too busy to load or test our kernels",
    [MCA_COLL_GPU_OTHER_GPU] = "a buffer is not on its rank's usual GPU",
    [MCA_COLL_GPU_NO_POOL] = "a rank could not set up its GPU",
    [MCA_COLL_GPU_MIXED_MEMORY] = "some buffers are in host memory",
    [MCA_COLL_GPU_MANY_BLOCKS] = "more blocks than a kernel takes",
    [MCA_COLL_GPU_GAPS] = "derived datatype with gaps",
    [MCA_COLL_GPU_WIDE_TYPE] = "a type that a GPU cannot hold",
    [MCA_COLL_GPU_USER_OP] = "user-defined operation",
    [MCA_COLL_GPU_NET_STAGING_HELD] = "a call whose rank is outside MPI has the network staging",
    [MCA_COLL_GPU_HOST_PROBE] =
        "host buffers, in a call that asks whether any rank has device memory",
    [MCA_COLL_GPU_UNSLICEABLE_TYPE] = "reduction of a datatype with gaps, or of a huge one",
    [MCA_COLL_GPU_HOST_BUFFERS] = "host buffers",
    [MCA_COLL_GPU_COLD] = "communicator not yet set up",
    [MCA_COLL_GPU_COOLED] = "recent calls of this size had only host buffers",
    [MCA_COLL_GPU_ONE_WORD] = "nonblocking call of at most 4 bytes",
    [MCA_COLL_GPU_INTERCOMMUNICATOR] = "intercommunicator",
    [MCA_COLL_GPU_IN_RANK_ORDER] = "operation that does not commute, across nodes or in a request",
    [MCA_COLL_GPU_ACROSS_NODES] = "this collective has no stages across nodes",
    [MCA_COLL_GPU_FULL_NODE] = "more than 64 ranks on a node",
    [MCA_COLL_GPU_MANY_NODES] = "more than 65536 nodes",
    [MCA_COLL_GPU_NO_SHARED_MEMORY] = "no shared memory",
};

static const char *const schedules[MCA_COLL_GPU_SCHEDULES] = {
    [MCA_COLL_GPU_SCHEDULE_DOUBLING] = "recursive doubling",
    [MCA_COLL_GPU_SCHEDULE_HALVING] = "recursive halving",
    [MCA_COLL_GPU_SCHEDULE_BINOMIAL] = "binomial tree",
    [MCA_COLL_GPU_SCHEDULE_HYPERCUBE] = "combined by node",
    [MCA_COLL_GPU_SCHEDULE_RING] = "ring",
    [MCA_COLL_GPU_SCHEDULE_TREES] = "two trees",
    [MCA_COLL_GPU_SCHEDULE_LINEAR] = "linear",
    [MCA_COLL_GPU_SCHEDULE_PAIRWISE] = "pairwise",
};

static const char *const reducers[MCA_COLL_GPU_REDUCERS] = {"", ", reduced by the CPU",
                                                            ", reduced by the GPU"};

/* What the calls of one row have in common. Rows are sorted by these bytes. */
typedef union {
    struct {
        uint8_t collective, form, algorithm, reason, waited, schedule, reducer, is_used;
    };
    uint64_t word;
} row_key_t;

/* A hash table with open addressing. A job has a few dozen rows. */
static struct {
    _Atomic uint64_t key;
    mca_coll_gpu_total_t total;
} rows[8192];

static atomic_ullong calls_of[MCA_COLL_GPU_ALGORITHMS], calls_mapped, calls_enqueued,
    calls_without_row;

bool mca_coll_gpu_annotating;

const char *mca_coll_gpu_reason_text(mca_coll_gpu_reason_t reason)
{
    return MCA_COLL_GPU_NO_REASON == reason ? "the host algorithm is forced" : reasons[reason];
}

static void add_to_row(row_key_t key, size_t bytes, double time)
{
    for (int i = 0; i < MCA_COLL_GPU_COUNT(rows); ++i) {
        __typeof__(*rows) *row = &rows[(key.word % 8191 + i) % MCA_COLL_GPU_COUNT(rows)];
        uint64_t there = row->key;

        if ((0 == there && atomic_compare_exchange_strong(&row->key, &there, key.word))
            || key.word == there) {
            mca_coll_gpu_add_to_total(&row->total, bytes, time);
            return;
        }
    }
    ++calls_without_row;
}

/* For a call that has ended well, after `time` microseconds. It may have `waited` for the stream
 * that it is bound to. */
static void count_call(const mca_coll_gpu_args_t *args, mca_coll_gpu_outcome_t outcome, bool waited,
                       double time)
{
    const size_t bytes = mca_coll_gpu_reported_bytes(args);

    mca_coll_gpu_add_to_total(mca_coll_gpu_total_of(args->collective), bytes, time);
    if (!mca_coll_gpu_params.report) {
        return;
    }
    atomic_fetch_add_explicit(&calls_of[outcome.algorithm], 1, memory_order_relaxed);
    if (MCA_COLL_GPU_DIRECT == outcome.algorithm && MCA_COLL_GPU_NO_REASON == outcome.reason) {
        atomic_fetch_add_explicit(&calls_mapped, 1, memory_order_relaxed);
    }
    add_to_row((row_key_t){{args->collective->index, args->form, outcome.algorithm, outcome.reason,
                            waited, outcome.schedule, outcome.reducer, true}},
               bytes, time);
}

void mca_coll_gpu_report_observed(const mca_coll_gpu_call_t *call, bool enqueued)
{
    mca_coll_gpu_outcome_t outcome = call->outcome;

    mca_coll_gpu_end_observation(call);
    if (!call->observation->timed || OMPI_SUCCESS != outcome.rc) {
        return;
    }
    if (MCA_COLL_GPU_BELOW == outcome.algorithm && 0 == mca_coll_gpu_call_context(call)) {
        outcome.reason = MCA_COLL_GPU_HOST_BUFFERS;
    }
    if (enqueued && mca_coll_gpu_params.report) {
        atomic_fetch_add_explicit(&calls_enqueued, 1, memory_order_relaxed);
    }
    count_call(&call->args, outcome, !enqueued && call->stream.bound && mca_coll_gpu_blocks(call),
               call->observation->microseconds);
}

/* Not inlined, so that a host call that is not counted needs no more registers for it. */
__attribute__((noinline)) int mca_coll_gpu_count_host_call(mca_coll_gpu_below_t *below,
                                                           const mca_coll_gpu_args_t *args,
                                                           ompi_request_t **request)
{
    const double began = microseconds();
    const int rc = mca_coll_gpu_call_below(below, args, request);

    if (OMPI_SUCCESS == rc) {
        count_call(args,
                   (mca_coll_gpu_outcome_t){.algorithm = MCA_COLL_GPU_BELOW,
                                            .reason = MCA_COLL_GPU_HOST_BUFFERS},
                   false, microseconds() - began);
    }
    return rc;
}

static void register_counter(const mca_base_component_t *component, const char *name,
                             const char *help, atomic_ullong *counter)
{
    mca_base_component_pvar_register(
        component, name, help, OPAL_INFO_LVL_4, MCA_BASE_PVAR_CLASS_COUNTER,
        MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL, MCA_BASE_VAR_BIND_NO_OBJECT,
        MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, NULL, NULL, NULL,
        (void *) counter);
}

void mca_coll_gpu_report_register(const mca_base_component_t *component)
{
    for (int algorithm = MCA_COLL_GPU_ONESHOT; algorithm < MCA_COLL_GPU_ALGORITHMS; ++algorithm) {
        char name[32];

        snprintf(name, sizeof(name), "calls_%s", mca_coll_gpu_algorithm_names[algorithm]);
        register_counter(component, name,
                         "Calls that this algorithm has served, if coll_gpu_report is set",
                         &calls_of[algorithm]);
    }
    register_counter(component, "calls_mapped",
                     "Calls that were served in mapped buffers, if coll_gpu_report is set",
                     &calls_mapped);
    register_counter(
        component, "calls_enqueued",
        "Calls that returned without waiting for their stream, if coll_gpu_report is set",
        &calls_enqueued);
}

/* Both tables have the same rows, and differ in their prefix and their two numbers. */
static void print_row(const char *prefix, int index, const char *numbers)
{
    const row_key_t key = {.word = rows[index].key};
    const char *reason = key.waited ? mca_coll_gpu_reason_text(key.reason) : reasons[key.reason];
    char between[96] = "";

    if (MCA_COLL_GPU_NO_SCHEDULE != key.schedule) {
        snprintf(between, sizeof(between), "%sbetween nodes: %s%s", '\0' != *reason ? "; " : "  ",
                 schedules[key.schedule], reducers[key.reducer]);
    }
    fprintf(stderr, "%s %-25s %-9s %s%s%s%s\n", prefix,
            mca_coll_gpu_collectives[key.collective]->entry_points[key.form].name,
            mca_coll_gpu_algorithm_names[key.algorithm], numbers,
            key.waited        ? "  waited for the stream: "
            : '\0' != *reason ? "  "
                              : "",
            reason, between);
}

static void print_calls(const uint16_t *used, int count)
{
    fprintf(stderr, "coll/gpu: %-25s %-9s %8s %14s  %s\n", "collective", "algorithm", "calls",
            "bytes", "fallback");
    for (int i = 0; i < count; ++i) {
        const mca_coll_gpu_total_t *total = &rows[used[i]].total;
        char numbers[64];

        snprintf(numbers, sizeof(numbers), "%8llu %14llu", total->calls, total->bytes);
        print_row("coll/gpu:", used[i], numbers);
    }
    if (0 != calls_without_row) {
        fprintf(stderr, "coll/gpu: %llu more calls did not fit the report\n", calls_without_row);
    }
}

/* Scripts find the first table by its prefix, so this one has another. */
static void print_times(const uint16_t *used, int count)
{
    fprintf(stderr, "coll/gpu-time: %-25s %-9s %12s %12s  %s\n", "collective", "algorithm",
            "seconds", "us/call", "fallback");
    for (int i = 0; i < count; ++i) {
        const mca_coll_gpu_total_t *total = &rows[used[i]].total;
        const double seconds = (double) total->nanoseconds * 1e-9;
        char numbers[64];

        snprintf(numbers, sizeof(numbers), "%12.6f %12.2f", seconds,
                 seconds * 1e6 / (double) total->calls);
        print_row("coll/gpu-time:", used[i], numbers);
    }
}

static int by_key(const void *left, const void *right)
{
    const uint64_t a = rows[*(const uint16_t *) left].key, b = rows[*(const uint16_t *) right].key;

    return memcmp(&a, &b, sizeof(a));
}

void mca_coll_gpu_report_print(void)
{
    uint16_t used[MCA_COLL_GPU_COUNT(rows)];
    int count = 0;

    for (int i = 0; i < MCA_COLL_GPU_COUNT(rows); ++i) {
        if (0 != rows[i].key) {
            used[count++] = i;
        }
    }
    qsort(used, count, sizeof(*used), by_key);
    print_calls(used, count);
    print_times(used, count);
}
