/* Tells cheaply whether the process may have loaded a library since the last look. */
#ifndef MCA_COLL_GPU_DEVICE_LOADS_H
#define MCA_COLL_GPU_DEVICE_LOADS_H

#include <link.h>

static inline int mca_coll_gpu_read_load_count(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void) size;
    *(unsigned long long *) loads = info->dlpi_adds;
    return 1;
}

/* How many libraries the process has ever loaded. */
static inline unsigned long long mca_coll_gpu_load_count(void)
{
    unsigned long long loads = 0;

    dl_iterate_phdr(mca_coll_gpu_read_load_count, &loads);
    return loads;
}

#endif
