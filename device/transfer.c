#include "device/transfer.h"

#include "base/numbers.h"
#include "device/runtime.h"
#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONG_RUN = 32 * 1024, /* worth a copy call of its own */
    BATCH_BYTES = 1024 * 1024,
    BATCH_RUNS = 32 * 1024,
};

/* Pinned memory through which the scatter kernel passes short runs. */
typedef struct {
    char packed[BATCH_BYTES];
    mca_coll_gpu_run_t runs[BATCH_RUNS];
} tray_t;

static tray_t *tray;
static opal_mutex_t tray_lock = OPAL_MUTEX_STATIC_INIT;

/* Short runs that are adjacent in the packed form. One with runs holds the tray. */
typedef struct {
    char *packed;
    uint32_t runs, bytes;
    mca_coll_gpu_direction_t direction;
} batch_t;

static int run_batch(const batch_t *batch)
{
    const bool unpack = MCA_COLL_GPU_UNPACK_IN == batch->direction;
    const size_t threads = (size_t) batch->runs * MCA_COLL_GPU_SCATTER_GROUP;
    tray_t *on_device;

    const int rc = mca_coll_gpu_pin(tray, sizeof(*tray), (char **) &on_device);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    mca_coll_gpu_scatter_args_t args = {on_device->runs, on_device->packed, batch->runs, unpack};
    void *arguments[] = {&args};

    if (unpack) {
        memcpy(tray->packed, batch->packed, batch->bytes);
    }
    MCA_COLL_GPU_TRY(hipLaunchKernel(mca_coll_gpu_scatter_kernel(),
                                     (dim3){divide_up(threads, MCA_COLL_GPU_SCATTER_THREADS), 1, 1},
                                     (dim3){MCA_COLL_GPU_SCATTER_THREADS, 1, 1}, arguments, 0,
                                     NULL),
                     "launching a kernel");
    MCA_COLL_GPU_TRY(hipStreamSynchronize(NULL), "packing a datatype");
    if (!unpack) {
        memcpy(batch->packed, tray->packed, batch->bytes);
    }
    return OMPI_SUCCESS;
}

static int flush(batch_t *batch)
{
    if (0 == batch->runs) {
        return OMPI_SUCCESS;
    }
    const int rc = run_batch(batch);

    batch->runs = batch->bytes = 0;
    OPAL_THREAD_UNLOCK(&tray_lock);
    return rc;
}

static int add(batch_t *batch, char *at, char *packed, uint32_t bytes)
{
    if (0 == batch->runs) {
        OPAL_THREAD_LOCK(&tray_lock);
        if (NULL == tray && NULL == (tray = aligned_alloc(sysconf(_SC_PAGESIZE), sizeof(*tray)))) {
            OPAL_THREAD_UNLOCK(&tray_lock);
            return mca_coll_gpu_fail("out of host memory");
        }
        batch->packed = packed;
    }
    tray->runs[batch->runs++] = (mca_coll_gpu_run_t){at, batch->bytes, bytes};
    batch->bytes += bytes;
    return BATCH_RUNS == batch->runs || batch->bytes + LONG_RUN > BATCH_BYTES ? flush(batch)
                                                                              : OMPI_SUCCESS;
}

int mca_coll_gpu_transfer(mca_coll_gpu_cursor_t *cursor, char *packed, size_t bytes,
                          mca_coll_gpu_direction_t direction)
{
    const bool on_device = mca_coll_gpu_on_device(cursor->buffer);
    const mca_coll_gpu_visit_t visit = mca_coll_gpu_enter(cursor->buffer->memory.context);
    batch_t batch = {.direction = direction};
    int rc = OMPI_SUCCESS;
    char *at = NULL;

    for (size_t done = 0, run;
         OMPI_SUCCESS == rc && 0 != (run = mca_coll_gpu_cursor_take(cursor, bytes - done, &at));
         done += run) {
        char *to = MCA_COLL_GPU_UNPACK_IN == direction ? at : packed + done;
        const char *from = MCA_COLL_GPU_UNPACK_IN == direction ? packed + done : at;

        if (!on_device) {
            memcpy(to, from, run);
        } else if (run < LONG_RUN && run != bytes) {
            rc = add(&batch, at, packed + done, run);
        } else if (OMPI_SUCCESS == (rc = flush(&batch))) {
            rc = mca_coll_gpu_copy(to, from, run);
        }
    }
    if (OMPI_SUCCESS == rc) {
        rc = flush(&batch);
    }
    mca_coll_gpu_leave(visit);
    return rc;
}

void mca_coll_gpu_transfer_close(void)
{
    if (NULL != tray) {
        mca_coll_gpu_unpin(tray);
        free(tray);
        tray = NULL;
    }
}
