#include "node/segment.h"

#include "base/messages.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int mca_coll_gpu_segment_create(mca_coll_gpu_segment_t *segment, size_t bytes, int *file)
{
    *file = memfd_create("coll_gpu", MFD_CLOEXEC);

    const int rc =
        *file < 0 || 0 != fchmod(*file, 0600) || 0 != ftruncate(*file, (off_t) bytes)
            ? mca_coll_gpu_fail("creating %zu bytes of shared memory: %s", bytes, strerror(errno))
            : mca_coll_gpu_segment_attach(segment, bytes, *file);

    if (OMPI_SUCCESS != rc && *file >= 0) {
        close(*file);
        *file = -1;
    }
    return rc;
}

int mca_coll_gpu_segment_attach(mca_coll_gpu_segment_t *segment, size_t bytes, int file)
{
    if (file < 0) {
        return mca_coll_gpu_fail("receiving shared memory: too many files are open (ulimit -n)");
    }
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (MAP_FAILED == base) {
        return mca_coll_gpu_fail("mapping %zu bytes of shared memory: %s", bytes, strerror(errno));
    }
    *segment = (mca_coll_gpu_segment_t){base, bytes};
    return OMPI_SUCCESS;
}

void mca_coll_gpu_segment_detach(mca_coll_gpu_segment_t *segment)
{
    if (NULL != segment->base) {
        munmap(segment->base, segment->bytes);
    }
    *segment = (mca_coll_gpu_segment_t){0};
}
