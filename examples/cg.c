/*
 * Solves A x = b by conjugate gradients, with the rows divided unevenly among the ranks. Vectors
 * and scalars stay in device memory, and are passed to MPI as they are.
 *
 * usage: mpirun -n RANKS cg [ROWS]
 */
#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "cg_kernels.h"
#include "support.h"

enum {
    DEFAULT_ROWS = 2000,
    MAX_ITERATIONS = 200
};
static const double RESIDUAL_REDUCTION = 1e-10, MAX_ERROR = 1e-7;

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

static void dot(int rows, const double *a, const double *b, double *scratch, double *sum)
{
    cg_dot(rows, a, b, scratch, sum);
    check(hipStreamSynchronize(NULL));
    MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static double read_scalar(const double *scalar)
{
    double value;
    check(hipMemcpy(&value, scalar, sizeof(value), hipMemcpyDeviceToHost));
    return value;
}

/* Starts from x = 0 and r = b. Returns the number of iterations. */
static int solve(const layout_t *layout, double *x, double *r)
{
    int rows = layout->rows, iterations = 0;
    double *p = device_zeros(rows), *q = device_zeros(rows), *whole_p = device_zeros(layout->n);
    double *scratch = device_zeros(CG_MAX_BLOCKS), *scalars = device_zeros(3);
    double *pq = scalars, *rr = scalars + 1, *next_rr = scalars + 2;

    check(hipMemcpy(p, r, rows * sizeof(double), hipMemcpyDeviceToDevice));
    dot(rows, r, r, scratch, rr);
    double goal = read_scalar(rr) * RESIDUAL_REDUCTION * RESIDUAL_REDUCTION;

    /* Reading rr also waits for the kernel that writes p. */
    for (; read_scalar(rr) > goal && iterations < MAX_ITERATIONS; ++iterations) {
        MPI_Allgatherv(p, rows, MPI_DOUBLE, whole_p, layout->counts, layout->displs, MPI_DOUBLE,
                       MPI_COMM_WORLD);
        cg_multiply(layout->n, layout->first, rows, whole_p, q);
        dot(rows, p, q, scratch, pq);
        cg_step(rows, rr, pq, p, q, x, r);
        dot(rows, r, r, scratch, next_rr);
        cg_turn(rows, next_rr, rr, r, p);

        double *spare = rr;
        rr = next_rr;
        next_rr = spare;
    }
    check(hipGetLastError());
    check(hipFree(p));
    check(hipFree(q));
    check(hipFree(whole_p));
    check(hipFree(scratch));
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
    int rank, ranks;

    require(argc <= 2 && '\0' == *end && n >= 1 && n <= INT_MAX,
            "the one argument is the number of rows, from 1 to 2147483647");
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
    int iterations = solve(&layout, x, r);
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
