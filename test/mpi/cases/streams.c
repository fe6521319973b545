/*
 * Collectives on a communicator that is bound to a stream. The group `streams` holds on any layout,
 * and `enqueued` where kernels can serve there.
 */
#include "include/mpix_stream.h"
#include "test/mpi/support/bound.h"
#include "test/mpi/support/counters.h"
#include "test/mpi/support/exchange.h"

#include <unistd.h>

enum {
    SERIES = 11 /* odd, so that replays begin with either parity */
};

/* A call of any collective. */
typedef struct {
    enum {
        REDUCTION,
        GATHERING,
        EXCHANGE,
        FAMILIES
    } family;
    allreduce_t reduction;
    allgatherv_t gather;
    exchange_t exchange;
} any_call_t;

#define ON_ANY(call, step)                                                                         \
    (REDUCTION == (call)->family   ? allreduce_##step(&(call)->reduction)                          \
     : GATHERING == (call)->family ? allgatherv_##step(&(call)->gather)                            \
                                   : exchange_##step(&(call)->exchange))

static void open_any(any_call_t *call, MPI_Comm comm, random_t *shared)
{
    const size_t bytes =
        (random_one_in(shared, 2) ? random_below : random_size)(shared, job.max_bytes);
    const place_t place = {random_one_in(shared, 4) ? POOL : DEVICE,
                           .skew = 4 * random_below(shared, 3)};
    const bool in_place = random_one_in(shared, 3);
    const uint64_t seed = random_next(shared);

    call->family = random_below(shared, FAMILIES);
    call->reduction = (allreduce_t){(reduction_t) random_below(shared, EXSCAN + 1),
                                    .comm = comm,
                                    .count = 1 + (int) bytes / 4,
                                    .in_place = in_place,
                                    .from = place,
                                    .to = place,
                                    .seed = seed};
    call->gather = (allgatherv_t){(gather_t) random_below(shared, GATHERS),
                                  .comm = comm,
                                  .in_place = in_place,
                                  .from = place,
                                  .to = place,
                                  .seed = seed};
    allgatherv_divide(&call->gather, (shape_t) random_below(shared, SHAPES),
                      4 * job.ranks + (int) bytes / 4, shared);
    call->exchange = (exchange_t){(exchange_kind_t) random_below(shared, EXCHANGES),
                                  .comm = comm,
                                  .types = (types_t) random_below(shared, STRIDED_TYPES + 1),
                                  .longest = bytes / job.ranks,
                                  .in_place = in_place,
                                  .from = place,
                                  .to = place,
                                  .seed = seed};
    ON_ANY(call, open);
}

static void verify_any(any_call_t *call)
{
    if (EXCHANGE == call->family) {
        exchange_verify(&call->exchange, true);
    } else if (GATHERING == call->family) {
        allgatherv_verify(&call->gather);
    } else {
        allreduce_verify(&call->reduction);
    }
}

static void prepare_series(any_call_t *calls)
{
    for (int i = 0; i < SERIES; i++) {
        ON_ANY(&calls[i], prepare);
    }
}

static void start_series(any_call_t *calls)
{
    for (int i = 0; i < SERIES; i++) {
        check(MPI_SUCCESS == ON_ANY(&calls[i], start), "call %d of the series failed", i);
    }
}

static void verify_series(any_call_t *calls)
{
    for (int i = 0; i < SERIES; i++) {
        verify_any(&calls[i]);
    }
}

/* Runs `test` on one random series of calls after another. */
static void with_series(void (*test)(bound_t *, any_call_t *, int round))
{
    static any_call_t calls[SERIES];
    random_t shared = random_stream(job.seed, 16);

    for (int round = 0; round < job.rounds; round++) {
        MPI_Comm topology = any_topology(&shared);
        bound_t bound;

        bound_open(&bound, topology);
        for (int i = 0; i < SERIES; i++) {
            open_any(&calls[i], bound.comm, &shared);
        }
        test(&bound, calls, round);
        for (int i = 0; i < SERIES; i++) {
            ON_ANY(&calls[i], close);
        }
        bound_close(&bound);
        MPI_Comm_free(&topology);
    }
}

/* The second time, buffers are mapped. */
static void run_back_to_back(bound_t *bound, any_call_t *calls, int round)
{
    (void) round;
    for (int time = 0; time < 2; time++) {
        prepare_series(calls);
        start_series(calls);
        bound_drain(bound);
        verify_series(calls);
    }
}

CASE(streams, any_series_of_collectives_is_right_once_the_stream_is_idle)
{
    with_series(run_back_to_back);
}

/* One rank's stream starts late, so that the others get as far ahead as they can. */
static void run_behind_held_work(bound_t *bound, any_call_t *calls, int round)
{
    run_back_to_back(bound, calls, round);
    prepare_series(calls);
    bound_hold(bound);
    const uint64_t before = counter("calls_enqueued");

    start_series(calls);
    /* Open MPI itself returns from some calls of a single rank. */
    check(1 == job.ranks || SERIES == counter("calls_enqueued") - before,
          "not all calls were enqueued");
    usleep(round % job.ranks == job.rank ? 20000 : 0);
    bound_drain(bound);
    verify_series(calls);
}

CASE(enqueued, calls_return_while_their_stream_stands_still)
{
    with_series(run_behind_held_work);
}

/* In every other round the capture holds the communicator's first call. */
static void replay(bound_t *bound, any_call_t *calls, int round)
{
    hipGraph_t graph;
    hipGraphExec_t executable;

    if (0 == round % 2) {
        bound_warm_up(bound);
    }
    GPU(hipStreamBeginCapture(bound->stream, hipStreamCaptureModeGlobal));
    start_series(calls);

    GPU(hipStreamEndCapture(bound->stream, &graph));
    GPU(hipGraphInstantiateWithFlags(&executable, graph, 0));
    for (int time = 0; time < 3; time++) {
        prepare_series(calls);
        GPU(hipGraphLaunch(executable, bound->stream));
        check_allreduce((allreduce_t){.count = 25, .any_route = true}, 1 == time);
        bound_drain(bound);
        verify_series(calls);
        if (1 == time) {
            bound_warm_up(bound);
        }
    }
    GPU(hipGraphExecDestroy(executable));
    GPU(hipGraphDestroy(graph));
}

CASE(enqueued, a_captured_series_can_be_replayed_between_other_collectives)
{
    with_series(replay);
}

static void sleep_a_moment(hipStream_t stream, hipError_t status, void *unused)
{
    (void) stream, (void) status, (void) unused;
    usleep(20000);
}

/* The stream is late to write the input, and then reads the output. */
static void check_ordered(bound_t *bound, allreduce_t call, bool by_mpix)
{
    call.comm = bound->comm;
    allreduce_open(&call);
    const size_t bytes = call.send.bytes;
    char *input = memory_allocate(DEVICE, bytes), *output = memory_allocate(DEVICE, bytes);

    for (int time = 0; time < 3; time++) {
        allreduce_prepare(&call);
        memory_copy(DEVICE, input, call.send.model, bytes);
        memory_copy(call.send.place.memory, call.send.data, call.receive.model, bytes);
        GPU(hipStreamAddCallback(bound->stream, sleep_a_moment, NULL, 0));
        GPU(hipMemcpyAsync(call.send.data, input, bytes, hipMemcpyDefault, bound->stream));
        if (by_mpix) {
            MPIX_Allreduce_enqueue(call.send.data, call.receive.data, call.count, MPI_FLOAT,
                                   MPI_SUM, call.comm);
        } else {
            allreduce_call(&call);
        }
        GPU(hipMemcpyAsync(output, call.receive.data, bytes, hipMemcpyDefault, bound->stream));
        bound_drain(bound);
        allreduce_verify(&call);
        memory_copy(DEVICE, call.send.model, output, bytes);
        check(0 == memcmp(call.send.model, call.receive.model, bytes), "later work came too early");
    }
    memory_free(DEVICE, input, bytes);
    memory_free(DEVICE, output, bytes);
    allreduce_close(&call);
}

CASE(streams, a_call_lies_between_the_earlier_and_the_later_work_of_its_stream)
{
    bound_t bound;

    bound_open(&bound, job.comm);
    check_ordered(&bound, (allreduce_t){.count = 25}, false);
    check_ordered(&bound, (allreduce_t){.count = long_count()}, false);
    check_ordered(&bound, (allreduce_t){.count = 2, .from.memory = PINNED, .to.memory = PINNED},
                  false);
    check_ordered(
        &bound, (allreduce_t){.count = 25, .from.memory = 0 == job.rank ? PINNED : DEVICE}, false);
    check_ordered(&bound, (allreduce_t){.form = NONBLOCKING, .count = 25}, false);
    check_ordered(&bound, (allreduce_t){.form = PERSISTENT, .count = 25}, false);
    bound_close(&bound);
}

/* Its buffers suit an Open MPI without the component too. */
CASE(mpix, code_for_mpich_is_ordered_by_its_stream)
{
    const bool loaded = NULL == getenv("OMPI_MCA_coll");
    const place_t place = {.memory = loaded ? DEVICE : PINNED};
    bound_t bound;
    MPIX_Stream stream, found;
    MPI_Info info;

    own_gpu();
    GPU(hipStreamCreateWithFlags(&bound.stream, hipStreamNonBlocking));
    MPI_Info_create(&info);
    MPI_Info_set(info, "type", MCA_COLL_GPU_STREAM_TYPE);
    MPIX_Info_set_hex(info, "value", &bound.stream, sizeof(hipStream_t));
    if (MPI_SUCCESS != MPIX_Stream_create(info, &stream)) {
        bail_out("MPIX_Stream_create", "it failed");
    }
    MPI_Info_free(&info);
    MPIX_Stream_comm_create(job.comm, stream, &bound.comm);
    MPIX_Comm_get_stream(bound.comm, 0, &found);
    check(stream == found, "the communicator has another stream");

    const uint64_t before = loaded ? counter("calls_enqueued") : 0;

    check_ordered(&bound, (allreduce_t){.count = 25, .from = place, .to = place}, true);
    check(!loaded || 3 == counter("calls_enqueued") - before, "the calls were not enqueued");
    check(MPI_SUCCESS != MPIX_Allreduce_enqueue(MPI_IN_PLACE, NULL, 0, MPI_INT, MPI_SUM, job.comm),
          "a communicator without a stream was accepted");
    bound_close(&bound);
    MPIX_Stream_free(&stream);
}

CASE(enqueued, communicators_on_several_streams_do_not_wait_for_each_other)
{
    bound_t bound[2];
    allreduce_t calls[2];

    for (int i = 0; i < 2; i++) {
        bound_open(&bound[i], job.comm);
    }
    for (int i = 0; i < 2; i++) {
        calls[i] = (allreduce_t){.comm = bound[i].comm, .count = long_count()};
        allreduce_open(&calls[i]);
    }
    for (int time = 0; time < 3; time++) {
        allreduce_prepare(&calls[0]);
        allreduce_prepare(&calls[1]);
        if (2 == time && 0 == job.rank) {
            bound_hold(&bound[0]);
        }
        allreduce_call(&calls[0]);
        allreduce_call(&calls[1]);
        bound_drain(&bound[1]);
        bound_drain(&bound[0]);
        allreduce_verify(&calls[0]);
        allreduce_verify(&calls[1]);
    }
    for (int i = 0; i < 2; i++) {
        allreduce_close(&calls[i]);
        bound_close(&bound[i]);
    }
}

CASE(enqueued, work_and_graphs_outlive_their_communicator)
{
    for (int captures = 0; captures < 2; captures++) {
        bound_t bound;
        hipGraph_t graph = NULL;
        hipGraphExec_t executable = NULL;

        bound_open(&bound, job.comm);
        bound_warm_up(&bound);
        allreduce_t call = {.comm = bound.comm, .count = long_count()};

        allreduce_open(&call);
        allreduce_prepare(&call);
        if (captures) {
            GPU(hipStreamBeginCapture(bound.stream, hipStreamCaptureModeGlobal));
            allreduce_call(&call);
            GPU(hipStreamEndCapture(bound.stream, &graph));
            GPU(hipGraphInstantiateWithFlags(&executable, graph, 0));
        } else {
            bound_hold(&bound);
            allreduce_call(&call);
        }
        MPI_Comm_free(&bound.comm);
        if (captures) {
            GPU(hipGraphLaunch(executable, bound.stream));
        }
        bound_drain(&bound);
        call.comm = job.comm;
        allreduce_verify(&call);
        allreduce_close(&call);
        if (captures) {
            GPU(hipGraphExecDestroy(executable));
            GPU(hipGraphDestroy(graph));
        }
        GPU(hipStreamDestroy(bound.stream));
    }
}

/* It takes three rounds through the scratch memory. */
CASE(long_on_stream, a_long_scan_in_place_is_right_on_a_stream)
{
    bound_t bound;

    bound_open(&bound, job.comm);
    allreduce_t call = {SCAN, .comm = bound.comm, .count = 6 * MIB / 4 + 1, .in_place = true};

    allreduce_open(&call);
    for (int time = 0; time < 2; time++) {
        allreduce_prepare(&call);
        allreduce_call(&call);
        bound_drain(&bound);
        allreduce_verify(&call);
    }
    allreduce_close(&call);
    bound_close(&bound);
}

#if MCA_COLL_GPU_CUDA && CUDART_VERSION >= 13000

/* Of a graph that is a chain of kernels. An early launch shows as an edge of its own type. */
static bool last_kernel_is_launched_early(hipGraph_t graph)
{
    cudaGraphNode_t from[64], to[LENGTH(from)];
    cudaGraphEdgeData edges[LENGTH(from)];
    size_t count = LENGTH(from);

    GPU(cudaGraphGetEdges(graph, from, to, edges, &count));
    for (size_t i = 0; i < count; i++) {
        bool is_last = true;

        for (size_t j = 0; j < count; j++) {
            is_last &= from[j] != to[i];
        }
        if (is_last) {
            return cudaGraphDependencyTypeProgrammatic == edges[i].type;
        }
    }
    check(false, "the graph has no last kernel among its %zu edges", count);
    return false;
}

/* Captures and replays an Allreduce of that many floats, and a short one behind it. */
static bool next_kernel_is_launched_early(bound_t *bound, int count)
{
    allreduce_t calls[] = {{.comm = bound->comm, .count = count},
                           {.comm = bound->comm, .count = 25}};
    hipGraph_t graph;
    hipGraphExec_t executable;

    for (int i = 0; i < LENGTH(calls); i++) {
        allreduce_open(&calls[i]);
        allreduce_prepare(&calls[i]);
    }
    GPU(hipStreamBeginCapture(bound->stream, hipStreamCaptureModeGlobal));
    allreduce_call(&calls[0]);
    allreduce_call(&calls[1]);
    GPU(hipStreamEndCapture(bound->stream, &graph));
    const bool early = last_kernel_is_launched_early(graph);

    GPU(hipGraphInstantiateWithFlags(&executable, graph, 0));
    GPU(hipGraphLaunch(executable, bound->stream));
    bound_drain(bound);
    GPU(hipGraphExecDestroy(executable));
    GPU(hipGraphDestroy(graph));
    for (int i = 0; i < LENGTH(calls); i++) {
        allreduce_verify(&calls[i]);
        allreduce_close(&calls[i]);
    }
    return early;
}

CASE(long_on_stream, no_kernel_waits_on_the_gpu_behind_a_long_call)
{
    bound_t bound;

    bound_open(&bound, job.comm);
    bound_warm_up(&bound);
    if (!skip_unless(next_kernel_is_launched_early(&bound, 25), "it needs a Hopper or later")) {
        check(!next_kernel_is_launched_early(&bound, 32 * MIB / 4), "one was launched early");
        check(next_kernel_is_launched_early(&bound, 25), "none is launched early any more");
    }
    bound_close(&bound);
}

#endif

CASE(stream_mistakes, what_cannot_be_captured_fails_on_all_ranks_and_leaves_the_capture_whole)
{
    bound_t bound;
    hipGraph_t graph;

    bound_open(&bound, job.comm);
    allreduce_t calls[] = {{.count = 25, .from.memory = 0 == job.rank ? HOST : DEVICE},
                           {.count = 2, .from.memory = HOST, .to.memory = HOST},
                           {.count = 25, .form = NONBLOCKING}};

    for (int i = 0; i < LENGTH(calls); i++) {
        calls[i].comm = bound.comm;
        allreduce_open(&calls[i]);
        allreduce_prepare(&calls[i]);
        GPU(hipStreamBeginCapture(bound.stream, hipStreamCaptureModeGlobal));
        check(MPI_SUCCESS != allreduce_start(&calls[i]), "call %d was accepted", i);
        GPU(hipStreamEndCapture(bound.stream, &graph));
        GPU(hipGraphDestroy(graph));
        buffer_check(&calls[i].receive, "receive", "the refused call");
        allreduce_close(&calls[i]);
    }
    bound_warm_up(&bound);
    bound_close(&bound);
}

/* Across nodes an Alltoall goes to the component below. */
CASE(stream_mistakes, a_refused_capture_on_one_rank_fails_the_others_too)
{
    bound_t bound;
    hipGraph_t graph;

    bound_open(&bound, job.comm);
    exchange_t call = {ALLTOALL, .comm = bound.comm, .longest = 100, .from.memory = HOST};

    exchange_open(&call);
    exchange_prepare(&call);
    if (0 == job.rank) {
        GPU(hipStreamBeginCapture(bound.stream, hipStreamCaptureModeGlobal));
    }
    check(MPI_SUCCESS != exchange_start(&call), "the call was accepted");
    if (0 == job.rank) {
        GPU(hipStreamEndCapture(bound.stream, &graph));
        GPU(hipGraphDestroy(graph));
    }
    exchange_verify(&call, false);
    exchange_close(&call);
    bound_close(&bound);
}

CASE(stream_mistakes, a_capture_that_the_program_has_broken_leaves_the_communicator_usable)
{
    bound_t bound;
    hipGraph_t graph;

    bound_open(&bound, job.comm);
    bound_warm_up(&bound);
    allreduce_t call = {.comm = bound.comm, .count = 25};

    allreduce_open(&call);
    GPU(hipStreamBeginCapture(bound.stream, hipStreamCaptureModeGlobal));
    check(hipSuccess != hipStreamSynchronize(bound.stream), "the capture is whole");
    check(MPI_SUCCESS != allreduce_start(&call), "the call was accepted");
    check(hipSuccess != hipStreamEndCapture(bound.stream, &graph), "the capture succeeded");
    (void) hipGetLastError();
    allreduce_close(&call);
    bound_warm_up(&bound);
    bound_close(&bound);
}

static MPI_Comm dup_with_key(const char *value)
{
    MPI_Comm comm;
    MPI_Info info;

    own_gpu();
    MPI_Info_create(&info);
    if (NULL != value) {
        MPI_Info_set(info, "coll_gpu_stream", value);
    }
    MPI_Comm_dup_with_info(job.comm, info, &comm);
    MPI_Info_free(&info);
    return comm;
}

static void check_allreduce_refused(MPI_Comm comm)
{
    allreduce_t call = {.comm = comm, .count = 25};

    allreduce_open(&call);
    allreduce_prepare(&call);
    check(MPI_SUCCESS != allreduce_try(&call), "the Allreduce succeeded");
    check(!coll_gpu_shows_stream(comm), "the key is shown");
    buffer_check(&call.receive, "receive", "the refused call");
    allreduce_close(&call);
    MPI_Comm_free(&comm);
}

/* A short Bcast goes to the component below, where the unbound ranks cannot be told. */
CASE(stream_mistakes, ranks_of_which_only_some_are_bound_get_an_error)
{
    for (int round = 0; round < 4; round++) {
        const bool bound = round % 2 == (0 == job.rank);
        MPI_Comm comm = dup_with_key(bound ? "(nil)" : NULL);
        int value = job.rank + 7;

        if (round >= 2) {
            check(bound == (MPI_SUCCESS != MPI_Bcast(&value, 1, MPI_INT, 0, comm)) && 7 == value,
                  "the Bcast gave %d", value);
        }
        check_allreduce_refused(comm);
    }
}

CASE(stream_mistakes, a_handle_that_does_not_parse_gets_an_error_on_all_ranks)
{
    static const char *const handles[] = {"stream", "94212345", "0x", "0x12g",
                                          "0x10000000000000000"};

    for (int i = 0; i < LENGTH(handles); i++) {
        check_allreduce_refused(dup_with_key(handles[i]));
    }
    check_allreduce_refused(dup_with_key(1 == job.rank ? "-1" : "0x0"));
}

CASE(streams, the_key_is_shown_only_where_it_is_honoured)
{
    static const char *const handles[] = {"(nil)", "0", " 0X0 "};
    MPI_Info info = stream_info(NULL);
    MPI_Comm other;

    for (int i = 0; i < LENGTH(handles); i++) {
        MPI_Comm comm = dup_with_key(handles[i]);

        check(coll_gpu_shows_stream(comm), "'%s' is not shown", handles[i]);
        check_allreduce((allreduce_t){.comm = comm, .count = 25}, 1); /* on the default stream */
        MPI_Comm_dup(comm, &other);
        check(!coll_gpu_shows_stream(other), "a plain duplicate shows the key");
        MPI_Comm_set_info(other, info);
        check(!coll_gpu_shows_stream(other), "a key that was set later is shown");
        MPI_Comm_free(&other);
        MPI_Comm_free(&comm);
    }
    MPI_Info_free(&info);
}
