/*
 * What every part of the emulator shares: how a call begins and fails, and the state of the GPUs.
 * A "gpu" is a physical index, and a "device" is a HIP ordinal.
 */
#ifndef EMU_RUNTIME_H
#define EMU_RUNTIME_H

#include <hip/hip_runtime_api.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "node.h"

#define EMU_JUNK 0xa5
#define EMU_GPU_MEMORY ((size_t) 64 << 30)
#define EMU_SHARED_MEMORY ((size_t) 48 << 10)
#define EMU_BIT(gpu) ((uint64_t) 1 << (gpu))
#define EMU_ROUND_UP(value, unit) (((value) + (unit) -1) / (unit) * (unit))

/* Whether the habits are those of this release of ROCm or a later one. */
static inline bool emu_since(int major, int minor)
{
    return emu_config()->release >= 100 * major + minor;
}

struct emu_function {
    const char *name;
    uint64_t calls;
    struct emu_function *next;
};

/* Counts a call, and says whether it is to fail. */
bool emu_count(struct emu_function *function);
hipError_t emu_enter(struct emu_function *function);
/* Whether a capture forbids that function now. The capture is then invalid. */
bool emu_breaks_capture(const char *function);
/* Notes error as the thread's last one, and returns it. */
hipError_t emu_error(hipError_t error);

#define EMU_REQUIRE(condition, error)                                                              \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return emu_error(error);                                                               \
        }                                                                                          \
    } while (0)

#define EMU_TRY(call)                                                                              \
    do {                                                                                           \
        hipError_t tried = (call);                                                                 \
        EMU_REQUIRE(hipSuccess == tried, tried);                                                   \
    } while (0)

/* Opens every HIP function: initialises, counts, clears the last error and injects faults. */
#define EMU_ENTER()                                                                                \
    static struct emu_function this_function = {.name = __func__};                                 \
    EMU_TRY(emu_enter(&this_function))

void emu_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define EMU_ABORT(...) (emu_warn(__VA_ARGS__), abort())
/* Zeroed memory for the emulator's own records. Aborts if there is none. */
void *emu_new(size_t size) __attribute__((returns_nonnull));

int emu_current_gpu(void);
/* -1 if the GPU is not visible. */
int emu_ordinal(int gpu);
bool emu_can_reach(int from, int to);
void emu_use_gpu(int gpu);
void emu_destroy_graphs(int gpu);
/* For each GPU, those that have enabled peer access to it. */
extern _Atomic uint64_t emu_peers[EMU_MAX_GPUS];

/* Bytes that copies have moved. */
extern _Atomic uint64_t emu_copied[EMU_HOST + 1][EMU_HOST + 1];

#endif
