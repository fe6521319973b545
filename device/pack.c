#include "device/pack.h"

#include "base/numbers.h"
#include "base/params.h"
#include "device/resident.h"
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
} bounce_buffer_t;

static bounce_buffer_t *bounce;
static opal_mutex_t bounce_lock = OPAL_MUTEX_STATIC_INIT; /* held while a batch has runs */

/* Slow, but it needs neither pinned memory nor a kernel. */
static int copy_each_run(const mca_coll_gpu_packer_t *packer)
{
    int rc = OMPI_SUCCESS;

    for (const mca_coll_gpu_run_t *run = bounce->runs;
         run < bounce->runs + packer->runs && OMPI_SUCCESS == rc; ++run) {
        char *packed = packer->packed + run->packed_at;

        rc = MCA_COLL_GPU_UNPACK_TO_BUFFER == packer->direction
                 ? mca_coll_gpu_copy(packer->stream, run->at, packed, run->bytes)
                 : mca_coll_gpu_copy(packer->stream, packed, run->at, run->bytes);
    }
    return rc;
}

static int run_batch(const mca_coll_gpu_packer_t *packer)
{
    const bool unpack = MCA_COLL_GPU_UNPACK_TO_BUFFER == packer->direction;
    const bool bounces = NULL == packer->packed_memory;
    const size_t threads = (size_t) packer->runs * MCA_COLL_GPU_SCATTER_GROUP;
    bounce_buffer_t *on_device;
    int rc;

    if (!mca_coll_gpu_kernels_ready()
        || OMPI_SUCCESS != mca_coll_gpu_pin(bounce, sizeof(*bounce), (char **) &on_device)) {
        return copy_each_run(packer);
    }
    mca_coll_gpu_scatter_args_t args = {
        on_device->runs, bounces ? on_device->packed : packer->packed, packer->runs, unpack};

    if (bounces && unpack) {
        memcpy(bounce->packed, packer->packed, packer->bytes);
    }
    if (OMPI_SUCCESS
        != (rc = mca_coll_gpu_queue_kernel(packer->stream, mca_coll_gpu_scatter_kernel(), &args,
                                           divide_up(threads, MCA_COLL_GPU_SCATTER_THREADS),
                                           MCA_COLL_GPU_SCATTER_THREADS))) {
        return rc;
    }
    MCA_COLL_GPU_TRY(hipStreamSynchronize(packer->stream.handle), "packing a datatype");
    if (bounces && !unpack) {
        memcpy(packer->packed, bounce->packed, packer->bytes);
    }
    return OMPI_SUCCESS;
}

int mca_coll_gpu_packer_end(mca_coll_gpu_packer_t *packer)
{
    if (0 != packer->runs) {
        const mca_coll_gpu_context_guard_t guard =
            mca_coll_gpu_push_context(packer->stream.context);

        if (OMPI_SUCCESS == packer->rc) {
            packer->rc = guard.failed ? OMPI_ERROR : run_batch(packer);
        }
        packer->runs = packer->bytes = 0;
        mca_coll_gpu_pop_context(guard);
        opal_mutex_unlock(&bounce_lock);
    }
    return packer->rc;
}

/* A batch's runs rise through the packed bytes. Through the bounce buffer they must be adjacent
 * there. */
static bool has_room(const mca_coll_gpu_packer_t *packer, const char *packed, size_t bytes)
{
    const char *end = packer->packed + packer->bytes;

    return packer->runs < BATCH_RUNS
           && (NULL != packer->packed_memory
                   ? packed >= end
                   : packed == end && packer->bytes + bytes <= BATCH_BYTES);
}

static void batch(mca_coll_gpu_packer_t *packer, char *at, char *packed, uint32_t bytes)
{
    if (0 != packer->runs && !has_room(packer, packed, bytes)) {
        mca_coll_gpu_packer_end(packer);
    }
    if (0 == packer->runs) {
        opal_mutex_lock(&bounce_lock);
        if (NULL == bounce
            && NULL == (bounce = aligned_alloc(sysconf(_SC_PAGESIZE), sizeof(*bounce)))) {
            opal_mutex_unlock(&bounce_lock);
            packer->rc = mca_coll_gpu_fail("out of host memory");
            return;
        }
        packer->packed = packed;
    }
    bounce->runs[packer->runs++] = (mca_coll_gpu_run_t){at, packed - packer->packed, bytes};
    packer->bytes = packed + bytes - packer->packed;
}

bool mca_coll_gpu_reads_by_cpu(const mca_coll_gpu_memory_t *memory, size_t bytes)
{
    return bytes <= mca_coll_gpu_params.bar_read_max && mca_coll_gpu_cpu_can_read(memory);
}

void mca_coll_gpu_packer_add(mca_coll_gpu_packer_t *packer, mca_coll_gpu_cursor_t *cursor,
                             char *packed, size_t bytes)
{
    const mca_coll_gpu_buffer_t *buffer = cursor->buffer;
    const bool unpack = MCA_COLL_GPU_UNPACK_TO_BUFFER == packer->direction;

    if (buffer->bad || (unpack && buffer->read_only)) {
        return;
    }
    const bool to_host = mca_coll_gpu_on_device(buffer) && NULL == packer->packed_memory;
    const bool by_cpu = to_host && !unpack && mca_coll_gpu_is_within(buffer)
                        && mca_coll_gpu_reads_by_cpu(&buffer->memory, bytes);
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(buffer->memory.context);
    char *at = NULL;

    packer->rc = guard.failed ? OMPI_ERROR : packer->rc;
    for (size_t done = 0, run; OMPI_SUCCESS == packer->rc
                               && 0 != (run = mca_coll_gpu_cursor_take(cursor, bytes - done, &at));
         done += run) {
        char *to = unpack ? at : packed + done;
        const char *from = unpack ? packed + done : at;

        if (!mca_coll_gpu_on_device(buffer)) {
            memcpy(to, from, run);
        } else if (by_cpu) {
            mca_coll_gpu_stream_from(to, from, run);
        } else if (run >= LONG_RUN || buffer->memory.unknown || (packer->single && run == bytes)) {
            packer->rc = packer->in_turns && unpack && run < LONG_RUN
                             ? mca_coll_gpu_copy_out_of_turn(packer->stream, to, from, run)
                             : mca_coll_gpu_copy(packer->stream, to, from, run);
        } else {
            batch(packer, at, packed + done, run);
        }
    }
    mca_coll_gpu_pop_context(guard);
}

int mca_coll_gpu_pack_on_host(mca_coll_gpu_stream_t stream, mca_coll_gpu_cursor_t *cursor,
                              char *packed, size_t bytes, mca_coll_gpu_direction_t direction)
{
    mca_coll_gpu_packer_t packer = {.stream = stream, .direction = direction, .single = true};

    mca_coll_gpu_packer_add(&packer, cursor, packed, bytes);
    return mca_coll_gpu_packer_end(&packer);
}

void mca_coll_gpu_packer_close(void)
{
    if (NULL != bounce) {
        mca_coll_gpu_unpin(bounce);
        free(bounce);
        bounce = NULL;
    }
}
