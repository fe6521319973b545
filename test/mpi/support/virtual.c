#include "memory.h"

enum {
    PARTS = 2
};

/* CUDA's driver calls fail until the runtime has started, which choosing a GPU sees to. */
static char *reserve(size_t bytes)
{
    char *base = NULL;

    own_gpu();
    GPU(virtual_reserve(&base, bytes));
    return base;
}

char *pieces_allocate(int pieces, size_t piece_bytes, bool exportable)
{
    char *base = reserve(pieces * piece_bytes);

    for (int i = 0; i < pieces; i++) {
        GPU(virtual_map(base + i * piece_bytes, piece_bytes, virtual_location(own_gpu()), own_gpu(),
                        exportable));
    }
    return base;
}

void pieces_free(char *base, int pieces, size_t piece_bytes)
{
    for (int i = 0; i < pieces; i++) {
        GPU(virtual_unmap(base + i * piece_bytes, piece_bytes));
    }
    GPU(virtual_unreserve(base, pieces * piece_bytes));
}

static size_t part_bytes(size_t bytes)
{
    return (bytes / PARTS / VIRTUAL_GRANULE + 1) * VIRTUAL_GRANULE;
}

/* The caller's bytes lie across the seam between the parts, however few they are. */
static size_t lead(size_t bytes)
{
    return (part_bytes(bytes) - bytes / PARTS - 1) / 256 * 256;
}

char *virtual_allocate(size_t bytes)
{
    return pieces_allocate(PARTS, part_bytes(bytes), true) + lead(bytes);
}

void virtual_free(char *base, size_t bytes)
{
    pieces_free(base - lead(bytes), PARTS, part_bytes(bytes));
}

#if MCA_COLL_GPU_CUDA
char *virtual_allocate_on_host(size_t bytes)
{
    const CUmemLocation numa_node = {.type = 3}; /* CUDA names it from 12.2 */
    char *base = reserve(bytes);

    return hipSuccess == virtual_map(base, bytes, numa_node, own_gpu(), false) ? base : NULL;
}
#endif
