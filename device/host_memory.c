#include "device/host_memory.h"

#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A frame further from the top than this may be on a fiber's stack, with anything in between. */
enum {
    DEEPEST_STACK = 64 << 20
};

typedef struct {
    uintptr_t first, end;
} span_t;

/* glibc's end of the heap. Under UCX's hooks sbrk(0) also sets it, and can so take back what
 * another thread's malloc has just been given. */
extern void *heap_end __asm__("__curbrk") __attribute__((weak));

static span_t statics;
static uintptr_t heap = UINTPTR_MAX;

/* The first object is the program. */
static int find_statics(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void) size;
    (void) unused;
    for (int i = 0; i < info->dlpi_phnum; ++i) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

        if (PT_LOAD == segment->p_type && 0 != (segment->p_flags & PF_W)) {
            statics.first = info->dlpi_addr + segment->p_vaddr;
            statics.end = statics.first + segment->p_memsz;
        }
    }
    return 1;
}

void mca_coll_gpu_host_memory_init(void)
{
    FILE *maps = NULL != &heap_end ? fopen("/proc/self/maps", "re") : NULL;
    char line[512];

    dl_iterate_phdr(find_statics, NULL);
    while (NULL != maps && UINTPTR_MAX == heap && NULL != fgets(line, sizeof(line), maps)) {
        if (NULL != strstr(line, "  [heap]\n")) {
            heap = strtoumax(line, NULL, 16);
        }
    }
    if (NULL != maps) {
        fclose(maps);
    }
}

__attribute__((noinline)) static span_t find_stack(void)
{
    span_t stack = {1, 1};
    pthread_attr_t attributes;
    void *first;
    size_t bytes;

    if (0 == pthread_getattr_np(pthread_self(), &attributes)) {
        if (0 == pthread_attr_getstack(&attributes, &first, &bytes)) {
            stack.end = (uintptr_t) first + bytes;
            stack.first = stack.end - (bytes < DEEPEST_STACK ? bytes : DEEPEST_STACK);
        }
        pthread_attr_destroy(&attributes);
    }
    return stack;
}

static bool holds(span_t span, uintptr_t at)
{
    return at >= span.first && at < span.end;
}

static bool is_plain(span_t frames, uintptr_t at)
{
    return holds(frames, at) || holds(statics, at)
           || (at >= heap && at < (uintptr_t) __atomic_load_n(&heap_end, __ATOMIC_RELAXED));
}

bool mca_coll_gpu_are_plain_host(const void *one, const void *other)
{
    static _Thread_local span_t known;
    const uintptr_t frame = (uintptr_t) __builtin_frame_address(0);
    span_t stack = known;

    if (0 == stack.end) {
        stack = known = find_stack();
    }
    const span_t frames = {frame, holds(stack, frame) ? stack.end : 0};

    return is_plain(frames, (uintptr_t) one) && is_plain(frames, (uintptr_t) other);
}
