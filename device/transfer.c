#include "device/transfer.h"

#include "base/numbers.h"
#include "base/params.h"
#include "device/runtime.h"
#include "device/streaming.h"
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
static opal_mutex_t tray_lock = OPAL_MUTEX_STATIC_INIT; /* held while a batch has runs */

static int run_batch(const mca_coll_gpu_transfer_t *transfer)
{
    const bool unpack = MCA_COLL_GPU_UNPACK_IN == transfer->direction;
    const bool by_tray = NULL == transfer->window;
    const size_t threads = (size_t) transfer->runs * MCA_COLL_GPU_SCATTER_GROUP;
    tray_t *on_device;

    int rc = mca_coll_gpu_pin(tray, sizeof(*tray), (char **) &on_device);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    mca_coll_gpu_scatter_args_t args = {
        on_device->runs, by_tray ? on_device->packed : transfer->packed, transfer->runs, unpack};

    if (by_tray && unpack) {
        memcpy(tray->packed, transfer->packed, transfer->bytes);
    }
    if (OMPI_SUCCESS
        != (rc = mca_coll_gpu_queue_kernel(transfer->stream, mca_coll_gpu_scatter_kernel(), &args,
                                           divide_up(threads, MCA_COLL_GPU_SCATTER_THREADS),
                                           MCA_COLL_GPU_SCATTER_THREADS))) {
        return rc;
    }
    MCA_COLL_GPU_TRY(hipStreamSynchronize(transfer->stream.handle), "packing a datatype");
    if (by_tray && !unpack) {
        memcpy(transfer->packed, tray->packed, transfer->bytes);
    }
    return OMPI_SUCCESS;
}

int mca_coll_gpu_transfer_end(mca_coll_gpu_transfer_t *transfer)
{
    if (0 != transfer->runs) {
        const mca_coll_gpu_visit_t visit = mca_coll_gpu_enter(transfer->stream.context);

        if (OMPI_SUCCESS == transfer->rc) {
            transfer->rc = visit.failed ? OMPI_ERROR : run_batch(transfer);
        }
        transfer->runs = transfer->bytes = 0;
        mca_coll_gpu_leave(visit);
        OPAL_THREAD_UNLOCK(&tray_lock);
    }
    return transfer->rc;
}

/* A batch's runs rise through the packed bytes. Through the tray they must be adjacent there. */
static bool has_room(const mca_coll_gpu_transfer_t *transfer, const char *packed, size_t bytes)
{
    const char *end = transfer->packed + transfer->bytes;

    return transfer->runs < BATCH_RUNS
           && (NULL != transfer->window ? packed >= end
                                        : packed == end && transfer->bytes + bytes <= BATCH_BYTES);
}

static void batch(mca_coll_gpu_transfer_t *transfer, char *at, char *packed, uint32_t bytes)
{
    if (0 != transfer->runs && !has_room(transfer, packed, bytes)) {
        mca_coll_gpu_transfer_end(transfer);
    }
    if (0 == transfer->runs) {
        OPAL_THREAD_LOCK(&tray_lock);
        if (NULL == tray && NULL == (tray = aligned_alloc(sysconf(_SC_PAGESIZE), sizeof(*tray)))) {
            OPAL_THREAD_UNLOCK(&tray_lock);
            transfer->rc = mca_coll_gpu_fail("out of host memory");
            return;
        }
        transfer->packed = packed;
    }
    tray->runs[transfer->runs++] = (mca_coll_gpu_run_t){at, packed - transfer->packed, bytes};
    transfer->bytes = packed + bytes - transfer->packed;
}

bool mca_coll_gpu_reads_by_cpu(const mca_coll_gpu_memory_t *memory, size_t bytes)
{
    return bytes <= mca_coll_gpu_params.bar_read_max && mca_coll_gpu_cpu_can_read(memory);
}

void mca_coll_gpu_transfer_add(mca_coll_gpu_transfer_t *transfer, mca_coll_gpu_cursor_t *cursor,
                               char *packed, size_t bytes)
{
    const mca_coll_gpu_buffer_t *buffer = cursor->buffer;
    const bool unpack = MCA_COLL_GPU_UNPACK_IN == transfer->direction;

    if (unpack && buffer->read_only) {
        return;
    }
    const bool to_host = mca_coll_gpu_on_device(buffer) && NULL == transfer->window;
    const bool by_cpu = to_host && !unpack && mca_coll_gpu_is_within(buffer)
                        && mca_coll_gpu_reads_by_cpu(&buffer->memory, bytes);
    const mca_coll_gpu_visit_t visit = mca_coll_gpu_enter(buffer->memory.context);
    char *at = NULL;

    transfer->rc = visit.failed ? OMPI_ERROR : transfer->rc;
    for (size_t done = 0, run; OMPI_SUCCESS == transfer->rc
                               && 0 != (run = mca_coll_gpu_cursor_take(cursor, bytes - done, &at));
         done += run) {
        char *to = unpack ? at : packed + done;
        const char *from = unpack ? packed + done : at;

        if (!mca_coll_gpu_on_device(buffer)) {
            memcpy(to, from, run);
        } else if (by_cpu) {
            mca_coll_gpu_stream_from(to, from, run);
        } else if (run >= LONG_RUN || buffer->memory.unknown
                   || (transfer->single && run == bytes)) {
            transfer->rc = mca_coll_gpu_copy(transfer->stream, to, from, run);
        } else {
            batch(transfer, at, packed + done, run);
        }
    }
    mca_coll_gpu_leave(visit);
}

int mca_coll_gpu_transfer(mca_coll_gpu_stream_t stream, mca_coll_gpu_cursor_t *cursor, char *packed,
                          size_t bytes, mca_coll_gpu_direction_t direction)
{
    mca_coll_gpu_transfer_t transfer = {.stream = stream, .direction = direction, .single = true};

    mca_coll_gpu_transfer_add(&transfer, cursor, packed, bytes);
    return mca_coll_gpu_transfer_end(&transfer);
}

void mca_coll_gpu_transfer_close(void)
{
    if (NULL != tray) {
        mca_coll_gpu_unpin(tray);
        free(tray);
        tray = NULL;
    }
}
