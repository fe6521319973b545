/* Slices follow each other, and the arena starts again from its base once all have been freed. */
#include "coll_gpu_bench.h"

#include "tools/virtual.h"

enum {
    ALIGNMENT = 512,
    PIECE = 20 << 20 /* as in PyTorch's expandable segments */
};

static char *base;
static size_t used, mapped;
static int slices;

static size_t reserved_bytes(void)
{
    return (options.arena_bytes / PIECE + 1) * PIECE;
}

void *arena_allocate(size_t bytes)
{
    const size_t at = used;
    int gpu;

    used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    ++slices;
    if (used > options.arena_bytes) {
        job_abort("the buffers need more than the %zu bytes of --arena-size", options.arena_bytes);
    }
    if (NULL == base) {
        GPU(MEMORY_ARENA == options.memory ? hipMalloc((void **) &base, options.arena_bytes)
                                           : virtual_reserve(&base, reserved_bytes()));
    }
    for (; MEMORY_VIRTUAL == options.memory && mapped < used; mapped += PIECE) {
        GPU(hipGetDevice(&gpu));
        GPU(virtual_map(base + mapped, PIECE, virtual_location(gpu), gpu, true));
    }
    return base + at;
}

void arena_free(void)
{
    used = 0 == --slices ? 0 : used;
}

void arena_close(void)
{
    for (; 0 != mapped; mapped -= PIECE) {
        GPU(virtual_unmap(base + mapped - PIECE, PIECE));
    }
    if (NULL != base) {
        GPU(MEMORY_ARENA == options.memory ? hipFree(base)
                                           : virtual_unreserve(base, reserved_bytes()));
    }
    base = NULL;
}
