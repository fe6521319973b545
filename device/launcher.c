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

void mca_coll_gpu_launcher_set_stream(mca_coll_gpu_launcher_t *launcher, bool behind_default_stream)
{
    launcher->stream = behind_default_stream ? NULL : launcher->own_stream;
}

int mca_coll_gpu_launcher_upload(mca_coll_gpu_launcher_t *launcher, void *to, size_t words)
{
    return mca_coll_gpu_checked(hipMemcpyAsync(to, launcher->mailbox->program,
                                               words * sizeof(uint64_t), hipMemcpyHostToDevice,
                                               launcher->stream),
                                "uploading a program");
}

static int queue(mca_coll_gpu_launcher_t *launcher, const mca_coll_gpu_launch_t *launch)
{
    const int way = mca_coll_gpu_params.launch;
    const mca_coll_gpu_stream_t stream = {.handle = launcher->stream};

    if (MCA_COLL_GPU_LAUNCH_GRAPH == way
        || (MCA_COLL_GPU_LAUNCH_AUTO == way && MCA_COLL_GPU_CUDA)) {
        return mca_coll_gpu_graphs_launch(&launcher->graphs, stream, launch);
    }
    return mca_coll_gpu_queue_kernel(stream, launch->kernel, launch->args, launch->blocks,
                                     launch->threads);
}

int mca_coll_gpu_launch(mca_coll_gpu_launcher_t *launcher, const mca_coll_gpu_launch_t *launch)
{
    const int completion = mca_coll_gpu_params.completion;

    launcher->by_flag = MCA_COLL_GPU_COMPLETE_FLAG == completion
                        || (MCA_COLL_GPU_COMPLETE_AUTO == completion && MCA_COLL_GPU_CUDA);
    launcher->ended = 0;
    launcher->polls = 0;
    launcher->stopped = false;

    const int rc = queue(launcher, launch);
    launcher->blocks = OMPI_SUCCESS == rc ? launch->blocks : 0;
    return rc;
}

/* Takes in the blocks that have ended, and returns whether all have. */
static bool collect(mca_coll_gpu_launcher_t *launcher)
{
    for (; launcher->ended < launcher->blocks; ++launcher->ended) {
        uint32_t *word = launcher->mailbox->signals.status[launcher->ended];

        /* Pairs with the release in end_block. */
        const uint32_t status = __atomic_load_n(word, __ATOMIC_ACQUIRE);
        if (MCA_COLL_GPU_RUNNING == status) {
            return false;
        }
        launcher->stopped |= MCA_COLL_GPU_FINISHED != status;
        __atomic_store_n(word, MCA_COLL_GPU_RUNNING, __ATOMIC_RELAXED);
    }
    return true;
}

static void set_abort(mca_coll_gpu_launcher_t *launcher, uint32_t value)
{
    __atomic_store_n(launcher->mailbox->signals.abort, value, __ATOMIC_RELAXED);
}

bool mca_coll_gpu_launcher_ended(mca_coll_gpu_launcher_t *launcher, int *rc)
{
    int stream_rc = OMPI_SUCCESS;

    if (!launcher->by_flag || !collect(launcher)) {
        if ((launcher->by_flag && 0 != ++launcher->polls % POLLS_BETWEEN_QUERIES)
            || !mca_coll_gpu_stream_is_idle(launcher->stream, launcher->mailbox->signals.abort,
                                            &stream_rc)) {
            return false;
        }
        if (!collect(launcher) || OMPI_SUCCESS != stream_rc) {
            memset(launcher->mailbox->signals.status, 0, sizeof(launcher->mailbox->signals.status));
            *rc = OMPI_SUCCESS != stream_rc ? stream_rc
                                            : mca_coll_gpu_fail("a kernel ended without its flag");
        }
    }
    set_abort(launcher, 0);
    return true;
}

void mca_coll_gpu_launcher_abort(mca_coll_gpu_launcher_t *launcher)
{
    set_abort(launcher, 1);
}
