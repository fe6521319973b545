/*
 * The GPU runtime as the rest of the component sees it. Nothing here starts a runtime or leaves an
 * error in it. Functions that return int give OMPI_SUCCESS, or an error whose text is
 * mca_coll_gpu_cause(); they work in the context that the caller has pushed.
 */
#ifndef MCA_COLL_GPU_DEVICE_H
#define MCA_COLL_GPU_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A CUDA context, or a HIP device. 0 is none. */
typedef uintptr_t mca_coll_gpu_context_t;

/* An allocation. Host memory has no context; managed memory counts as device memory. */
typedef struct {
    mca_coll_gpu_context_t context;
    uint64_t id; /* never used again by this process */
    char *base;
    size_t size;
    bool managed;
    /* Memory that a program has mapped at addresses of its own, in pieces. A run of adjacent pieces
     * counts as one allocation. Its id is the sum of theirs, which grows if any is replaced. */
    bool is_virtual;
    bool unknown; /* the runtime failed to say, so only its copy calls may touch it */
} mca_coll_gpu_memory_t;

/* Names a GPU in the same way in every process of a node. */
typedef struct {
    char bus[16];
    char uuid[16]; /* tells MIG instances apart */
} mca_coll_gpu_gpu_id_t;

typedef struct {
    mca_coll_gpu_gpu_id_t name;
    int blocks;     /* of ours that are sure to be resident at once */
    int threads;    /* of our largest block */
    bool under_mps; /* its kernels run beside those of other such processes, and not in turns */
} mca_coll_gpu_gpu_info_t;

typedef struct {
    char bytes[64];
} mca_coll_gpu_handle_t;

/* Whether the program has started the runtime. Until it has, all memory is host memory. */
bool mca_coll_gpu_runtime_started(void);

/* The runtime must have been started. */
void mca_coll_gpu_locate(const void *address, mca_coll_gpu_memory_t *memory);

/* Whether that allocation has not been freed. */
bool mca_coll_gpu_is_alive(const mca_coll_gpu_memory_t *memory);

/*
 * Whether this device memory is sure to be mapped for the CPU, at the same addresses. The GPU's
 * work on it must be complete before a read. This says nothing of writing.
 */
bool mca_coll_gpu_cpu_can_read(const mca_coll_gpu_memory_t *memory);

/* Pushing makes a context current on this thread, if it is not 0. It also lets the thread make
 * calls that a graph capture would forbid, and that would invalidate it. Popping restores both. */
typedef struct {
    mca_coll_gpu_context_t previous;
    bool switched, relaxed;
    bool failed; /* with a cause; another context may be current */
} mca_coll_gpu_context_guard_t;

mca_coll_gpu_context_guard_t mca_coll_gpu_push_context(mca_coll_gpu_context_t context);
void mca_coll_gpu_pop_context(mca_coll_gpu_context_guard_t guard);

/* 0 if there is none. */
mca_coll_gpu_context_t mca_coll_gpu_current_context(void);

int mca_coll_gpu_identify(mca_coll_gpu_gpu_info_t *gpu_info);

/* The current GPU's place in an array of MCA_COLL_GPU_MAX_POOLS; 0 if the runtime fails to say. */
int mca_coll_gpu_current_gpu_index(void);

/* The memory of the current GPU that no process has allocated; 0 if the runtime fails to say. */
size_t mca_coll_gpu_free_bytes(void);

/* Device memory. With `coherent`, a running kernel sees what other GPUs write to it. */
int mca_coll_gpu_allocate(size_t bytes, bool coherent, mca_coll_gpu_memory_t *memory);
void mca_coll_gpu_free(mca_coll_gpu_memory_t *memory);

/* Pins host memory unless it is pinned already, and gives its address for kernels. */
int mca_coll_gpu_pin(void *host, size_t bytes, char **device);

/* In any context or none. A device reset may have unpinned it already. */
void mca_coll_gpu_unpin(void *host);

int mca_coll_gpu_export(const mca_coll_gpu_memory_t *memory, mca_coll_gpu_handle_t *handle);

/* Enables peer access as well. Returns OMPI_ERR_UNREACH where the two GPUs have none, and
 * OMPI_ERR_RESOURCE_BUSY if an old mapping of the same addresses has to be closed first. */
int mca_coll_gpu_import(const mca_coll_gpu_handle_t *handle, char **base);

#endif
