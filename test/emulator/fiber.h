/*
 * Cooperative fibers, known to AddressSanitizer. A fiber never ends and never changes thread.
 */
#ifndef EMU_FIBER_H
#define EMU_FIBER_H

#include <stddef.h>
#if !defined(__x86_64__)
#    include <ucontext.h>
#endif

/* All zeros stands for a thread's own stack. */
struct emu_fiber {
#if defined(__x86_64__)
    void *context;
#else
    ucontext_t context;
#endif
    const void *stack;
    size_t stack_size;
    void *fake_stack; /* where AddressSanitizer keeps its locals */
    void (*entry)(void);
};

/* The first switch to the fiber calls entry, which must not return. */
void emu_fiber_init(struct emu_fiber *fiber, void (*entry)(void));
void emu_fiber_switch(struct emu_fiber *from, struct emu_fiber *to);

#endif
