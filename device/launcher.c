#include "device/launcher.h"

#include "base/numbers.h"
#include "base/params.h"
#include "device/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A kernel that has crashed stores no flag, so the stream is asked now and then. */
enum {
    POLLS_BETWEEN_QUERIES = 1 << 14
};

int mca_coll_gpu_launcher_open(mca_coll_gpu_launcher_t *launcher)
{
    const size_t page = sysconf(_SC_PAGESIZE);
    const size_t bytes = round_up(sizeof(mca_coll_gpu_mailbox_t), page);
    hipStream_t stream;

    /* Our own memory, unlike the runtime's, is still there after a device reset. */
    *launcher = (mca_coll_gpu_launcher_t){.mailbox = aligned_alloc(page, bytes)};
    if (NULL == launcher->mailbox) {
        return mca_coll_gpu_fail("out of host memory");
    }
    memset(launcher->mailbox, 0, bytes);
    const int rc =
        mca_coll_gpu_pin(launcher->mailbox, bytes, (char **) &launcher->mailbox_on_device);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    MCA_COLL_GPU_TRY(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "creating a stream");
    launcher->own_stream = stream;
    return OMPI_SUCCESS;
}

void mca_coll_gpu_launcher_close(mca_coll_gpu_launcher_t *launcher, bool alive)
{
    mca_coll_gpu_graphs_close(launcher->graphs, alive);
    if (alive && NULL != launcher->own_stream) {
        mca_coll_gpu_checked(hipStreamDestroy(launcher->own_stream), "destroying a stream");
    }
    if (NULL != launcher->mailbox) {
        mca_coll_gpu_unpin(launcher->mailbox);
        free(launcher->mailbox);
    }
    *launcher = (mca_coll_gpu_launcher_t){0};
}

int mca_coll_gpu_launcher_upload(mca_coll_gpu_launcher_t *launcher, mca_coll_gpu_stream_t stream,
                                 void *to, const uint64_t *words, size_t count)
{
    memcpy(launcher->mailbox->upload, words, count * sizeof(*words));
    return mca_coll_gpu_copy(stream, to, launcher->mailbox->upload, count * sizeof(*words));
}

int mca_coll_gpu_launch(mca_coll_gpu_launcher_t *launcher, mca_coll_gpu_stream_t stream,
                        const mca_coll_gpu_launch_t *launch, mca_coll_gpu_running_t *kernel)
{
    const int way = mca_coll_gpu_params.launch, completion = mca_coll_gpu_params.completion;
    const int rc =
        MCA_COLL_GPU_LAUNCH_GRAPH == way || (MCA_COLL_GPU_LAUNCH_AUTO == way && MCA_COLL_GPU_CUDA)
            ? mca_coll_gpu_graphs_launch(&launcher->graphs, stream, launch)
            : mca_coll_gpu_queue_kernel(stream, launch->kernel, &launch->args, launch->blocks,
                                        launch->threads);

    *kernel = (mca_coll_gpu_running_t){
        .signals = &launcher->mailbox->signals,
        .stream = stream,
        .blocks = OMPI_SUCCESS == rc ? launch->blocks : 0,
        .by_flag = MCA_COLL_GPU_COMPLETE_FLAG == completion
                   || (MCA_COLL_GPU_COMPLETE_AUTO == completion && MCA_COLL_GPU_CUDA),
    };
    return rc;
}

/* Reads the status words that have come, and resets them for the next launch. */
static bool all_blocks_ended(mca_coll_gpu_running_t *kernel)
{
    for (; kernel->ended < kernel->blocks; ++kernel->ended) {
        uint32_t *word = kernel->signals->status[kernel->ended];

        /* Pairs with the release in end_block. */
        const uint32_t status = __atomic_load_n(word, __ATOMIC_ACQUIRE);
        if (MCA_COLL_GPU_RUNNING == status) {
            return false;
        }
        kernel->stopped |= MCA_COLL_GPU_FINISHED != status;
        __atomic_store_n(word, MCA_COLL_GPU_RUNNING, __ATOMIC_RELAXED);
    }
    return true;
}

static void set_abort(mca_coll_gpu_running_t *kernel, uint32_t value)
{
    __atomic_store_n(kernel->signals->abort, value, __ATOMIC_RELAXED);
}

static bool stream_has_passed(mca_coll_gpu_running_t *kernel, int *rc)
{
    if (NULL != kernel->stream.handle) {
        return mca_coll_gpu_stream_is_idle(kernel->stream.handle, kernel->signals->abort, rc);
    }
    if (0 == kernel->mark.context) {
        kernel->mark = mca_coll_gpu_mark(kernel->stream.context);
    }
    return mca_coll_gpu_mark_passed(&kernel->mark, kernel->signals->abort, rc);
}

bool mca_coll_gpu_kernel_ended(mca_coll_gpu_running_t *kernel, int *rc)
{
    int stream_rc = OMPI_SUCCESS;

    if (!kernel->by_flag || !all_blocks_ended(kernel)) {
        if ((kernel->by_flag && 0 != ++kernel->polls % POLLS_BETWEEN_QUERIES)
            || !stream_has_passed(kernel, &stream_rc)) {
            return false;
        }
        if (!all_blocks_ended(kernel) || OMPI_SUCCESS != stream_rc) {
            memset(kernel->signals->status, 0, sizeof(kernel->signals->status));
            *rc = OMPI_SUCCESS != stream_rc ? stream_rc
                                            : mca_coll_gpu_fail("a kernel ended without its flag");
        }
    }
    mca_coll_gpu_drop_mark(&kernel->mark);
    set_abort(kernel, 0);
    return true;
}

void mca_coll_gpu_kernel_abort(mca_coll_gpu_running_t *kernel)
{
    set_abort(kernel, 1);
}
