/*
 * Transposes a square matrix whose rows are divided among the ranks, as a distributed FFT does
 * between its two passes. One MPI_Alltoallw does it all in device memory: its datatypes pick out
 * the blocks, and turn their rows into columns.
 *
 * usage: mpirun -n RANKS transpose [ROWS]
 */
#include <mpi.h>

#include "support.h"

enum {
    DEFAULT_ROWS = 1000,
    MOST_ROWS = 16000, /* so that a displacement in bytes fits an int */
    REPEATS = 10,
};

static int first_row(int n, int rank, int ranks)
{
    return (int) ((long) n * rank / ranks);
}

/* A band of columns of our `rows` rows, read row by row. */
static MPI_Datatype band_by_rows(int n, int rows, int columns)
{
    MPI_Datatype band;

    MPI_Type_vector(rows, columns, n, MPI_DOUBLE, &band);
    MPI_Type_commit(&band);
    return band;
}

/* The same band, read column by column. */
static MPI_Datatype band_by_columns(int n, int rows, int columns)
{
    MPI_Datatype column, band;

    MPI_Type_vector(rows, 1, n, MPI_DOUBLE, &column);
    MPI_Type_create_hvector(columns, 1, sizeof(double), column, &band);
    MPI_Type_free(&column);
    MPI_Type_commit(&band);
    return band;
}

/* Returns the seconds of one transpose, after a few that set things up. */
static double transpose(int n, int rows, const double *matrix, double *result, int ranks)
{
    MPI_Datatype *sent = host_array(ranks, sizeof(*sent)),
                 *received = host_array(ranks, sizeof(*received));
    int *ones = host_array(ranks, sizeof(int)), *offsets = host_array(ranks, sizeof(int));
    double start = 0;

    for (int peer = 0; peer < ranks; ++peer) {
        const int first = first_row(n, peer, ranks),
                  columns = first_row(n, peer + 1, ranks) - first;

        sent[peer] = band_by_rows(n, rows, columns);
        received[peer] = band_by_columns(n, rows, columns);
        ones[peer] = 1;
        offsets[peer] = first * (int) sizeof(double);
    }
    for (int i = -2; i < REPEATS; ++i) {
        start = 0 == i ? MPI_Wtime() : start;
        MPI_Alltoallw(matrix, ones, offsets, sent, result, ones, offsets, received, MPI_COMM_WORLD);
    }
    const double seconds = (MPI_Wtime() - start) / REPEATS;

    for (int peer = 0; peer < ranks; ++peer) {
        MPI_Type_free(&sent[peer]);
        MPI_Type_free(&received[peer]);
    }
    free(sent);
    free(received);
    free(ones);
    free(offsets);
    return seconds;
}

int main(int argc, char **argv)
{
    char *end = "";
    const long n = argc > 1 ? strtol(argv[1], &end, 10) : DEFAULT_ROWS;
    int rank, ranks, wrong = 0;

    require(argc <= 2 && '\0' == *end && n > 0 && n <= MOST_ROWS,
            "usage: transpose [ROWS], with 1 to 16000 rows");
    choose_gpu();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const int first = first_row((int) n, rank, ranks),
              rows = first_row((int) n, rank + 1, ranks) - first;
    const int count = rows * (int) n;
    double *on_host = host_array(count, sizeof(double)), *matrix = device_zeros(count),
           *result = device_zeros(count);

    /* Each element holds its own position in the matrix. */
    for (int i = 0; i < count; ++i) {
        on_host[i] = (double) (first * n + i);
    }
    check(hipMemcpy(matrix, on_host, count * sizeof(double), hipMemcpyHostToDevice));
    const double seconds = transpose((int) n, rows, matrix, result, ranks);

    check(hipMemcpy(on_host, result, count * sizeof(double), hipMemcpyDeviceToHost));
    for (int i = 0; i < count; ++i) {
        const long position = i % n * n + first + i / n;

        wrong |= on_host[i] != (double) position;
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (0 == rank) {
        printf("transpose: %ld rows on %d ranks in %.3f ms: %s\n", n, ranks, seconds * 1e3,
               wrong ? "WRONG" : "correct");
    }
    check(hipFree(matrix));
    check(hipFree(result));
    free(on_host);
    MPI_Finalize();
    return wrong;
}
