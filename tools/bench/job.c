#include "coll_gpu_bench.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

job_t job;

/* From the launcher, since it is needed before MPI_Init. */
int job_local_rank(void)
{
    const char *text = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    text = NULL != text ? text : getenv("SLURM_LOCALID");
    return NULL != text ? (int) strtol(text, NULL, 10) : 0;
}

bool job_has_gpu(void)
{
    int count = 0;
    return hipSuccess == hipGetDeviceCount(&count) && count > 0;
}

int job_usage(const char *usage, const char *argument)
{
    const bool asked = 0 == strcmp(argument, "--help") || 0 == strcmp(argument, "-h");
    fputs(0 == job_local_rank() ? usage : "", asked ? stdout : stderr);
    return asked ? 0 : 2;
}

static int take_gpu(void)
{
    int count = 0;
    hipError_t status = hipGetDeviceCount(&count);
    if (hipSuccess != status || 0 == count) {
        job_abort("no " MCA_COLL_GPU_RUNTIME_NAME
                  " device (%s). Only coll_gpu_bench --memory host runs without one",
                  hipGetErrorString(status));
    }
    int device = job_local_rank() % count;
    GPU(hipSetDevice(device));
    GPU(hipStreamCreateWithFlags(&job.stream, hipStreamNonBlocking));
    return device;
}

static int count_sharers(int device)
{
    struct {
        char node[MPI_MAX_PROCESSOR_NAME], bus[64];
    } mine = {"", ""}, first;
    int length, same, sharers;

    MPI_Get_processor_name(mine.node, &length);
    if (device >= 0) {
        GPU(hipDeviceGetPCIBusId(mine.bus, sizeof(mine.bus), device));
    }
    first = mine;
    MPI_Bcast(&first, sizeof(first), MPI_BYTE, 0, job.control);
    same = 0 == strcmp(mine.node, first.node) && 0 == strcmp(mine.bus, first.bus);
    MPI_Allreduce(&same, &sharers, 1, MPI_INT, MPI_SUM, job.control);
    return sharers;
}

static void create_halo(void)
{
    int sources[NEIGHBOURS], destinations[NEIGHBOURS], weights[NEIGHBOURS];

    for (int block = 0; block < NEIGHBOURS; ++block) {
        sources[block] = rank_at(-halo_distance(block));
        destinations[block] = rank_at(halo_distance(block));
        weights[block] = 1;
    }
    MPI_Dist_graph_create_adjacent(job.world, NEIGHBOURS, sources, weights, NEIGHBOURS,
                                   destinations, weights, MPI_INFO_NULL, 0, &job.halo);
}

static void join(MPI_Comm world)
{
    job.world = world;
    job.seed = 0;
    MPI_Comm_rank(world, &job.rank);
    MPI_Comm_size(world, &job.ranks);
    MPI_Comm_dup(world, &job.control);
    create_halo();
}

static void leave(void)
{
    MPI_Comm_free(&job.halo);
    MPI_Comm_free(&job.control);
}

void job_move_to(MPI_Comm world)
{
    leave();
    join(world);
}

void job_start(bool use_gpu)
{
    /* UCX and UCC set up their GPU transports for the context that is current in MPI_Init. */
    int device = use_gpu ? take_gpu() : -1;

    MPI_Init(NULL, NULL);
    join(MPI_COMM_WORLD);
    job.sharers = count_sharers(device);
}

void job_finish(void)
{
    if (NULL != job.stream) {
        GPU(hipStreamDestroy(job.stream));
    }
    leave();
    MPI_Finalize();
}

void job_abort(const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (0 == job.ranks) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
    } else {
        fprintf(stderr, "%s: rank %d: %s\n", program_invocation_short_name, job.rank, message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    exit(EXIT_FAILURE);
}

void job_require(hipError_t status, const char *call)
{
    if (hipSuccess != status) {
        job_abort("%s failed: %s", call, hipGetErrorString(status));
    }
}

void *job_malloc(size_t bytes)
{
    void *memory = malloc(bytes);
    if (NULL == memory) {
        job_abort("no host memory left for %zu bytes", bytes);
    }
    return memory;
}
