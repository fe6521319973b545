#include "base/messages.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

int mca_coll_gpu_output = -1;

static _Thread_local char last_cause[160];

/* Outside Open MPI's own tree, the help file lies beside the component or under its prefix. */
static void find_help_file(void)
{
    Dl_info self;
    char path[OPAL_PATH_MAX];

    if (0 != dladdr(&mca_coll_gpu_output, &self) && NULL != self.dli_fname) {
        snprintf(path, sizeof(path), "%s", self.dli_fname);
        opal_show_help_add_dir(dirname(path));
    }
    opal_show_help_add_dir(MCA_COLL_GPU_DATADIR);
}

void mca_coll_gpu_messages_open(int verbosity)
{
    find_help_file();
    if (verbosity > 0) {
        mca_coll_gpu_output = opal_output_open(NULL);
        opal_output_set_verbosity(mca_coll_gpu_output, verbosity);
    }
}

void mca_coll_gpu_messages_close(void)
{
    if (mca_coll_gpu_output >= 0) {
        opal_output_close(mca_coll_gpu_output);
        mca_coll_gpu_output = -1;
    }
}

int mca_coll_gpu_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(last_cause, sizeof(last_cause), format, arguments);
    va_end(arguments);
    MCA_COLL_GPU_TRACE(2, "%s", last_cause);
    return OMPI_ERROR;
}

const char *mca_coll_gpu_cause(void)
{
    return last_cause;
}

void mca_coll_gpu_warn(mca_coll_gpu_warning_t warning, const char *cause)
{
    static const char *const topics[] = {
        [MCA_COLL_GPU_WARN_SHARED_MEMORY] = "no shared memory",
        [MCA_COLL_GPU_WARN_GPU] = "no GPU resources",
        [MCA_COLL_GPU_WARN_IPC] = "no IPC",
        [MCA_COLL_GPU_WARN_RELAY] = "no relay",
        [MCA_COLL_GPU_WARN_PROOF] = "failed test",
    };
    static atomic_uint given;

    if (0 == (atomic_fetch_or(&given, 1U << warning) >> warning & 1) && NULL != cause) {
        MCA_COLL_GPU_HELP(topics[warning], (int) OMPI_PROC_MY_NAME->vpid,
                          ompi_process_info.nodename, cause);
    }
}
