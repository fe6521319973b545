/*
 * Solves A x = b by conjugate gradients, with the rows divided unevenly among the ranks. Vectors
 * and scalars stay in device memory, and are passed to MPI as they are.
 *
 * usage: mpirun -n RANKS cg [ROWS [FORM]]
 *
 * FORM says how the host and the GPU take turns:
 *   blocking  every collective waits for the GPU, and the host reads each iteration's residual
 *   stream    the communicator is bound to a stream, and the host queues a batch of iterations
 *   graph     such a batch is captured once, and replayed
 */
#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cg_kernels.h"
#include "support.h"
#include "tools/streams.h"

enum {
    DEFAULT_ROWS = 2000,
    MAX_ITERATIONS = 200,
    BATCH = 8 /* iterations. It is even, so that every batch begins with the same scalars. */
};
static const double RESIDUAL_REDUCTION = 1e-10, MAX_ERROR = 1e-7;

typedef enum {
    BLOCKING,
    STREAM,
    GRAPH,
    FORMS
} form_t;
static const char *const form_names[] = {"blocking", "stream", "graph"};

typedef struct {
    int n;                /* rows in all */
    int first, rows;      /* this rank's */
    int *counts, *displs; /* every rank's */
} layout_t;

/* Rank r's share grows as r + 1. */
static layout_t divide_rows(int n, int rank, int ranks)
{
    layout_t layout = {
        .n = n, .counts = host_array(ranks, sizeof(int)), .displs = host_array(ranks, sizeof(int))};
    for (long r = 0, begin = 0; r < ranks; ++r) {
        long end = n * (r + 1) * (r + 2) / (ranks * (ranks + 1L));
        layout.displs[r] = (int) begin;
        layout.counts[r] = (int) (end - begin);
        begin = end;
    }
    layout.first = layout.displs[rank];
    layout.rows = layout.counts[rank];
    return layout;
}

static double solution(long row, long n)
{
    row = (row + n) % n;
    return 1 + (double) (row * row % 1009) / 1009;
}

static double right_hand_side(long row, long n)
{
    return CG_DIAGONAL * solution(row, n) - solution(row - 1, n) - solution(row + 1, n)
           - solution(row - n / 3, n) - solution(row + n / 3, n);
}

typedef struct {
    const layout_t *layout;
    MPI_Comm comm;
    hipStream_t stream;
    double *x, *r, *p, *q, *whole_p, *scratch;
    double *pq, *rr, *next_rr; /* scalars */
} solver_t;

/* A communicator that is bound to the stream needs no synchronising. */
static void dot(const solver_t *solver, const double *a, const double *b, double *sum)
{
    cg_dot(solver->stream, solver->layout->rows, a, b, solver->scratch, sum);
    if (MPI_COMM_WORLD == solver->comm) {
        check(hipStreamSynchronize(solver->stream));
    }
    MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_DOUBLE, MPI_SUM, solver->comm);
}

static void iterate(solver_t *solver, int iterations)
{
    const layout_t *layout = solver->layout;
    const int rows = layout->rows;

    for (int i = 0; i < iterations; ++i) {
        double *rr = solver->rr;

        MPI_Allgatherv(solver->p, rows, MPI_DOUBLE, solver->whole_p, layout->counts, layout->displs,
                       MPI_DOUBLE, solver->comm);
        cg_multiply(solver->stream, layout->n, layout->first, rows, solver->whole_p, solver->q);
        dot(solver, solver->p, solver->q, solver->pq);
        cg_step(solver->stream, rows, rr, solver->pq, solver->p, solver->q, solver->x, solver->r);
        dot(solver, solver->r, solver->r, solver->next_rr);
        cg_turn(solver->stream, rows, solver->next_rr, rr, solver->r, solver->p);
        solver->rr = solver->next_rr;
        solver->next_rr = rr;
    }
}

/* It waits for all that has been queued. */
static double read_residual(const solver_t *solver)
{
    double value;
    check(hipMemcpyAsync(&value, solver->rr, sizeof(value), hipMemcpyDeviceToHost, solver->stream));
    check(hipStreamSynchronize(solver->stream));
    return value;
}

static hipGraphExec_t capture_batch(solver_t *solver)
{
    hipGraph_t graph;
    hipGraphExec_t batch;

    check(hipStreamBeginCapture(solver->stream, hipStreamCaptureModeGlobal));
    iterate(solver, BATCH);
    check(hipStreamEndCapture(solver->stream, &graph));
    check(hipGraphInstantiateWithFlags(&batch, graph, 0));
    check(hipGraphDestroy(graph));
    return batch;
}

static int converge(solver_t *solver, form_t form)
{
    const int batch = BLOCKING == form ? 1 : BATCH;
    int iterations = 0;

    dot(solver, solver->r, solver->r, solver->rr);
    const double goal = read_residual(solver) * RESIDUAL_REDUCTION * RESIDUAL_REDUCTION;
    hipGraphExec_t graph = GRAPH == form ? capture_batch(solver) : NULL;

    for (; read_residual(solver) > goal && iterations < MAX_ITERATIONS; iterations += batch) {
        if (GRAPH == form) {
            check(hipGraphLaunch(graph, solver->stream));
        } else {
            iterate(solver, batch);
        }
    }
    if (GRAPH == form) {
        check(hipGraphExecDestroy(graph));
    }
    return iterations;
}

/* Starts from x = 0 and r = b. Returns the number of iterations. */
static int solve(const layout_t *layout, form_t form, double *x, double *r)
{
    const int rows = layout->rows;
    double *scalars = device_zeros(3);
    solver_t solver = {layout,
                       MPI_COMM_WORLD,
                       NULL,
                       x,
                       r,
                       device_zeros(rows),
                       device_zeros(rows),
                       device_zeros(layout->n),
                       device_zeros(CG_MAX_BLOCKS),
                       scalars,
                       scalars + 1,
                       scalars + 2};

    check(hipMemcpy(solver.p, r, rows * sizeof(double), hipMemcpyDeviceToDevice));
    check(hipDeviceSynchronize());
    if (BLOCKING != form) {
        check(hipStreamCreateWithFlags(&solver.stream, hipStreamNonBlocking));
        require(dup_on_stream(MPI_COMM_WORLD, solver.stream, &solver.comm),
                "this MPI cannot bind a communicator to a stream");
    }
    const int iterations = converge(&solver, form);

    if (BLOCKING != form) {
        MPI_Comm_free(&solver.comm);
        check(hipStreamDestroy(solver.stream));
    }
    check(hipGetLastError());
    check(hipFree(solver.p));
    check(hipFree(solver.q));
    check(hipFree(solver.whole_p));
    check(hipFree(solver.scratch));
    check(hipFree(scalars));
    return iterations;
}

static double largest_error(const layout_t *layout, const double *x)
{
    double largest = 0;
    for (int i = 0; i < layout->rows; ++i) {
        double error = fabs(x[i] - solution(layout->first + i, layout->n));
        largest = fmax(largest, isnan(error) ? INFINITY : error);
    }
    MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return largest;
}

int main(int argc, char **argv)
{
    char *end = "";
    long n = argc > 1 ? strtol(argv[1], &end, 10) : DEFAULT_ROWS;
    form_t form = BLOCKING;
    int rank, ranks;

    while (argc > 2 && form < FORMS && 0 != strcmp(argv[2], form_names[form])) {
        ++form;
    }
    require(argc <= 3 && '\0' == *end && n >= 1 && n <= INT_MAX && form < FORMS,
            "the arguments are the number of rows, from 1 to 2147483647, and then blocking, stream "
            "or graph");
    choose_gpu();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    layout_t layout = divide_rows((int) n, rank, ranks);
    double *host = host_array(layout.rows, sizeof(double));
    double *x = device_zeros(layout.rows), *r = device_zeros(layout.rows);
    for (int i = 0; i < layout.rows; ++i) {
        host[i] = right_hand_side(layout.first + i, n);
    }
    check(hipMemcpy(r, host, layout.rows * sizeof(double), hipMemcpyHostToDevice));

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    int iterations = solve(&layout, form, x, r);
    double seconds = MPI_Wtime() - start;

    check(hipMemcpy(host, x, layout.rows * sizeof(double), hipMemcpyDeviceToHost));
    double error = largest_error(&layout, host);
    if (0 == rank) {
        printf("cg: %ld rows on %d ranks: %d iterations in %.1f ms, largest error %.1e: %s\n", n,
               ranks, iterations, seconds * 1e3, error, error <= MAX_ERROR ? "correct" : "WRONG");
        fflush(stdout);
    }

    check(hipFree(x));
    check(hipFree(r));
    free(host);
    free(layout.counts);
    free(layout.displs);
    MPI_Finalize();
    return error <= MAX_ERROR ? EXIT_SUCCESS : EXIT_FAILURE;
}
