/*
 * The component's device layer against those habits of ROCm that no ordinary job meets.
 */
#include "harness.h"

#include "device/device.h"

static mca_coll_gpu_memory_t located(const void *address)
{
    mca_coll_gpu_memory_t memory;
    mca_coll_gpu_locate(address, &memory);
    return memory;
}

TEST(memory_that_hip_did_not_allocate_has_its_own_gpu_and_no_extent)
{
    setenv("HIP_VISIBLE_DEVICES", "1,3,2", 1);
    const void *foreign = emu_allocate_foreign(3, BYTES);
    const mca_coll_gpu_memory_t memory = located(foreign);
    CHECK(!memory.unknown && NULL == memory.base);
    CHECK(located(device_buffer(1)).context == memory.context);

    const uint64_t questions = emu_calls("hipDeviceGetPCIBusId");
    CHECK(located(foreign).context == memory.context);
    CHECK(emu_calls("hipDeviceGetPCIBusId") == questions);
}

TEST(memory_of_a_gpu_that_hip_hides_is_unknown)
{
    setenv("HIP_VISIBLE_DEVICES", "1", 1);
    CHECK(located(emu_allocate_foreign(3, BYTES)).unknown);
    OK(hipGetLastError());
}

TEST(malloc_memory_is_host_memory_though_rocm_5_with_xnack_says_otherwise)
{
    static uint32_t host[WORDS];
    setenv("COLL_GPU_EMU_RELEASE", "506", 1);
    setenv("HSA_XNACK", "1", 1);
    CHECK(0 == located(host).context);
    mca_coll_gpu_unpin(host);
}

static void get_no_coherent_memory(const char *release)
{
    mca_coll_gpu_memory_t memory = {0};
    setenv("COLL_GPU_EMU_RELEASE", release, 1);
    setenv("COLL_GPU_EMU_FINE_GRAIN", "0", 1);
    CHECK(0 != mca_coll_gpu_allocate(BYTES, true, &memory) && 0 == emu_device_bytes());
    OK(hipGetLastError());
}

TEST(a_refusal_of_fine_grained_memory_is_passed_on)
{
    get_no_coherent_memory("602");
}

TEST(coarse_grained_memory_is_not_taken_for_coherent)
{
    get_no_coherent_memory("700");
}

#ifdef hipDeviceMallocUncached
TEST(fine_grained_memory_serves_where_there_is_no_uncached)
{
    mca_coll_gpu_memory_t memory;
    setenv("COLL_GPU_EMU_RELEASE", "700", 1);
    emu_fail("hipExtMallocWithFlags:1");
    CHECK(0 == mca_coll_gpu_allocate(BYTES, true, &memory));
    OK(hipGetLastError());
}
#endif

TEST(an_export_that_fails_silently_is_noticed)
{
    mca_coll_gpu_handle_t handle;
    void *managed;
    setenv("COLL_GPU_EMU_RELEASE", "601", 1);
    OK(hipMallocManaged(&managed, BYTES, hipMemAttachGlobal));
    const mca_coll_gpu_memory_t good = located(device_buffer(0)), bad = located(managed);
    CHECK(0 == mca_coll_gpu_export(&good, &handle) && 0 != mca_coll_gpu_export(&bad, &handle));
}
