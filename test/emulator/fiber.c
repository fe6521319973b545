/*
 * Switches stacks: by hand on x86-64, and elsewhere by swapcontext, which costs a system call.
 */
#include "fiber.h"
#include "runtime.h"

#include <sys/mman.h>
#include <unistd.h>

#define STACK_SIZE ((size_t) 512 << 10)

/* Null unless AddressSanitizer is in the process. */
__attribute__((weak, visibility("default"))) void
__sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
__attribute__((weak, visibility("default"))) void
__sanitizer_finish_switch_fiber(void *fake_stack, const void **old_bottom, size_t *old_size);

static _Thread_local struct emu_fiber *leaving __attribute__((tls_model("initial-exec")));
static _Thread_local struct emu_fiber *entering __attribute__((tls_model("initial-exec")));

static void arrive(void *fake_stack)
{
    if (NULL != __sanitizer_finish_switch_fiber) {
        __sanitizer_finish_switch_fiber(fake_stack, &leaving->stack, &leaving->stack_size);
    }
}

static void begin(void)
{
    arrive(NULL);
    entering->entry();
}

#if defined(__x86_64__)

#    define SAVED_REGISTERS 6

/* Saves the registers that a callee must keep on one stack, and takes them from another. */
void emu_swap_stacks(void **from, void **to);
__asm__(".pushsection .text\n"
        ".globl emu_swap_stacks\n"
        ".hidden emu_swap_stacks\n"
        ".type emu_swap_stacks, @function\n"
        "emu_swap_stacks:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".size emu_swap_stacks, . - emu_swap_stacks\n"
        ".popsection\n");

static void prepare(struct emu_fiber *fiber, char *stack)
{
    /* Staggered tops do not compete for the same lines of the cache. */
    static atomic_uint made;
    uintptr_t *top = (uintptr_t *) (stack + STACK_SIZE - 64 * (made++ % 32));
    /* Under a null return address, as if begin had been called. */
    top[-2] = (uintptr_t) begin;
    fiber->context = top - 2 - SAVED_REGISTERS;
}

#else

#    define emu_swap_stacks swapcontext

static void prepare(struct emu_fiber *fiber, char *stack)
{
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    fiber->context.uc_link = NULL;
    makecontext(&fiber->context, begin, 0);
}

#endif

void emu_fiber_init(struct emu_fiber *fiber, void (*entry)(void))
{
    size_t guard = getpagesize();
    char *area = mmap(NULL, guard + STACK_SIZE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (MAP_FAILED == area || 0 != mprotect(area, guard, PROT_NONE)) {
        EMU_ABORT("cannot map a stack for a GPU thread. Ask for fewer multiprocessors or threads.");
    }
    fiber->stack = area + guard;
    fiber->stack_size = STACK_SIZE;
    fiber->entry = entry;
    prepare(fiber, area + guard);
}

void emu_fiber_switch(struct emu_fiber *from, struct emu_fiber *to)
{
    leaving = from;
    entering = to;
    if (NULL != __sanitizer_start_switch_fiber) {
        __sanitizer_start_switch_fiber(&from->fake_stack, to->stack, to->stack_size);
    }
    emu_swap_stacks(&from->context, &to->context);
    arrive(from->fake_stack);
}
