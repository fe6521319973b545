/*
 * The running of a kernel on a queue's thread, as its memory accesses see it.
 */
#ifndef EMU_GRID_H
#define EMU_GRID_H

#include "include/emu_kernel.h"
#include "runtime.h"

#define EMU_MAX_ARGUMENT 4096

/* One for each queue that has run a kernel. Only its own thread writes to it. */
struct emu_engine {
    int gpu;
    enum emu_corruption corruption;
    bool progressed; /* a store has been made since the scheduler last looked */
    _Atomic uint64_t bytes[2][2][EMU_HOST + 1]; /* [store][relaxed][the memory's home] */
    struct emu_engine *next;
};

extern struct emu_engine *_Atomic emu_engines;
extern _Thread_local struct emu_engine *emu_engine __attribute__((tls_model("initial-exec")));

/* A launch is described as a graph's node is. */
hipError_t emu_check_launch(const hipKernelNodeParams *node);
hipError_t emu_launch(const hipKernelNodeParams *node, hipStream_t stream);

/* Whether the bytes are the running thread's locals, shared memory or kernel argument. */
bool emu_is_on_chip(const void *at, size_t size);
/* Aborts, naming the kernel and its thread. */
_Noreturn void emu_kernel_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
