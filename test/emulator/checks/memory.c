/*
 * Who may touch which memory, and how it is handed out and counted.
 */
#include "harness.h"

TEST(the_cpu_faults_on_a_device_address)
{
    volatile uint32_t *buffer = device_buffer(0);
    expect_death(SIGSEGV, "");
    (void) *buffer;
}

TEST(a_kernel_faults_on_unregistered_host_memory)
{
    static uint32_t host[WORDS];
    expect_copy_to_fault(device_buffer(0), host, WORDS, "unregistered host memory");
}

TEST(a_kernel_reaches_registered_memory_only_at_its_device_address)
{
    static uint32_t host[WORDS] = {7};
    uint32_t *buffer = device_buffer(0);
    void *mapped;
    OK(hipHostRegister(host, BYTES, hipHostRegisterDefault));
    OK(hipHostGetDevicePointer(&mapped, host, 0));
    OK(launch_copy(buffer, mapped, WORDS));
    CHECK(7 == word_at(buffer));
    expect_copy_to_fault(buffer, host, WORDS, "Use its device address");
}

TEST(a_kernel_faults_on_peer_memory_without_access)
{
    uint32_t *peer = device_buffer(1);
    expect_copy_to_fault(device_buffer(0), peer, WORDS, "no peer access");
}

TEST(peer_access_works_one_way_only)
{
    uint32_t *peer = device_buffer(1), *own = device_buffer(0);
    OK(hipMemsetD32(own, 7, WORDS));
    OK(hipDeviceEnablePeerAccess(1, 0));
    OK(launch_copy(peer, own, WORDS));
    CHECK(7 == word_at(peer + WORDS - 1));
    OK(hipSetDevice(1));
    expect_copy_to_fault(peer, own, WORDS, "no peer access");
}

TEST(a_kernel_faults_one_word_out_of_bounds)
{
    expect_copy_to_fault(device_buffer(0) + 1, pinned_buffer(), WORDS,
                         "offset 64 is out of bounds");
}

TEST(a_kernel_faults_on_freed_memory)
{
    uint32_t *kept = device_buffer(0), *freed = device_buffer(0);
    OK(hipFree(freed));
    expect_copy_to_fault(kept, freed, WORDS, "freed");
}

TEST(a_kernel_faults_on_a_misaligned_access)
{
    void *odd = (char *) device_buffer(0) + 2;
    expect_copy_to_fault(odd, pinned_buffer(), 1, "misaligned");
}

TEST(a_copy_or_fill_out_of_bounds_is_refused)
{
    uint32_t *buffer = device_buffer(0), host[WORDS];
    CHECK(hipErrorInvalidValue == hipMemcpy(host, buffer + 1, BYTES, hipMemcpyDefault));
    CHECK(hipErrorInvalidValue == hipMemset(buffer, 0, BYTES + 1));
}

TEST(new_memory_holds_junk)
{
    CHECK(0xa5a5a5a5 == word_at(device_buffer(0)));
}

static uint64_t buffer_id(void *buffer)
{
    uint64_t id = 0;
    OK(hipPointerGetAttribute(&id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, buffer));
    return id;
}

TEST(a_freed_address_is_reused_with_a_new_buffer_id)
{
    uint32_t *first = device_buffer(0);
    uint64_t id = buffer_id(first);
    OK(hipFree(first));
    uint32_t *second = device_buffer(0);
    CHECK(first == second && id != buffer_id(second));
}

TEST(memory_in_use_is_counted)
{
    size_t available, total;
    uint32_t *device = device_buffer(0), *pinned = pinned_buffer();
    OK(hipMemGetInfo(&available, &total));
    CHECK(BYTES == total - available && BYTES == emu_device_bytes() && BYTES == emu_pinned_bytes());
    void *too_much;
    CHECK(hipErrorOutOfMemory == hipMalloc(&too_much, available + 1));
    OK(hipFree(device));
    OK(hipHostFree(pinned));
    CHECK(0 == emu_device_bytes() && 0 == emu_pinned_bytes());
}

TEST(pool_memory_is_counted_but_cannot_be_exported)
{
    void *buffer;
    hipMemPool_t pool;
    hipIpcMemHandle_t handle;
    setenv("COLL_GPU_EMU_RELEASE", "604", 1);
    OK(hipDeviceGetDefaultMemPool(&pool, 2));
    OK(hipMallocFromPoolAsync(&buffer, BYTES, pool, NULL));
    CHECK(BYTES == emu_device_bytes() && 1 << 2 == emu_used_gpus());
    CHECK(hipErrorInvalidValue == hipIpcGetMemHandle(&handle, buffer));
    OK(hipFreeAsync(buffer, NULL));
    OK(hipDeviceSynchronize());
    CHECK(0 == emu_device_bytes());
}

TEST(link_bytes_are_counted_in_the_direction_of_the_data)
{
    uint32_t *source = device_buffer(1), *target = device_buffer(2);
    OK(hipSetDevice(0));
    OK(hipDeviceEnablePeerAccess(1, 0));
    OK(hipDeviceEnablePeerAccess(2, 0));
    OK(launch_copy(target, source, WORDS));
    word_at(target);
    CHECK(BYTES == emu_link_bytes(1, 0, false) && BYTES == emu_link_bytes(0, 2, false));
    CHECK(0 == emu_link_bytes(0, 1, false) && 0 == emu_link_bytes(0, 2, true));
    CHECK(sizeof(uint32_t) == emu_link_bytes(2, EMU_HOST, false));
}
