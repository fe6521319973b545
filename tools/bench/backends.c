#include "coll_gpu_bench.h"

#include "coll_gpu_bench_kernels.h"

static float *pinned_send, *pinned_recv;

void backend_open(size_t largest)
{
    if (BACKEND_NCCL == options.backend) {
        nccl_open(options.nccl_library);
    } else if (BACKEND_STAGED == options.backend) {
        GPU(hipHostMalloc((void **) &pinned_send, largest, hipHostMallocDefault));
        GPU(hipHostMalloc((void **) &pinned_recv, largest, hipHostMallocDefault));
    }
}

void backend_close(void)
{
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
    if (BACKEND_NCCL != options.backend) {
        GPU(hipStreamSynchronize(job.stream));
    }
}

void backend_call(problem_t *problem, const float *send, float *recv)
{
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
