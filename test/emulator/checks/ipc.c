/*
 * Device memory shared between processes.
 */
#include "harness.h"

#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

#define LAZY hipIpcMemLazyEnablePeerAccess

struct loan {
    sem_t offered;
    hipIpcMemHandle_t handle;
    void (*borrow)(hipIpcMemHandle_t);
};

static void await_loan(void *argument)
{
    struct loan *loan = argument;
    CHECK(0 == sem_wait(&loan->offered));
    loan->borrow(loan->handle);
}

/* Exports the middle of a buffer on GPU 1, whose first word is 7, to another process. Returns the
 * buffer once that process has ended. */
static uint32_t *lend(void (*borrow)(hipIpcMemHandle_t), bool freed_first)
{
    struct loan *loan = shared_memory(sizeof(*loan));
    loan->borrow = borrow;
    CHECK(0 == sem_init(&loan->offered, true, 0));
    pid_t borrower = spawn(await_loan, loan);
    uint32_t *buffer = device_buffer(1);
    OK(hipMemsetD32(buffer, 7, 1));
    OK(hipDeviceSynchronize());
    OK(hipIpcGetMemHandle(&loan->handle, buffer + WORDS / 2));
    if (freed_first) {
        OK(hipFree(buffer));
        CHECK(buffer == device_buffer(1));
    }
    CHECK(0 == sem_post(&loan->offered));
    join(borrower);
    return buffer;
}

static void copy_first_word_to_second(hipIpcMemHandle_t handle)
{
    void *mapped, *again;
    CHECK(hipErrorInvalidValue == hipIpcOpenMemHandle(&mapped, handle, LAZY ^ 1));
    OK(hipIpcOpenMemHandle(&mapped, handle, LAZY));
    CHECK(BYTES == emu_mapped_bytes() && 0 == emu_device_bytes());
    OK(hipIpcOpenMemHandle(&again, handle, LAZY));
    CHECK(again != mapped);
    OK(launch_copy((uint32_t *) again + 1, mapped, 1));
    OK(hipIpcCloseMemHandle(mapped));
    OK(hipIpcCloseMemHandle(again));
    CHECK(0 == emu_mapped_bytes());
}

static void fail_to_open(hipIpcMemHandle_t handle)
{
    void *mapped;
    CHECK(hipSuccess != hipIpcOpenMemHandle(&mapped, handle, LAZY));
}

TEST(another_process_maps_an_allocation_from_its_base)
{
    CHECK(7 == word_at(lend(copy_first_word_to_second, false) + 1));
}

static void fault_on_the_mapping(hipIpcMemHandle_t handle)
{
    void *mapped;
    int ends[2];
    OK(hipIpcOpenMemHandle(&mapped, handle, LAZY));
    CHECK(7 == word_at(mapped));
    /* A system call reports the fault, where a load would end this process. */
    CHECK(0 == pipe(ends) && write(ends[1], mapped, 1) < 0 && EFAULT == errno);
}

TEST(a_large_bar_shows_the_cpu_what_another_process_wrote)
{
    setenv("COLL_GPU_EMU_LARGE_BAR", "1", 1);
    CHECK(7 == lend(copy_first_word_to_second, false)[1]);
}

TEST(a_large_bar_does_not_cover_an_opened_handle)
{
    setenv("COLL_GPU_EMU_LARGE_BAR", "1", 1);
    lend(fault_on_the_mapping, false);
}

TEST(a_handle_is_refused_by_its_own_process)
{
    hipIpcMemHandle_t handle;
    OK(hipIpcGetMemHandle(&handle, device_buffer(0)));
    fail_to_open(handle);
}

TEST(a_handle_is_refused_once_its_address_is_reused)
{
    lend(fail_to_open, true);
}

TEST(a_handle_is_refused_between_unlinked_gpus)
{
    setenv("COLL_GPU_EMU_LINKS", "none", 1);
    lend(fail_to_open, false);
}
