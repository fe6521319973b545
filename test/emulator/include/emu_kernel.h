/*
 * The interface between kernels compiled for the CPU and the emulator that runs them. Only the
 * stand-in headers beside this one use it.
 */
#ifndef EMU_KERNEL_H
#define EMU_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EMU_KERNEL_MAGIC 0x6b65726e656c2121u

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* What hipLaunchKernel takes for a kernel's address. The kernel has one argument. */
struct emu_kernel {
    uint64_t magic;
    const char *name;
    void (*run)(const void *argument);
    size_t argument_size;
    uint32_t max_threads;
    /* Ordinary HIP source. Its blocks run one at a time, since they share static variables, and
     * they may be as large as on real hardware. */
    bool plain;
};

struct emu_xyz {
    uint32_t x, y, z;
};

struct emu_position {
    struct emu_xyz thread, block, block_size, grid_size;
};

/* Constant for as long as the calling GPU thread lives. */
const struct emu_position *emu_position_now(void) __attribute__((const));
bool emu_barrier(bool vote);
void emu_nap(void);
/* The block's shared variable that key stands for. */
void *emu_block_shared(const void *key, size_t size);

/* Checked accesses. A load returns where the CPU finds the bytes. A relaxed access is one 4-byte
 * word or two 8-byte words, and is aligned to its whole size. */
const void *emu_load(const void *at, size_t size, size_t align);
const void *emu_load_relaxed(const void *at, size_t size);
void emu_store(void *at, const void *value, size_t size, size_t align);
void emu_store_relaxed(void *at, const void *value, size_t size);

/* Where a plain kernel on the current device finds what its pointer argument points at. */
void *emu_alias(const void *at, const char *kernel);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
