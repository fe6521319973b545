/*
 * Each kind of memory that a program can pass to MPI. The runtime is first called when a case asks
 * for the GPU, so that host-only cases can show that nobody else calls it.
 */
#ifndef TEST_MPI_MEMORY_H
#define TEST_MPI_MEMORY_H

#include "harness.h"
#include "tools/virtual.h"

#define GPU(call) require_success(call, #call)

typedef enum {
    DEVICE,
    POOL,
    VIRTUAL,
    MANAGED,
    PINNED,
    HOST,
    MEMORY_KINDS
} memory_t;

extern const char *const memory_names[MEMORY_KINDS];

void require_success(hipError_t error, const char *call);

/* The ordinal of this rank's GPU, or -1. A thread's first call makes it current. */
int own_gpu(void);

/* The kind, or HOST where this rank has no GPU. */
memory_t memory_available(memory_t kind);

static inline bool is_on_gpu(memory_t kind)
{
    return kind <= VIRTUAL;
}

/* These take a kind that is available. Copies are complete on return. */
char *memory_allocate(memory_t kind, size_t bytes);
void memory_free(memory_t kind, char *base, size_t bytes);
void memory_copy(memory_t kind, void *to, const void *from, size_t bytes);

/* Virtual memory in equal pieces. */
char *pieces_allocate(int pieces, size_t piece_bytes, bool exportable);
void pieces_free(char *base, int pieces, size_t piece_bytes);

/* One range of addresses over two allocations, as a growing allocator makes it. */
char *virtual_allocate(size_t bytes);
void virtual_free(char *base, size_t bytes);

#if MCA_COLL_GPU_CUDA

/* On the first NUMA node, mapped only for this rank's GPU, and never freed. NULL if that fails. */
char *virtual_allocate_on_host(size_t bytes);
#endif

#endif
