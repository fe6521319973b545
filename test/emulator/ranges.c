/*
 * Keeps the address space of ranges.h: hands out addresses, backs them, and counts what is in use.
 */
#include "ranges.h"

#include "queue.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define SLOTS (EMU_ARENA / EMU_SLOT)
#define UNBACKED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
/* The CPU touches what it can reach unseen, so junk goes in at once, and only this far. */
#define HOST_JUNK ((size_t) 1 << 20)

char *_Atomic emu_arena;
struct emu_range *_Atomic emu_slots[SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t destroying = PTHREAD_MUTEX_INITIALIZER; /* taken before `lock` */
static bool taken[SLOTS];
static struct emu_range *registered;
static atomic_uint last_id;
static atomic_size_t bytes_of_kind[EMU_KINDS], bytes_on_gpu[EMU_MAX_GPUS];

static void make_arenas(void)
{
    char *both = mmap(NULL, 2 * EMU_ARENA + EMU_SLOT, PROT_NONE, UNBACKED, -1, 0);
    if (MAP_FAILED == both) {
        EMU_ABORT("cannot reserve 2 TiB of addresses. Is ulimit -v set?");
    }
    emu_arena = (char *) EMU_ROUND_UP((uintptr_t) both, EMU_SLOT);

    /* Each allocation holds a file open. */
    struct rlimit files;
    if (0 == getrlimit(RLIMIT_NOFILE, &files)) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static size_t slot_of(const char *at)
{
    return (size_t) (at - emu_arena) / EMU_SLOT;
}

/* The gap also has room for the states of the chunks. */
static size_t slots_for(size_t size)
{
    return (size + EMU_CHUNKS(size)) / EMU_SLOT + 2;
}

char *emu_reserve(size_t size, size_t alignment)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_arenas);
    if (size >= EMU_ARENA) {
        return NULL;
    }
    char *base = NULL;
    size_t count = slots_for(size), run = 0;
    pthread_mutex_lock(&lock);
    for (size_t slot = 1; slot < SLOTS && NULL == base; slot++) {
        bool aligned = 0 == ((uintptr_t) emu_arena + slot * EMU_SLOT) % alignment;
        run = taken[slot] || (0 == run && !aligned) ? 0 : run + 1;
        if (run == count) {
            memset(&taken[slot + 1 - count], true, count);
            base = emu_arena + (slot + 1 - count) * EMU_SLOT;
        }
    }
    pthread_mutex_unlock(&lock);
    return base;
}

void emu_unreserve(char *base, size_t size)
{
    pthread_mutex_lock(&lock);
    memset(&taken[slot_of(base)], false, slots_for(size));
    pthread_mutex_unlock(&lock);
}

bool emu_back(char *at, size_t size, int file, size_t offset)
{
    int flags = MAP_FIXED | (file < 0 ? UNBACKED : MAP_SHARED);
    return MAP_FAILED != mmap(at, size, PROT_READ | PROT_WRITE, flags, file, (off_t) offset);
}

static void unback(char *at, size_t size)
{
    (void) mmap(at, size, PROT_NONE, MAP_FIXED | UNBACKED, -1, 0);
}

int emu_new_file(size_t size)
{
    int file = memfd_create("emulated-gpu-memory", MFD_CLOEXEC);
    if (file >= 0 && 0 != ftruncate(file, (off_t) size)) {
        close(file);
        return -1;
    }
    return file;
}

bool emu_charge(enum emu_kind kind, int home, ptrdiff_t bytes)
{
    if (EMU_HOST != home && EMU_IMPORTED != kind
        && atomic_fetch_add(&bytes_on_gpu[home], bytes) + bytes > EMU_GPU_MEMORY && bytes > 0) {
        bytes_on_gpu[home] -= bytes;
        return false;
    }
    bytes_of_kind[kind] += bytes;
    return true;
}

size_t emu_free_bytes(int gpu)
{
    return EMU_GPU_MEMORY - bytes_on_gpu[gpu];
}

size_t emu_device_bytes(void)
{
    return bytes_of_kind[EMU_DEVICE] + bytes_of_kind[EMU_POOL] + bytes_of_kind[EMU_VIRTUAL]
           + bytes_of_kind[EMU_MANAGED];
}

size_t emu_pinned_bytes(void)
{
    return bytes_of_kind[EMU_PINNED] + bytes_of_kind[EMU_REGISTERED];
}

size_t emu_mapped_bytes(void)
{
    return bytes_of_kind[EMU_IMPORTED];
}

static void set_slots(const struct emu_range *range, struct emu_range *value)
{
    for (size_t slot = slot_of(range->base); slot <= slot_of(range->base + range->size - 1);
         slot++) {
        emu_slots[slot] = value;
    }
}

void emu_publish(const struct emu_range *range)
{
    struct emu_range *copy = memcpy(emu_new(sizeof(*copy)), range, sizeof(*copy));
    copy->id = ++last_id;
    if (EMU_REGISTERED == copy->kind) {
        pthread_mutex_lock(&lock);
        copy->next = registered;
        registered = copy;
        pthread_mutex_unlock(&lock);
    }
    emu_slots[slot_of(copy->base)] = copy;
    set_slots(copy, copy);
}

hipError_t emu_create_range(void **out, enum emu_kind kind, int home, size_t size, int file,
                            unsigned flags)
{
    bool on_host = EMU_HOST == home;
    int gpu = on_host || EMU_IMPORTED == kind ? emu_current_gpu() : home;
    uint64_t allowed = on_host ? UINT64_MAX : EMU_BIT(gpu);
    char *base = emu_reserve(size, EMU_SLOT);
    bool charged = NULL != base && emu_charge(kind, home, (ptrdiff_t) size);
    char *alias = on_host || !charged ? base : base + EMU_ARENA;
    bool backed = charged && emu_back(alias, size + EMU_CHUNKS(size), file, 0);
    if (backed && emu_behind_bar(kind) && !emu_back(base, size, file, 0)) {
        unback(alias, size + EMU_CHUNKS(size));
        backed = false;
    }
    if (file >= 0 && (!backed || EMU_IMPORTED == kind)) {
        close(file);
        file = -1;
    }
    if (!backed) {
        if (charged) {
            emu_charge(kind, home, -(ptrdiff_t) size);
        }
        if (NULL != base) {
            emu_unreserve(base, size);
        }
        return emu_error(hipErrorOutOfMemory);
    }
    if (on_host || emu_behind_bar(kind)) {
        memset(alias, EMU_JUNK, size < HOST_JUNK ? size : HOST_JUNK);
    }
    if (emu_behind_bar(kind)) {
        memset(alias + size, EMU_FILLED, EMU_CHUNKS(size));
    }
    emu_publish(&(struct emu_range){
        .base = base,
        .alias = alias,
        .size = size,
        .kind = kind,
        .home = home,
        .gpu = gpu,
        .allowed = {allowed, allowed},
        .chunks = on_host ? NULL : (atomic_uchar *) (alias + size),
        .flags = flags,
        .file = file,
    });
    *out = base;
    return hipSuccess;
}

static struct emu_range *find_registered(const void *host, size_t size)
{
    uintptr_t start = (uintptr_t) host;
    pthread_mutex_lock(&lock);
    struct emu_range *range = registered;
    while (NULL != range
           && (start + size <= (uintptr_t) range->alias
               || start >= (uintptr_t) range->alias + range->size)) {
        range = range->next;
    }
    pthread_mutex_unlock(&lock);
    return range;
}

hipError_t emu_register_range(char *host, size_t size, unsigned flags)
{
    size_t into_page = (uintptr_t) host % (size_t) getpagesize();
    EMU_REQUIRE(size < EMU_ARENA && !emu_in_arena(host), hipErrorInvalidValue);
    /* Fails unless all of it is mapped. */
    EMU_REQUIRE(0 == msync(host - into_page, into_page + size, MS_ASYNC), hipErrorInvalidValue);
    EMU_REQUIRE(NULL == find_registered(host, size), hipErrorHostMemoryAlreadyRegistered);
    char *base = emu_reserve(size, EMU_SLOT);
    EMU_REQUIRE(NULL != base, hipErrorOutOfMemory);
    emu_charge(EMU_REGISTERED, EMU_HOST, (ptrdiff_t) size);
    emu_publish(&(struct emu_range){
        .base = base + into_page,
        .alias = host,
        .size = size,
        .kind = EMU_REGISTERED,
        .home = EMU_HOST,
        .gpu = emu_current_gpu(),
        .allowed = {UINT64_MAX, UINT64_MAX},
        .flags = flags,
        .file = -1,
    });
    return hipSuccess;
}

void emu_destroy_range(struct emu_range *range)
{
    set_slots(range, NULL);
    if (EMU_REGISTERED == range->kind) {
        pthread_mutex_lock(&lock);
        struct emu_range **link = &registered;
        while (*link != range) {
            link = &(*link)->next;
        }
        *link = range->next;
        pthread_mutex_unlock(&lock);
    } else {
        size_t states = EMU_VIRTUAL == range->kind ? 0 : EMU_CHUNKS(range->size);
        unback(range->alias, range->size + states);
    }
    if (emu_behind_bar(range->kind)) {
        unback(range->base, range->size);
    }
    /* Virtual memory's addresses and bytes have owners of their own. */
    if (EMU_VIRTUAL != range->kind) {
        emu_unreserve(range->base, range->size);
        emu_charge(range->kind, range->home, -(ptrdiff_t) range->size);
    }
    if (range->file >= 0) {
        close(range->file);
    }
    free(range);
}

bool emu_destroy_when_idle(struct emu_range *range, uint64_t gpus)
{
    const char *base = range->base;
    const uint32_t id = range->id;

    emu_drain(gpus);
    pthread_mutex_lock(&destroying);
    range = emu_range_near(base);
    const bool there = NULL != range && id == range->id;
    if (there) {
        emu_destroy_range(range);
    }
    pthread_mutex_unlock(&destroying);
    return there;
}

void emu_destroy_ranges(int gpu)
{
    pthread_mutex_lock(&destroying);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        struct emu_range *range = emu_slots[slot];
        if (NULL != range && range->gpu == gpu && EMU_VIRTUAL != range->kind) {
            emu_destroy_range(range);
        }
    }
    pthread_mutex_unlock(&destroying);
}

struct emu_range *emu_find(const void *at, size_t *offset)
{
    bool in_arena = emu_in_arena(at);
    struct emu_range *range = in_arena ? emu_range_near(at) : find_registered(at, 1);
    if (NULL == range) {
        return NULL;
    }
    *offset = (uintptr_t) at - (uintptr_t) (in_arena ? range->base : range->alias);
    return *offset < range->size ? range : NULL;
}

/* Another process may be doing the same to the same chunk. */
static void fill(const struct emu_range *range, size_t chunk)
{
    unsigned char state = EMU_UNTOUCHED;
    if (atomic_compare_exchange_strong(&range->chunks[chunk], &state, EMU_FILLING)) {
        size_t left = range->size - chunk * EMU_CHUNK;
        memset(range->alias + chunk * EMU_CHUNK, EMU_JUNK, left < EMU_CHUNK ? left : EMU_CHUNK);
        range->chunks[chunk] = EMU_FILLED;
    }
    while (EMU_FILLED != range->chunks[chunk]) {
        sched_yield();
    }
}

char *emu_span(const struct emu_range *range, size_t offset, size_t size, bool touch)
{
    char *start = range->alias + offset;
    for (;; offset = 0) {
        size_t part = size < range->size - offset ? size : range->size - offset;
        if (touch && NULL != range->chunks) {
            for (size_t chunk = offset / EMU_CHUNK; chunk < EMU_CHUNKS(offset + part); chunk++) {
                fill(range, chunk);
            }
        }
        size -= part;
        if (0 == size) {
            return start;
        }
        range = EMU_VIRTUAL == range->kind ? emu_range_near(range->base + range->size) : NULL;
        if (NULL == range) {
            return NULL;
        }
    }
}
