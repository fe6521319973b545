#include "fallback/pageable.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    LEAST_KEPT = 1 << 20,
    MOST_KEPT = 64 << 20,
};

static _Atomic(char *) kept[MCA_COLL_GPU_SIDES];

/* A copy has the layout of its buffer, whose blocks can lie far apart. The gaps must cost no
 * memory, so the longest copies get a mapping that reserves none. */
static bool has_own_mapping(const mca_coll_gpu_pageable_t *pageable)
{
    return pageable->bytes > MOST_KEPT;
}

static bool is_kept(const mca_coll_gpu_pageable_t *pageable)
{
    return !pageable->persistent && pageable->bytes >= LEAST_KEPT && !has_own_mapping(pageable);
}

static char *map(size_t bytes, bool has_gaps)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (MAP_FAILED == memory) {
        return NULL;
    }
    if (!has_gaps) {
        madvise(memory, bytes, MADV_HUGEPAGE); /* for fewer page faults */
    }
    return memory;
}

char *mca_coll_gpu_pageable_allocate(mca_coll_gpu_pageable_t *pageable)
{
    if (has_own_mapping(pageable)) {
        return pageable->memory = map(pageable->bytes, pageable->has_gaps);
    }
    char *memory = is_kept(pageable) ? atomic_exchange(&kept[pageable->side], NULL) : NULL;

    if (NULL == memory || malloc_usable_size(memory) < pageable->bytes) {
        free(memory);
        memory = malloc(pageable->bytes);
    }
    return pageable->memory = memory;
}

void mca_coll_gpu_pageable_free(mca_coll_gpu_pageable_t *pageable)
{
    if (NULL == pageable->memory) {
        return;
    }
    if (has_own_mapping(pageable)) {
        munmap(pageable->memory, pageable->bytes);
    } else if (is_kept(pageable)) {
        free(atomic_exchange(&kept[pageable->side], pageable->memory));
    } else {
        free(pageable->memory);
    }
    pageable->memory = NULL;
}

void mca_coll_gpu_pageable_close(void)
{
    for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
        free(atomic_exchange(&kept[side], NULL));
    }
}
