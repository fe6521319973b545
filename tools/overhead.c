/*
 * coll_gpu_overhead times what the component costs a program beside its device collectives: host
 * calls, new communicators, and set-up. Each figure stands beside that of a communicator without
 * the component, in the same run.
 */
#include "device/vendor.h"
#include "tools/version.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    WITH,
    WITHOUT,
    BATCHES = 201,
};

static int rank;
static double *mapped;

static MPI_Comm duplicate(int kind)
{
    MPI_Comm comm;
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, "ompi_comm_coll_preference", WITH == kind ? "^none" : "^gpu");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Info_free(&info);
    return comm;
}

static void reduce_on_host(MPI_Comm comm, int kind)
{
    double one = 1, sum;

    (void) kind;
    MPI_Allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
}

/* Mapped memory is neither stack nor heap, so only the runtime can say whose it is. */
static void reduce_in_mapped(MPI_Comm comm, int kind)
{
    (void) kind;
    MPI_Allreduce(&mapped[0], &mapped[1], 1, MPI_DOUBLE, MPI_SUM, comm);
}

static void reduce_by_request(MPI_Comm comm, int kind)
{
    double one = 1, sum;
    MPI_Request request;

    (void) kind;
    MPI_Iallreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void broadcast_8_bytes(MPI_Comm comm, int kind)
{
    double value = 1;

    (void) kind;
    MPI_Bcast(&value, 1, MPI_DOUBLE, 0, comm);
}

static void broadcast_128_kib(MPI_Comm comm, int kind)
{
    static char row[128 * 1024];

    (void) kind;
    MPI_Bcast(row, sizeof(row), MPI_BYTE, 0, comm);
}

static void create_and_free(MPI_Comm comm, int kind)
{
    comm = duplicate(kind);
    MPI_Comm_free(&comm);
}

static double slowest(double seconds)
{
    double most = 0;

    MPI_Reduce(&seconds, &most, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    return most;
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *) left, b = *(const double *) right;

    return (a > b) - (a < b);
}

/* Batches of the two kinds alternate, so that both see the same noise. */
static void compare(const char *what, void (*step)(MPI_Comm, int), const MPI_Comm comms[2],
                    int calls)
{
    double means[2][BATCHES];

    for (int batch = 0; batch < 2 * BATCHES; ++batch) {
        const int kind = batch % 2;

        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        for (int i = 0; i < calls; ++i) {
            step(comms[kind], kind);
        }
        means[kind][batch / 2] = slowest(MPI_Wtime() - start) / calls * 1e9;
    }
    qsort(means[WITH], BATCHES, sizeof(double), ascending);
    qsort(means[WITHOUT], BATCHES, sizeof(double), ascending);
    if (0 == rank) {
        const double with = means[WITH][BATCHES / 2], without = means[WITHOUT][BATCHES / 2];

        printf("%-52s %9.0f ns, %9.0f without: %+7.0f ns, %+5.1f%%\n", what, with, without,
               with - without, 100 * (with / without - 1));
    }
}

static void time_first_call(const char *what, MPI_Comm comm, void *device)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, device, 1, MPI_DOUBLE, MPI_SUM, comm);
    const double seconds = slowest(MPI_Wtime() - start);
    if (0 == rank) {
        printf("%-52s %9.2f ms\n", what, seconds * 1e3);
    }
}

/* Rank 0 starts its requests before the others do, so that all of them are in flight. */
static void time_starts(MPI_Comm comm, void *device, int in_flight)
{
    enum {
        TIMED = 100
    };
    MPI_Request *requests = calloc(in_flight + TIMED, sizeof(MPI_Request));
    double seconds[TIMED];

    if (NULL == requests) {
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        return;
    }
    if (0 != rank) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int i = 0; i < in_flight + TIMED; ++i) {
        const double start = MPI_Wtime();

        MPI_Iallreduce(MPI_IN_PLACE, device, 1, MPI_DOUBLE, MPI_SUM, comm, &requests[i]);
        seconds[i % TIMED] = MPI_Wtime() - start;
    }
    if (0 == rank) {
        MPI_Barrier(MPI_COMM_WORLD);
        qsort(seconds, TIMED, sizeof(double), ascending);
        printf("starting a device request, with %5d in flight      %9.0f ns\n", in_flight,
               seconds[TIMED / 2] * 1e9);
    }
    MPI_Waitall(in_flight + TIMED, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

/* NULL unless every rank has a GPU. */
static void *device_memory(void)
{
    int gpus = 0, everywhere = 0;
    void *device = NULL;
    const int here = hipSuccess == hipGetDeviceCount(&gpus) && gpus > 0
                     && hipSuccess == hipSetDevice(rank % gpus)
                     && hipSuccess == hipMalloc(&device, sizeof(double))
                     && hipSuccess == hipMemset(device, 0, sizeof(double))
                     && hipSuccess == hipDeviceSynchronize();

    MPI_Allreduce(&here, &everywhere, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return 0 != everywhere ? device : NULL;
}

int main(int argc, char **argv)
{
    exit_if_asked_for_version("coll_gpu_overhead", argc, argv);
    if (argc > 1) {
        fprintf(stderr, "usage: mpirun -n RANKS %s\n       %s --version\n", argv[0], argv[0]);
        return 2;
    }
    mapped =
        mmap(NULL, 2 * sizeof(double), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (MAP_FAILED == mapped) {
        perror("coll_gpu_overhead: mmap");
        return 1;
    }
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm comms[] = {duplicate(WITH), duplicate(WITHOUT)};

    compare("host Allreduce of 8 bytes", reduce_on_host, comms, 1024);
    compare("  the same in mapped memory", reduce_in_mapped, comms, 1024);
    compare("  the same as an Iallreduce", reduce_by_request, comms, 256);
    compare("host Bcast of 8 bytes", broadcast_8_bytes, comms, 8192);
    compare("host Bcast of 128 KiB", broadcast_128_kib, comms, 64);
    compare("duplicating and freeing a communicator", create_and_free, comms, 16);

    void *device = device_memory();
    if (NULL != device) {
        MPI_Comm hot[] = {duplicate(WITH), comms[WITHOUT]}, later = duplicate(WITH);

        compare("host Allreduce, once the GPU runtime has started", reduce_on_host, comms, 1024);
        compare("  the same in mapped memory", reduce_in_mapped, comms, 1024);
        time_first_call("first device call", hot[WITH], device);
        time_first_call("first device call on a later communicator", later, device);
        compare("host Allreduce, on a communicator with device calls", reduce_on_host, hot, 1024);
        compare("  the same as an Iallreduce", reduce_by_request, hot, 256);
        compare("  a Bcast of 8 bytes", broadcast_8_bytes, hot, 8192);
        compare("  a Bcast of 128 KiB", broadcast_128_kib, hot, 64);
        time_starts(hot[WITH], device, 100);
        time_starts(hot[WITH], device, 10000);
    } else if (0 == rank) {
        printf("not every rank has a GPU, so that is all\n");
    }
    MPI_Finalize();
    return 0;
}
