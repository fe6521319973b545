/*
 * Which device memory the CPU can touch behind a large BAR, and what the runtime says of it.
 */
#include "harness.h"

#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

static void enlarge_bar(void)
{
    setenv("COLL_GPU_EMU_LARGE_BAR", "1", 1);
}

static int reports_large_bar(void)
{
    int attribute;
    hipDeviceProp_t properties;
    OK(hipDeviceGetAttribute(&attribute, hipDeviceAttributeIsLargeBar, 1));
    OK(hipGetDeviceProperties(&properties, 1));
    CHECK(attribute == properties.isLargeBar);
    return attribute;
}

static hsa_amd_pointer_info_t info_of(void *at)
{
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};
    CHECK(HSA_STATUS_SUCCESS == hsa_amd_pointer_info(at, &info, NULL, NULL, NULL));
    return info;
}

static void expect_read_to_fault(const volatile void *at)
{
    expect_death(SIGSEGV, "");
    (void) *(const volatile char *) at;
}

TEST(a_small_bar_is_reported_though_memory_has_a_host_address)
{
    uint32_t *buffer = device_buffer(0);
    CHECK(0 == reports_large_bar() && buffer == info_of(buffer).hostBaseAddress);
}

TEST(a_large_bar_is_reported)
{
    enlarge_bar();
    CHECK(1 == reports_large_bar());
    CHECK(HSA_EXT_POINTER_TYPE_HSA == info_of(device_buffer(0)).type);
}

TEST(the_cpu_and_kernels_see_the_same_bytes_behind_a_large_bar)
{
    enlarge_bar();
    uint32_t *from = device_buffer(0), *to = device_buffer(0);
    CHECK(0xa5a5a5a5 == to[WORDS - 1]);
    from[WORDS - 1] = 7;
    OK(launch_copy(to, from, WORDS));
    OK(hipDeviceSynchronize());
    CHECK(7 == to[WORDS - 1]);
}

TEST(junk_never_overwrites_what_the_cpu_wrote_to_a_long_buffer)
{
    const size_t words = 1 << 20;
    uint32_t *buffer;
    enlarge_bar();
    OK(hipMalloc((void **) &buffer, words * sizeof(*buffer)));
    buffer[words - 1] = 7;
    CHECK(7 == word_at(buffer + words - 1));
}

TEST(pool_memory_is_behind_a_large_bar_too)
{
    uint32_t *buffer;
    enlarge_bar();
    OK(hipMallocAsync((void **) &buffer, BYTES, NULL));
    OK(hipMemsetD32(buffer, 7, WORDS));
    OK(hipDeviceSynchronize());
    CHECK(7 == buffer[WORDS - 1]);
}

TEST(the_cpu_faults_past_the_last_page_behind_a_large_bar)
{
    char *buffer;
    enlarge_bar();
    OK(hipMalloc((void **) &buffer, getpagesize()));
    expect_read_to_fault(buffer + getpagesize());
}

TEST(the_cpu_faults_on_freed_memory_behind_a_large_bar)
{
    enlarge_bar();
    uint32_t *buffer = device_buffer(0);
    OK(hipFree(buffer));
    expect_read_to_fault(buffer);
}

TEST(the_cpu_faults_on_virtual_memory_in_spite_of_a_large_bar)
{
    const hipMemAllocationProp kind = {.type = hipMemAllocationTypePinned,
                                       .location = {hipMemLocationTypeDevice, 0}};
    const hipMemAccessDesc access = {kind.location, hipMemAccessFlagsProtReadWrite};
    hipMemGenericAllocationHandle_t handle;
    size_t size;
    void *at;
    enlarge_bar();
    OK(hipMemGetAllocationGranularity(&size, &kind, hipMemAllocationGranularityMinimum));
    OK(hipMemCreate(&handle, size, &kind, 0));
    OK(hipMemAddressReserve(&at, size, 0, NULL, 0));
    OK(hipMemMap(at, size, 0, handle, 0));
    OK(hipMemSetAccess(at, size, &access, 1));
    CHECK(HSA_EXT_POINTER_TYPE_UNKNOWN == info_of(at).type);
    expect_read_to_fault(at);
}
