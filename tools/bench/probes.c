#include "coll_gpu_bench.h"
#include "coll_gpu_bench_kernels.h"

#include <sched.h>
#include <string.h>

enum {
    MAX_BLOCKS = 64,
    SPINS_A_QUERY = 1 << 18,
    WARM_CALLS = 6
};

typedef struct {
    const void *kernel;
    unsigned blocks, threads;
    bool copy_first; /* input to staging, by a call before the launch */
    probe_args_t args;
    uint32_t *flags; /* the host's address of args.flags */
} launch_t;

static launch_t launch_create(void)
{
    launch_t launch = {.blocks = 1, .threads = 1};
    GPU(hipHostMalloc((void **) &launch.flags, MAX_BLOCKS * sizeof(uint32_t),
                      hipHostMallocMapped | hipHostMallocCoherent));
    GPU(hipHostGetDevicePointer((void **) &launch.args.flags, launch.flags, 0));
    memset(launch.flags, 0, MAX_BLOCKS * sizeof(uint32_t));
    return launch;
}

/* A kernel that has failed never stores its flag, so a long wait asks the stream. */
static void await_flag(const uint32_t *flag, uint32_t epoch)
{
    for (unsigned spins = 1; __atomic_load_n(flag, __ATOMIC_ACQUIRE) != epoch; ++spins) {
        if (0 == spins % SPINS_A_QUERY) {
            hipError_t status = hipStreamQuery(job.stream);
            job_require(hipErrorNotReady == status ? hipSuccess : status, "a probe's kernel");
            sched_yield();
        }
    }
}

static double launch_batch(void *context, int calls)
{
    launch_t *launch = context;
    void *arguments[] = {&launch->args};
    dim3 grid = {launch->blocks, 1, 1}, block = {launch->threads, 1, 1};
    double start = MPI_Wtime();

    for (int i = 0; i < calls; ++i) {
        ++launch->args.epoch;
        if (launch->copy_first) {
            GPU(hipMemcpyAsync(launch->args.staging, launch->args.input,
                               launch->args.words * sizeof(uint32_t), hipMemcpyDeviceToDevice,
                               job.stream));
        }
        GPU(hipLaunchKernel(launch->kernel, grid, block, arguments, 0, job.stream));
        for (unsigned b = 0; b < launch->blocks; ++b) {
            await_flag(&launch->flags[b], launch->args.epoch);
        }
    }
    double seconds = MPI_Wtime() - start;
    GPU(hipStreamSynchronize(job.stream));
    return seconds;
}

static double copy_batch(void *context, int calls)
{
    void **buffers = context;
    double start = MPI_Wtime();

    for (int i = 0; i < calls; ++i) {
        GPU(hipMemcpyAsync(buffers[1], buffers[0], options.floor_bytes, hipMemcpyDeviceToDevice,
                           job.stream));
    }
    GPU(hipStreamSynchronize(job.stream));
    return MPI_Wtime() - start;
}

static double time_alone(batch_fn *batch, void *context)
{
    batch(context, WARM_CALLS);
    return timing_measure(MPI_COMM_SELF, batch, context).seconds;
}

floor_t probe_floor(void)
{
    floor_t result;
    void *buffers[2];

    /* The copies come first: they bring an idle GPU up to its working clock. */
    for (int i = 0; i < 2; ++i) {
        GPU(hipMalloc(&buffers[i], options.floor_bytes));
        GPU(hipMemsetAsync(buffers[i], 1 + i, options.floor_bytes, job.stream));
    }
    result.copy_rate = 2.0 * (double) options.floor_bytes / time_alone(copy_batch, buffers);

    launch_t launch = launch_create();
    launch.kernel = probe_kernel_empty();
    result.launch = time_alone(launch_batch, &launch);

    GPU(hipHostFree(launch.flags));
    GPU(hipFree(buffers[0]));
    GPU(hipFree(buffers[1]));
    return result;
}

static bool time_delivery(launch_t *launch, const problem_t *problem, double *seconds)
{
    float *output = (float *) launch->args.output;

    memory_poison((float *) launch->args.staging, problem->total);
    memory_poison(output, problem->total);
    launch_batch(launch, 1);
    if (!memory_check(output, problem->total, problem_input, problem, 0)) {
        return false;
    }
    *seconds = time_alone(launch_batch, launch);
    return true;
}

bool probe_staging(size_t bytes, staging_t *result)
{
    problem_t problem = {.total = (int) (bytes / sizeof(float))};
    float *input = memory_allocate(problem.total), *staging = memory_allocate(problem.total);
    float *output = memory_allocate(problem.total);
    launch_t launch = launch_create();
    int device, threads;

    GPU(hipGetDevice(&device));
    GPU(hipDeviceGetAttribute(&threads, hipDeviceAttributeMaxThreadsPerBlock, device));
    launch.threads = threads < PROBE_THREADS ? threads : PROBE_THREADS;
    size_t blocks = (bytes - 1) / (16 * launch.threads) + 1;
    launch.blocks = blocks < MAX_BLOCKS ? (unsigned) blocks : MAX_BLOCKS;
    launch.args.input = (const uint32_t *) input;
    launch.args.staging = (uint32_t *) staging;
    launch.args.output = (uint32_t *) output;
    launch.args.words = problem.total;
    memory_fill(input, problem.total, problem_input, &problem, 0);

    launch.kernel = probe_kernel_relay();
    bool right = time_delivery(&launch, &problem, &result->in_kernel);
    launch.kernel = probe_kernel_deliver();
    launch.copy_first = true;
    right = right && time_delivery(&launch, &problem, &result->by_call);

    GPU(hipHostFree(launch.flags));
    memory_free(input);
    memory_free(staging);
    memory_free(output);
    return right;
}
