/*
 * Injected failures, and ROCm's habits in starting up and in reporting errors.
 */
#include "harness.h"

#include <hsa/hsa_ext_amd.h>

static hipError_t try_to_allocate(void)
{
    void *buffer;
    return hipMalloc(&buffer, BYTES);
}

TEST(only_the_chosen_calls_fail)
{
    setenv("COLL_GPU_EMU_FAIL", "hipMalloc:2,hipSetDevice", 1);
    OK(try_to_allocate());
    CHECK(hipErrorOutOfMemory == try_to_allocate());
    OK(try_to_allocate());
    CHECK(hipErrorUnknown == hipSetDevice(0));
    CHECK(3 == emu_calls("hipMalloc") && 2 * BYTES == emu_device_bytes());
}

TEST(a_test_can_start_and_end_failures)
{
    OK(try_to_allocate());
    emu_fail("hipMalloc:2+");
    OK(try_to_allocate());
    CHECK(hipSuccess != try_to_allocate());
    CHECK(hipSuccess != try_to_allocate());
    emu_fail(NULL);
    OK(try_to_allocate());
}

TEST(failures_spare_the_other_ranks)
{
    setenv("COLL_GPU_EMU_FAIL", "hipMalloc", 1);
    setenv("COLL_GPU_EMU_FAIL_RANK", "1", 1);
    OK(try_to_allocate());
}

TEST(corruption_hits_only_stores_to_a_peer)
{
    setenv("COLL_GPU_EMU_CORRUPT", "flip", 1);
    uint32_t *peer = device_buffer(1), *own = device_buffer(0), *zeros = pinned_buffer();
    OK(hipDeviceEnablePeerAccess(1, 0));
    OK(launch_copy(own, zeros, 1));
    OK(launch_copy(peer, zeros, 1));
    CHECK(0 == word_at(own) && 1 == word_at(peer));
}

TEST(reading_the_last_error_starts_the_runtime_but_asking_hsa_does_not)
{
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};
    CHECK(HSA_STATUS_ERROR_NOT_INITIALIZED == hsa_amd_pointer_info(&info, &info, NULL, NULL, NULL));
    CHECK(!emu_initialised());
    OK(hipGetLastError());
    CHECK(emu_initialised());
    CHECK(HSA_STATUS_SUCCESS == hsa_amd_pointer_info(&info, &info, NULL, NULL, NULL));
    CHECK(HSA_EXT_POINTER_TYPE_UNKNOWN == info.type);
}

TEST(reading_the_last_error_clears_it)
{
    CHECK(hipErrorInvalidDevice == hipSetDevice(-1));
    CHECK(hipErrorInvalidDevice == hipPeekAtLastError());
    CHECK(hipErrorInvalidDevice == hipGetLastError());
    OK(hipGetLastError());
}

TEST(a_success_overwrites_the_last_error_before_rocm_7)
{
    setenv("COLL_GPU_EMU_RELEASE", "604", 1);
    CHECK(hipErrorInvalidDevice == hipSetDevice(-1));
    OK(hipSetDevice(0));
    OK(hipGetLastError());
}

TEST(an_error_stays_until_it_is_read_from_rocm_7)
{
    setenv("COLL_GPU_EMU_RELEASE", "700", 1);
    CHECK(hipErrorInvalidDevice == hipSetDevice(-1));
    OK(hipSetDevice(0));
    CHECK(hipErrorInvalidDevice == hipGetLastError());
}

TEST(a_query_of_an_unknown_pointer_fails_before_rocm_6)
{
    hipPointerAttribute_t attributes = {0};
    setenv("COLL_GPU_EMU_RELEASE", "507", 1);
    CHECK(hipErrorInvalidValue == hipPointerGetAttributes(&attributes, &attributes));
}

TEST(only_a_query_of_null_fails_in_rocm_6)
{
    hipPointerAttribute_t attributes = {0};
    setenv("COLL_GPU_EMU_RELEASE", "600", 1);
    OK(hipPointerGetAttributes(&attributes, &attributes));
    CHECK(hipErrorInvalidValue == hipPointerGetAttributes(&attributes, NULL));
}

TEST(the_buffer_id_query_writes_only_32_bits)
{
    uint32_t halves[2] = {0, UINT32_MAX};
    OK(hipPointerGetAttribute(halves, HIP_POINTER_ATTRIBUTE_BUFFER_ID, device_buffer(0)));
    CHECK(0 != halves[0] && UINT32_MAX == halves[1]);
}
