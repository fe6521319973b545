/*
 * What ROCm does, and CUDA does not.
 */
#include "test/emulator/emulator.h"
#include "test/mpi/support/both.h"
#include "test/mpi/support/counters.h"

#include <dlfcn.h>
#include <stdlib.h>

/* For ROCm 7, as the first case of its job. Set-up, a refused export and the first use of the
 * packing kernel all make calls that fail. */
CASE(unread_error, the_programs_unread_error_is_still_there_afterwards)
{
    allreduce_t call = {.count = long_count(), .from.memory = MANAGED, .any_route = true};
    allgatherv_t gather =
        evenly((allgatherv_t){.received = spaced_ints(3, 1), .any_route = true}, 20);

    allreduce_open(&call);
    allgatherv_open(&gather);
    for (int i = 0; i < 3; i++) {
        allreduce_prepare(&call);
        allgatherv_prepare(&gather);
        (void) hipSetDevice(-1);
        allreduce_call(&call);
        allgatherv_call(&gather);
        const hipError_t error = hipGetLastError();

        check(hipErrorInvalidDevice == error, "the last error is '%s'", hipGetErrorString(error));
        allreduce_verify(&call);
        allgatherv_verify(&gather);
    }
    allreduce_close(&call);
    allgatherv_close(&gather);
    MPI_Type_free(&gather.received.type);
}

CASE(rocm_habits, a_device_variable_is_on_the_gpu_that_holds_it)
{
    own_gpu();
    char *variable = emu_allocate_variable(16 * KIB);
    const uint64_t before = kernel_calls();

    check_allreduce((allreduce_t){.count = 1000, .from.block = variable + 4 * KIB}, 2);
    check(kernel_calls() - before == 2, "the calls did not run on the GPU");
    GPU(hipFree(variable));
}

static bool gets_mapped(memory_t memory)
{
    allreduce_t call = {.count = long_count(), .from.memory = memory, .to.memory = memory};

    check_allreduce((allreduce_t){.count = 25}, 1);
    const uint64_t before = emu_calls("hipIpcOpenMemHandle");

    check_allreduce(call, 3);
    return 0 != sum_over_ranks(emu_calls("hipIpcOpenMemHandle") - before);
}

/* For ROCm 6.2. */
CASE(pool_export, pool_memory_is_mapped_where_the_runtime_exports_it)
{
    check(gets_mapped(POOL), "it was staged");
}

/* For a job whose GPUs are joined by PCIe. */
CASE(over_pcie, no_kernel_works_in_a_peers_ordinary_memory)
{
    check(!gets_mapped(DEVICE), "it was mapped");
}

CASE(refused_mapping, a_mapping_that_was_refused_is_tried_again_later)
{
    allreduce_t call = {.count = long_count()};

    check_allreduce((allreduce_t){.count = 25}, 1);
    const size_t before = emu_mapped_bytes();

    allreduce_open(&call);
    emu_fail(1 == job.rank ? "hipIpcOpenMemHandle:1" : NULL);
    allreduce_repeat(&call, 8);
    emu_fail(NULL);
    check(emu_mapped_bytes() > before, "the buffers are still not mapped");
    allreduce_close(&call);
}

/* The job has a copy of the emulator under the name of HSA's library, as a wheel would bring. */
CASE(two_runtimes, host_calls_go_on_beside_a_second_runtime)
{
    void *library =
        dlopen(getenv("COLL_GPU_TEST_SECOND_RUNTIME"), RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);

    if (NULL == library) {
        bail_out("dlopen", dlerror());
    }
    GPU(((__typeof__(hipInit) *) dlsym(library, "hipInit"))(0));
    check_allreduce((allreduce_t){.count = MIB, .from.memory = HOST, .to.memory = HOST}, 2);
}
