/*
 * What a test can ask the emulator, and tell it. Every figure is the calling process's own, and
 * only an allocation initialises the runtime. GPUs are physical ones, whatever is visible.
 */
#ifndef EMU_EMULATOR_H
#define EMU_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EMU_MAX_GPUS 64
/* Stands for host memory, managed memory included, where a GPU is expected. */
#define EMU_HOST EMU_MAX_GPUS

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Bytes moved from a to b: a's stores into b's memory, b's loads from a's, and copies. With
 * relaxed set it counts the *_relaxed* accesses, and otherwise all the others. */
uint64_t emu_link_bytes(int a, int b, int relaxed);

/* The GPU behind a HIP ordinal, or -1. */
int emu_physical_gpu(int ordinal);

/* Bytes in use: device and managed memory; pinned and registered memory; memory opened by IPC. */
size_t emu_device_bytes(void);
size_t emu_pinned_bytes(void);
size_t emu_mapped_bytes(void);

/* How often the runtime function of that name was called, failed calls included. */
uint64_t emu_calls(const char *name);

bool emu_initialised(void);

/* A bit for each GPU on which the process allocated, made a stream or launched a kernel. */
uint64_t emu_used_gpus(void);

/* Memory of that GPU that HSA knows and HIP does not, such as OpenMP's. It is never freed. */
void *emu_allocate_foreign(int gpu, size_t size);

/* Memory of the current GPU that stands for a __device__ variable. */
void *emu_allocate_variable(size_t size);

/* Replaces COLL_GPU_EMU_FAIL, and numbers calls from now. NULL clears it. */
void emu_fail(const char *spec);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
