#include "node/segment.h"

#include "base/messages.h"
#include "base/numbers.h"
#include "opal/mca/shmem/base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A GPU can pin pages of tmpfs, but not of a file on disk, so the session directory will not do. */
#define TEMPLATE "/dev/shm/coll_gpu.XXXXXX"

static char directory[sizeof(TEMPLATE)];
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;

static int new_path(char *path, size_t size)
{
    static unsigned serial;
    int rc = OMPI_SUCCESS;

    OPAL_THREAD_LOCK(&lock);
    if ('\0' == directory[0]) {
        memcpy(directory, TEMPLATE, sizeof(directory));
        if (NULL != mkdtemp(directory)) {
            mca_coll_gpu_remove_at_exit(directory);
        } else {
            rc = mca_coll_gpu_fail("creating a directory in /dev/shm: %s", strerror(errno));
            directory[0] = '\0';
        }
    }
    snprintf(path, size, "%s/%u", directory, serial++);
    OPAL_THREAD_UNLOCK(&lock);
    return rc;
}

/* Takes the pages now. A full /dev/shm would otherwise be a SIGBUS later. */
static int reserve(const char *path, size_t bytes)
{
    const int file = open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    const int error = file < 0 ? errno : posix_fallocate(file, 0, (off_t) bytes);

    if (file >= 0) {
        close(file);
    }
    return 0 == error
               ? OMPI_SUCCESS
               : mca_coll_gpu_fail("taking %zu bytes of /dev/shm: %s", bytes, strerror(error));
}

int mca_coll_gpu_segment_create(mca_coll_gpu_segment_t *segment, size_t bytes,
                                mca_coll_gpu_segment_id_t *segment_id)
{
    const size_t padded = bytes + sysconf(_SC_PAGESIZE);
    opal_shmem_ds_t descriptor = {0};
    char path[sizeof(directory) + 16];

    int rc = new_path(path, sizeof(path));
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    rc = reserve(path, padded);
    if (OMPI_SUCCESS == rc
        && OPAL_SUCCESS != opal_shmem_segment_create(&descriptor, path, padded)) {
        rc = mca_coll_gpu_fail("Open MPI cannot create a segment of %zu bytes", padded);
    }
    if (OMPI_SUCCESS != rc || 0 != strcmp(path, descriptor.seg_name)) {
        unlink(path);
    }
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    memcpy(segment_id, &descriptor, sizeof(*segment_id));
    rc = opal_shmem_sizeof_shmem_ds(&descriptor) > sizeof(*segment_id)
             ? mca_coll_gpu_fail("the name %s is too long", descriptor.seg_name)
             : mca_coll_gpu_segment_attach(segment, segment_id);
    if (OMPI_SUCCESS != rc) {
        opal_shmem_unlink(&descriptor);
        opal_shmem_segment_detach(&descriptor);
    }
    return rc;
}

int mca_coll_gpu_segment_attach(mca_coll_gpu_segment_t *segment,
                                const mca_coll_gpu_segment_id_t *segment_id)
{
    opal_shmem_ds_t *descriptor = calloc(1, sizeof(*descriptor));

    if (NULL == descriptor) {
        return mca_coll_gpu_fail("out of host memory");
    }
    memcpy(descriptor, segment_id, sizeof(*segment_id));
    const void *base = opal_shmem_segment_attach(descriptor);
    if (NULL == base) {
        mca_coll_gpu_fail("Open MPI cannot attach to %s", descriptor->seg_name);
        free(descriptor);
        return OMPI_ERROR;
    }
    segment->descriptor = descriptor;
    segment->base = (void *) round_up((uintptr_t) base, sysconf(_SC_PAGESIZE));
    return OMPI_SUCCESS;
}

void mca_coll_gpu_segment_unlink(mca_coll_gpu_segment_t *segment)
{
    if (NULL != segment->base) {
        opal_shmem_unlink(segment->descriptor);
    }
}

void mca_coll_gpu_segment_detach(mca_coll_gpu_segment_t *segment)
{
    if (NULL != segment->base) {
        opal_shmem_segment_detach(segment->descriptor);
        free(segment->descriptor);
    }
    *segment = (mca_coll_gpu_segment_t){0};
}

void mca_coll_gpu_segments_close(void)
{
    if ('\0' != directory[0]) {
        rmdir(directory);
        directory[0] = '\0';
    }
}
