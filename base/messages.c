#include "base/messages.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int mca_coll_gpu_verbosity;

static _Thread_local char last_cause[MCA_COLL_GPU_CAUSE_BYTES];

/* Open MPI 6 shows only the help that was compiled into it, so the component carries its own. */
static const char help_file[] =
#include "base/help.inc"
    ;

void mca_coll_gpu_trace(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) >= 0) {
        fprintf(stderr, "[%s:%05d] coll/gpu: %s\n", ompi_process_info.nodename, (int) getpid(),
                text);
        free(text);
    }
    va_end(arguments);
}

/* In one write to the rank's own stderr: the relay to mpirun loses messages in Open MPI 4.1 with
 * PMIx 4. So repeats are not merged, and callers choose one rank to print. */
static void show(const char *topic, va_list arguments)
{
    static const char rule[] =
        "--------------------------------------------------------------------------";
    char *heading = NULL, *format = NULL, *text = NULL;

    if (asprintf(&heading, "\n[%s]\n", topic) >= 0) {
        const char *first = strstr(help_file, heading) + strlen(heading),
                   *end = strstr(first, "\n#");

        if (asprintf(&format, "%s\n%.*s\n%s\n", rule, (int) (end - first), first, rule) >= 0
            && vasprintf(&text, format, arguments) >= 0) {
            fputs(text, stderr);
        }
    }
    free(heading);
    free(format);
    free(text);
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

    /* If rank 0 has the same fault, it ends the job before the others print. */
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
    if (vsnprintf(last_cause, sizeof(last_cause), format, arguments) >= (int) sizeof(last_cause)) {
        memcpy(last_cause + sizeof(last_cause) - sizeof("..."), "...", sizeof("..."));
    }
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
        [MCA_COLL_GPU_WARN_WORKSPACE] = "no workspace",
    };
    static atomic_uint given;

    if (0 == (atomic_fetch_or(&given, 1U << warning) >> warning & 1) && NULL != cause) {
        mca_coll_gpu_help(topics[warning], (int) OMPI_PROC_MY_NAME->vpid,
                          ompi_process_info.nodename, cause);
    }
}
