/*
 * A kernel's loads and stores: checked, translated, counted, and on request corrupted.
 */
#include "grid.h"
#include "ranges.h"

/* Decides what the fast path could not. Returns only if the access is legal. */
static __attribute__((noinline)) char *examine(const char *at, size_t size, size_t align,
                                               bool store, bool relaxed)
{
    const char *verb = store ? "store" : "load";
    const void *address = at;
    const struct emu_range *range = emu_range_near(at);
    if (0 != (uintptr_t) at % align) {
        emu_kernel_fault("a %s of %zu bytes at %p is misaligned: it needs a multiple of %zu", verb,
                         size, address, align);
    }
    size_t offset;
    if (!emu_in_arena(at)) {
        if (!relaxed && emu_is_on_chip(at, size)) {
            return (char *) at;
        }
        emu_kernel_fault("a %s of %zu bytes at %p is %s", verb, size, address,
                         NULL == emu_find(at, &offset)
                             ? "in unregistered host memory, or in another process"
                             : "at registered memory's host address. Use its device address.");
    }
    if (NULL == range) {
        emu_kernel_fault("a %s of %zu bytes at %p is in freed or unmapped memory, or out of bounds",
                         verb, size, address);
    }
    offset = (uintptr_t) at - (uintptr_t) range->base;
    char *bytes = offset < range->size ? emu_span(range, offset, size, true) : NULL;
    if (NULL == bytes) {
        emu_kernel_fault("a %s of %zu bytes at offset %td is out of bounds: the allocation at %p "
                         "has %zu bytes",
                         verb, size, (ptrdiff_t) offset, (void *) range->base, range->size);
    }
    if (!emu_allows(range, emu_engine->gpu, store)) {
        emu_kernel_fault("a %s of %zu bytes at %p is in GPU %d's memory, with no %s", verb, size,
                         address, range->home,
                         EMU_VIRTUAL == range->kind ? "access set for it" : "peer access to it");
    }
    return bytes;
}

static inline bool is_filled(const struct emu_range *range, size_t offset, size_t size)
{
    return NULL == range->chunks
           || (EMU_FILLED == range->chunks[offset / EMU_CHUNK]
               && EMU_FILLED == range->chunks[(offset + size - 1) / EMU_CHUNK]);
}

static inline __attribute__((always_inline)) char *translate(const char *at, size_t size,
                                                             size_t align, bool store, bool relaxed)
{
    struct emu_engine *engine = emu_engine;
    const struct emu_range *range = emu_range_near(at);
    if (NULL == engine) {
        EMU_ABORT("device code was called outside a kernel");
    }
    if (NULL == range) {
        return examine(at, size, align, store, relaxed);
    }
    _Atomic uint64_t *count = &engine->bytes[store][relaxed][range->home];
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + size,
                          memory_order_relaxed);
    size_t offset = (uintptr_t) at - (uintptr_t) range->base;
    if (offset < range->size && size <= range->size - offset && 0 == ((uintptr_t) at & (align - 1))
        && emu_allows(range, engine->gpu, store) && is_filled(range, offset, size)) {
        return range->alias + offset;
    }
    return examine(at, size, align, store, relaxed);
}

static inline enum emu_corruption corruption_at(const void *at)
{
    if (EMU_INTACT == emu_engine->corruption) {
        return EMU_INTACT;
    }
    const struct emu_range *range = emu_range_near(at);
    bool remote = NULL != range && EMU_HOST != range->home && emu_engine->gpu != range->home;
    return remote ? emu_engine->corruption : EMU_INTACT;
}

const void *emu_load(const void *at, size_t size, size_t align)
{
    return translate(at, size, align, false, false);
}

const void *emu_load_relaxed(const void *at, size_t size)
{
    return translate(at, size, size, false, true);
}

void emu_store(void *at, const void *value, size_t size, size_t align)
{
    char *bytes = translate(at, size, align, true, false);
    enum emu_corruption corruption = corruption_at(at);
    emu_engine->progressed = true;
    if (EMU_DROP == corruption) {
        return;
    }
    if (16 == size) {
        memcpy(bytes, value, 16);
    } else {
        memcpy(bytes, value, size);
    }
    if (EMU_FLIP == corruption) {
        bytes[0] ^= 1;
    }
}

void emu_store_relaxed(void *at, const void *value, size_t size)
{
    void *bytes = translate(at, size, size, true, true);
    enum emu_corruption corruption = corruption_at(at);
    unsigned flip = EMU_FLIP == corruption;
    emu_engine->progressed = true;
    if (EMU_DROP == corruption) {
        return;
    }
    if (sizeof(uint32_t) == size) {
        __atomic_store_n((uint32_t *) bytes, *(const uint32_t *) value ^ flip, __ATOMIC_RELAXED);
        return;
    }
    for (int i = 0; i < 2; i++) {
        __atomic_store_n((uint64_t *) bytes + i, ((const uint64_t *) value)[i] ^ flip,
                         __ATOMIC_RELAXED);
    }
}

void *emu_alias(const void *at, const char *kernel)
{
    if (NULL == at) {
        return NULL;
    }
    /* A pointer may be just past the end of its allocation. */
    const struct emu_range *range = emu_range_near(at);
    range = NULL != range ? range : emu_range_near((const char *) at - 1);
    size_t offset = NULL == range ? 0 : (uintptr_t) at - (uintptr_t) range->base;
    if (NULL == range || offset > range->size) {
        EMU_ABORT("%s was passed %p, which is in %s memory", kernel, at,
                  emu_in_arena(at) ? "freed or unmapped" : "unregistered host");
    }
    if (!emu_allows(range, emu_current_gpu(), false)) {
        EMU_ABORT("%s on GPU %d was passed %p, in GPU %d's memory, with no peer access to it",
                  kernel, emu_current_gpu(), at, range->home);
    }
    /* The kernel may touch any of it, and the mappings on either side of virtual memory. */
    const struct emu_range *part = range;
    while (EMU_VIRTUAL == part->kind && NULL != emu_range_near(part->base - 1)) {
        part = emu_range_near(part->base - 1);
    }
    emu_span(part, 0, SIZE_MAX, true);
    return range->alias + offset;
}

uint64_t emu_link_bytes(int a, int b, int relaxed)
{
    if (a < 0 || a > EMU_HOST || b < 0 || b > EMU_HOST) {
        return 0;
    }
    uint64_t bytes = relaxed ? 0 : emu_copied[a][b];
    for (const struct emu_engine *engine = emu_engines; NULL != engine; engine = engine->next) {
        bytes += engine->gpu == a ? engine->bytes[true][0 != relaxed][b] : 0;
        bytes += engine->gpu == b ? engine->bytes[false][0 != relaxed][a] : 0;
    }
    return bytes;
}
