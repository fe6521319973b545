#include "coll_gpu_bench.h"

#include "coll_gpu_bench_kernels.h"
#include "tools/streams.h"

static float *pinned_send, *pinned_recv;

static bool binds(void)
{
    return BACKEND_MPI == options.backend && (options.forms[QUEUED] || options.forms[REPLAYED]);
}

void backend_open(size_t largest)
{
    if (binds()
        && !(dup_on_stream(MPI_COMM_WORLD, job.stream, &job.bound)
             && dup_on_stream(job.halo, job.stream, &job.bound_halo))) {
        job_abort("--forms: this MPI cannot bind a communicator to a stream");
    }
    if (BACKEND_NCCL == options.backend) {
        nccl_open(options.nccl_library);
    } else if (BACKEND_STAGED == options.backend) {
        GPU(hipHostMalloc((void **) &pinned_send, largest, hipHostMallocDefault));
        GPU(hipHostMalloc((void **) &pinned_recv, largest, hipHostMallocDefault));
    }
}

void backend_close(void)
{
    if (binds()) {
        MPI_Comm_free(&job.bound);
        MPI_Comm_free(&job.bound_halo);
    }
    if (BACKEND_NCCL == options.backend) {
        nccl_close();
    } else if (BACKEND_STAGED == options.backend) {
        GPU(hipHostFree(pinned_send));
        GPU(hipHostFree(pinned_recv));
    }
}

/* What a program does when its MPI cannot take device buffers. */
static void call_staged(problem_t *problem, const float *send, float *recv)
{
    const float *input = NULL != send ? send : recv + problem->send_offset;
    float *staged = NULL != send ? pinned_send : pinned_recv + problem->send_offset;

    GPU(hipMemcpy(staged, input, problem->send_count * sizeof(float), hipMemcpyDeviceToHost));
    problem->collective->mpi(problem, NULL != send ? staged : NULL, pinned_recv);
    GPU(hipMemcpy(recv, pinned_recv, problem->recv_count * sizeof(float), hipMemcpyHostToDevice));
}

/* As a program's kernel would. An MPI does not promise to wait for it, so the program does. */
static void write_input(const problem_t *problem, const float *input)
{
    enum {
        MOST_BLOCKS = 128
    };
    probe_args_t args = {.output = (uint32_t *) input, .words = problem->send_count};
    const unsigned blocks = problem->send_count / PROBE_THREADS + 1;

    GPU(hipLaunchKernel(probe_kernel_rewrite(),
                        (dim3){blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS, 1, 1},
                        (dim3){PROBE_THREADS, 1, 1}, (void *[]){&args}, 0, job.stream));
    if (BACKEND_NCCL != options.backend && problem->chosen_form < FORMS) {
        GPU(hipStreamSynchronize(job.stream));
    }
}

void backend_enqueue(problem_t *problem, const float *send, float *recv)
{
    if (options.write_input) {
        write_input(problem, NULL != send ? send : recv + problem->send_offset);
    }
    (BACKEND_NCCL == options.backend ? problem->collective->nccl
                                     : problem->collective->mpi)(problem, send, recv);
}

hipGraphExec_t backend_capture(void (*work)(void *), void *context)
{
    hipGraph_t graph;
    hipGraphExec_t executable;

    GPU(hipStreamBeginCapture(job.stream, hipStreamCaptureModeThreadLocal));
    work(context);
    GPU(hipStreamEndCapture(job.stream, &graph));
    GPU(hipGraphInstantiateWithFlags(&executable, graph, 0));
    GPU(hipGraphDestroy(graph));
    return executable;
}

typedef struct {
    problem_t *problem;
    const float *send;
    float *recv;
} one_call_t;

static void enqueue_one(void *context)
{
    const one_call_t *call = context;

    backend_enqueue(call->problem, call->send, call->recv);
}

static void call_on_stream(one_call_t call)
{
    hipGraphExec_t graph =
        REPLAYED == call.problem->chosen_form ? backend_capture(enqueue_one, &call) : NULL;

    if (NULL != graph) {
        GPU(hipGraphLaunch(graph, job.stream));
    } else {
        enqueue_one(&call);
    }
    GPU(hipStreamSynchronize(job.stream));
    if (NULL != graph) {
        GPU(hipGraphExecDestroy(graph));
    }
}

void backend_call(problem_t *problem, const float *send, float *recv)
{
    if (problem->chosen_form >= FORMS) {
        call_on_stream((one_call_t){problem, send, recv});
        return;
    }
    if (options.write_input) {
        write_input(problem, NULL != send ? send : recv + problem->send_offset);
    }
    switch (options.backend) {
    case BACKEND_MPI:
        problem->collective->mpi(problem, send, recv);
        if (BLOCKING != problem->form) {
            MPI_Wait(&problem->request, MPI_STATUS_IGNORE);
        }
        break;
    case BACKEND_NCCL:
        problem->collective->nccl(problem, send, recv);
        GPU(hipStreamSynchronize(job.stream));
        break;
    case BACKEND_STAGED:
        call_staged(problem, send, recv);
        break;
    }
}
