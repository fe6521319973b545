/* Which allocations the component lets the CPU read, on the emulator. */
#include "unit.h"

#include "device/device.h"
#include "device/vendor.h"
#include "test/emulator/emulator.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) assert_int_equal(hipSuccess, call)

static bool can_read(const void *address)
{
    mca_coll_gpu_memory_t memory;

    mca_coll_gpu_locate(address, &memory);
    return mca_coll_gpu_cpu_can_read(&memory);
}

static char *allocate_on(int device)
{
    void *buffer;

    OK(hipSetDevice(device));
    OK(hipMalloc(&buffer, 64));
    return buffer;
}

/* A process reads the emulator's settings once, so this comes first and has one of its own. */
TEST(nothing_is_read_through_a_small_bar)
{
    const pid_t child = fork();
    int status;

    if (0 == child) {
        void *buffer;
        setenv("COLL_GPU_EMU_LARGE_BAR", "0", 1);
        _exit(hipSuccess != hipMalloc(&buffer, 64) || can_read(buffer));
    }
    assert_int_equal(child, waitpid(child, &status, 0));
    assert_int_equal(0, status);
}

TEST(ordinary_and_pool_memory_are_read_and_a_gpu_is_asked_once)
{
    void *pooled;

    OK(hipMallocAsync(&pooled, 64, NULL));
    assert_true(can_read(allocate_on(0) + 63));
    assert_true(can_read(pooled));
    assert_int_equal(1, emu_calls("hipDeviceGetAttribute"));
}

TEST(managed_and_host_memory_and_an_unknown_extent_are_not_read)
{
    void *managed;

    OK(hipMallocManaged(&managed, 64, hipMemAttachGlobal));
    assert_false(can_read(managed));
    assert_false(can_read(&managed));
    assert_false(mca_coll_gpu_cpu_can_read(&(mca_coll_gpu_memory_t){.context = 1}));
}

TEST(virtual_memory_is_not_read)
{
    const hipMemAllocationProp kind = {.type = hipMemAllocationTypePinned,
                                       .location = {hipMemLocationTypeDevice, 0}};
    hipMemGenericAllocationHandle_t handle;
    size_t size;
    void *at;

    OK(hipMemGetAllocationGranularity(&size, &kind, hipMemAllocationGranularityMinimum));
    OK(hipMemCreate(&handle, size, &kind, 0));
    OK(hipMemAddressReserve(&at, size, 0, NULL, 0));
    OK(hipMemMap(at, size, 0, handle, 0));
    assert_false(can_read(at));
}

TEST(a_failed_query_means_no_and_leaves_no_error)
{
    emu_fail("hipDeviceGetAttribute");
    assert_false(can_read(allocate_on(1)));
    OK(hipGetLastError());
    emu_fail("hsa_amd_pointer_info");
    assert_false(can_read(allocate_on(0)));
    emu_fail(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_read_through_a_small_bar),
        cmocka_unit_test(ordinary_and_pool_memory_are_read_and_a_gpu_is_asked_once),
        cmocka_unit_test(managed_and_host_memory_and_an_unknown_extent_are_not_read),
        cmocka_unit_test(virtual_memory_is_not_read),
        cmocka_unit_test(a_failed_query_means_no_and_leaves_no_error),
    };

    setenv("COLL_GPU_EMU_GPUS", "2", 1);
    setenv("COLL_GPU_EMU_LARGE_BAR", "1", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
