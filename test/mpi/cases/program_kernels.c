/*
 * Collectives beside kernels of the program that stay resident, or that write the input late.
 */
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"
#include "test/mpi/support/kernels.h"

#include <unistd.h>

typedef struct {
    hipStream_t stream;
    int *flags;
    int milliseconds; /* after which the kernel is released in any case */
    atomic_bool released;
    bool timed_out;
    pthread_t thread;
} kernel_t;

static void *release_in_time(void *argument)
{
    kernel_t *kernel = argument;

    for (int i = 0; i < kernel->milliseconds && !kernel->released; i++) {
        usleep(1000);
    }
    kernel->timed_out = !kernel->released;
    __atomic_store_n(&kernel->flags[0], 1, __ATOMIC_RELAXED);
    return NULL;
}

static void start_kernel(kernel_t *kernel, int *data, int count, int value)
{
    kernel->flags = (int *) memory_allocate(PINNED, 2 * sizeof(int));
    kernel->flags[0] = kernel->flags[1] = 0;
    kernel->released = false;
    launch_waiting_fill(kernel->stream, kernel->flags, data, count, value);
    while (0 == __atomic_load_n(&kernel->flags[1], __ATOMIC_RELAXED)) {
        usleep(100);
    }
    kernel->thread = start_thread(release_in_time, kernel);
}

static void end_kernel(kernel_t *kernel)
{
    kernel->released = true;
    pthread_join(kernel->thread, NULL);
    GPU(hipStreamSynchronize(kernel->stream));
    MPI_Barrier(
        MPI_COMM_WORLD); /* freeing waits for the GPU, on which others may still have a kernel */
    memory_free(PINNED, (char *) kernel->flags, 0);
}

static void call_beside_resident_kernel(hipStream_t stream, allreduce_t *call, const char *when)
{
    kernel_t kernel = {stream, .milliseconds = 10000};
    allgatherv_t gather =
        evenly((allgatherv_t){.received = spaced_ints(3, 1), .any_route = true}, 20);

    allgatherv_open(&gather);
    allgatherv_prepare(&gather);
    allreduce_prepare(call);
    MPI_Barrier(MPI_COMM_WORLD);
    start_kernel(&kernel, NULL, 0, 0);
    for (int i = 0; i < 3; i++) {
        allreduce_call(call);
    }
    const bool in_reduction = 0 != __atomic_load_n(&kernel.flags[0], __ATOMIC_RELAXED);

    allgatherv_call(&gather);
    end_kernel(&kernel);
    check(!kernel.timed_out, "%s, the %s waited for the resident kernel", when,
          in_reduction ? "Allreduce" : "Allgatherv");
    allreduce_verify(call);
    allgatherv_verify(&gather);
    allgatherv_close(&gather);
    MPI_Type_free(&gather.received.type);
}

static void check_back_on_gpu(allreduce_t *call)
{
    const uint64_t before = kernel_calls();

    allreduce_repeat(call, 1);
    check(kernel_calls() > before, "the next call did not run on the GPU");
}

/* As the first case of a job, it begins with the process's first collective. */
static void check_resident(unsigned flags)
{
    allreduce_t call = {.count = long_count(), .any_route = true}, freed = call;
    hipStream_t stream;

    own_gpu();
    GPU(hipStreamCreateWithFlags(&stream, flags));
    allreduce_open(&call);
    call_beside_resident_kernel(stream, &call, "at first");
    check_back_on_gpu(&call);

    /* Peers have mapped these buffers, and close them in the next call. */
    check_allreduce(freed, 3);
    call_beside_resident_kernel(stream, &call, "after a free");
    check_back_on_gpu(&call);
    check_allreduce(freed, 3);
    allreduce_close(&call);
    GPU(hipStreamDestroy(stream));
}

CASE(resident, a_kernel_on_a_non_blocking_stream_causes_no_stall_and_no_lasting_fallback)
{
    check_resident(hipStreamNonBlocking);
}

/* For a job with coll_gpu_wait_for=none. */
CASE(wait_for_none, a_kernel_on_an_ordinary_stream_is_not_waited_for)
{
    check_resident(hipStreamDefault);
}

/* The kernel writes the input 50 ms after the call has begun. */
static void check_late_input(hipStream_t stream, memory_t memory)
{
    enum {
        COUNT = 20000
    };
    int *data = (int *) memory_allocate(memory, COUNT * sizeof(int));

    for (int round = 1; round <= 2 * FORMS; round++) {
        kernel_t kernel = {stream, .milliseconds = 50};
        MPI_Request request = MPI_REQUEST_NULL;
        int last = 0;

        start_kernel(&kernel, data, COUNT, round);
        START_IN_FORM(round % FORMS, &request, Allreduce, Iallreduce, MPI_IN_PLACE, data, COUNT,
                      MPI_INT, MPI_SUM, job.comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        end_kernel(&kernel);
        memory_copy(memory, &last, data + COUNT - 1, sizeof(last));
        check(round * job.ranks == last, "the sum is %d, and not %d", last, round * job.ranks);
        free_persistent(&request);
    }
    memory_free(memory, (char *) data, COUNT * sizeof(int));
}

/* For a job with coll_gpu_wait_for=device. */
CASE(wait_for_device, input_that_a_non_blocking_stream_writes_is_waited_for)
{
    hipStream_t stream;

    own_gpu();
    GPU(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    check_late_input(stream, DEVICE);
    GPU(hipStreamDestroy(stream));
}

CASE(late_input, input_that_an_ordinary_stream_writes_is_waited_for)
{
    hipStream_t stream;

    own_gpu();
    GPU(hipStreamCreateWithFlags(&stream, hipStreamDefault));
    check_late_input(stream, DEVICE);
    GPU(hipStreamDestroy(stream));
}

#if MCA_COLL_GPU_CUDA
CASE(own_context, virtual_memory_written_on_its_default_stream_is_waited_for)
{
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = driver_function("cuCtxCreate_v2");
    CUresult (*pop)(CUcontext *) = driver_function("cuCtxPopCurrent_v2");
    CUcontext context;

    GPU((hipError_t) create(&context, 0, own_gpu()));
    check_late_input(NULL, VIRTUAL);
    GPU((hipError_t) pop(&context));
}

/* Virtual memory that lies on the host, and that only the GPU can reach. */
CASE(own_context, virtual_memory_on_a_numa_node_is_not_given_to_the_cpu)
{
    char *block = virtual_allocate_on_host(2 * MIB);

    if (!skip_unless(NULL != block, "this driver has no such memory")) {
        check_both((allreduce_t){.count = 1000,
                                 .in_place = true,
                                 .any_route = true,
                                 .to = {.memory = VIRTUAL, .block = block + 4096}},
                   2);
    }
}
#endif
