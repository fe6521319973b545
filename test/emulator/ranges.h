/*
 * The device address space.
 *
 * Every address that a kernel may use lies in one arena, cut into slots, and a table gives each
 * slot's range, so a look-up needs no search, lock or cache. The CPU cannot touch device memory
 * in the arena. It finds the bytes at the same offset in a second arena, the mirror. A large
 * BAR maps some kinds of memory in both.
 */
#ifndef EMU_RANGES_H
#define EMU_RANGES_H

#include "runtime.h"

#define EMU_SLOT ((size_t) 2 << 20)
#define EMU_ARENA ((size_t) 1 << 40)
/* Device memory gets its junk a chunk at a time, on first touch. */
#define EMU_CHUNK ((size_t) 64 << 10)
#define EMU_CHUNKS(size) (EMU_ROUND_UP(size, EMU_CHUNK) / EMU_CHUNK)

enum emu_chunk_state {
    EMU_UNTOUCHED,
    EMU_FILLING,
    EMU_FILLED,
};

enum emu_kind {
    EMU_DEVICE,
    EMU_POOL,
    EMU_FOREIGN, /* allocated through HSA, behind HIP's back */
    EMU_VIRTUAL,
    EMU_IMPORTED,
    EMU_MANAGED,
    EMU_PINNED,
    EMU_REGISTERED,
    EMU_KINDS,
};

struct emu_range {
    char *base;  /* for kernels */
    char *alias; /* for the CPU */
    size_t size;
    enum emu_kind kind;
    int home;                    /* the GPU that holds the bytes, or EMU_HOST */
    int gpu;                     /* the GPU that was current when it was made */
    _Atomic uint64_t allowed[2]; /* GPUs that may load [0] and store [1] without peer access */
    atomic_uchar *chunks;        /* shared with importers; NULL in host memory */
    uint32_t id;
    bool is_variable; /* a __device__ variable, which HIP takes to be on device 0 */
    unsigned flags;
    int file;                               /* EMU_DEVICE, and all behind a large BAR */
    hipMemGenericAllocationHandle_t handle; /* EMU_VIRTUAL */
    struct emu_range *next;                 /* EMU_REGISTERED */
};

extern char *_Atomic emu_arena;
extern struct emu_range *_Atomic emu_slots[EMU_ARENA / EMU_SLOT];

static inline bool emu_in_arena(const void *at)
{
    return NULL != emu_arena && (uintptr_t) at - (uintptr_t) emu_arena < EMU_ARENA;
}

/* The range of at's slot, which may end before at. */
static inline struct emu_range *emu_range_near(const void *at)
{
    size_t offset = (uintptr_t) at - (uintptr_t) emu_arena;
    return offset < EMU_ARENA ? emu_slots[offset / EMU_SLOT] : NULL;
}

static inline bool emu_allows(const struct emu_range *range, int gpu, bool store)
{
    return 0 != (range->allowed[store] & EMU_BIT(gpu))
           || ((EMU_DEVICE == range->kind || EMU_IMPORTED == range->kind)
               && 0 != (emu_peers[range->home] & EMU_BIT(gpu)));
}

/* Whether this kind of memory has an IPC handle. Later releases build pools on virtual memory. */
static inline bool emu_can_export(enum emu_kind kind)
{
    return EMU_DEVICE == kind || (EMU_POOL == kind && emu_since(6, 2) && !emu_since(6, 4));
}

/* Whether the CPU can touch this kind of device memory at its device address. */
static inline bool emu_behind_bar(enum emu_kind kind)
{
    return emu_config()->large_bar && (EMU_DEVICE == kind || EMU_POOL == kind);
}

/* Whether HIP takes at for part of its one allocation that stands for all that it did not make. */
bool emu_is_foreign(const void *at);
/* The range that holds at, as a device address or as the host address of registered memory. */
struct emu_range *emu_find(const void *at, size_t *offset);
/* Where the CPU finds size bytes of a range, or NULL if they run past what is mapped. Adjacent
 * virtual-memory mappings count as one. With touch set, the bytes are made ready for use. */
char *emu_span(const struct emu_range *range, size_t offset, size_t size, bool touch);

/* Takes the lowest free addresses, and a gap after them. NULL if there are none. */
char *emu_reserve(size_t size, size_t alignment);
void emu_unreserve(char *base, size_t size);
/* Backs addresses with a file's bytes, or with private memory if file is -1. */
bool emu_back(char *at, size_t size, int file, size_t offset);
/* A file of that size with no name, or -1. */
int emu_new_file(size_t size);

/* Accounts for memory. Fails if the GPU would hold more than it has. */
bool emu_charge(enum emu_kind kind, int home, ptrdiff_t bytes);
size_t emu_free_bytes(int gpu);

/* Makes a range of a kind that is neither virtual nor registered, and takes over the file. */
hipError_t emu_create_range(void **out, enum emu_kind kind, int home, size_t size, int file,
                            unsigned flags);
hipError_t emu_register_range(char *host, size_t size, unsigned flags);
/* Enters a copy of the range in the table, with a new buffer id. */
void emu_publish(const struct emu_range *range);
void emu_destroy_range(struct emu_range *range);
/* Waits for those GPUs first. False if a stream or a reset has destroyed the range meanwhile. */
bool emu_destroy_when_idle(struct emu_range *range, uint64_t gpus);
void emu_destroy_ranges(int gpu);

#endif
