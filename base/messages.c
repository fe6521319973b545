#include "base/messages.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int mca_coll_gpu_output = -1;

static _Thread_local char last_cause[160];

/* Open MPI 6 shows only the help that was compiled into it, so the component carries its own. */
static const char help_file[] =
#include "base/help.inc"
    ;

void mca_coll_gpu_messages_open(int verbosity)
{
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

/* In one write to the rank's own stderr: the relay to mpirun loses messages in Open MPI 4.1 with
 * PMIx 4. So nothing folds repeats, and callers choose one rank to speak. */
static void show(const char *topic, va_list arguments)
{
    static const char rule[] =
        "--------------------------------------------------------------------------";
    char heading[64], format[1024], text[2048];

    snprintf(heading, sizeof(heading), "\n[%s]\n", topic);
    const char *first = strstr(help_file, heading) + strlen(heading), *end = strstr(first, "\n#");

    snprintf(format, sizeof(format), "%s\n%.*s\n%s\n", rule, (int) (end - first), first, rule);
    vsnprintf(text, sizeof(text), format, arguments);
    fputs(text, stderr);
}

void mca_coll_gpu_help(const char *topic, ...)
{
    va_list arguments;

    va_start(arguments, topic);
    show(topic, arguments);
    va_end(arguments);
}

void mca_coll_gpu_abort_start_up(const char *topic, ...)
{
    va_list arguments;

    /* If rank 0 has the same fault, it ends the job before the others speak. */
    if (0 != OMPI_PROC_MY_NAME->vpid) {
        /* The launcher wakes a rank with SIGCONT before it ends it. */
        for (unsigned left = 5; 0 != left;) {
            left = sleep(left);
        }
    }
    va_start(arguments, topic);
    show(topic, arguments);
    va_end(arguments);
    ompi_rte_abort(1, NULL);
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
        [MCA_COLL_GPU_WARN_SELF_TEST] = "failed test",
        [MCA_COLL_GPU_WARN_GRAPHS] = "no graphs",
    };
    static atomic_uint given;

    if (0 == (atomic_fetch_or(&given, 1U << warning) >> warning & 1) && NULL != cause) {
        mca_coll_gpu_help(topics[warning], (int) OMPI_PROC_MY_NAME->vpid,
                          ompi_process_info.nodename, cause);
    }
}
