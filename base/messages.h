/* What the component says: help messages for users, and tracing. */
#ifndef MCA_COLL_GPU_MESSAGES_H
#define MCA_COLL_GPU_MESSAGES_H

#include "base/compat.h"

#define MCA_COLL_GPU_TRACE(level, ...)                                                             \
    ((level) <= mca_coll_gpu_verbosity ? mca_coll_gpu_trace(__VA_ARGS__) : (void) 0)

enum {
    MCA_COLL_GPU_CAUSE_BYTES = 200 /* a longer cause ends in "..." */
};

extern int mca_coll_gpu_verbosity;

/* Prints a line to stderr. Not by opal_output, which the helper thread could not share. */
void mca_coll_gpu_trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints a topic of the help file. */
void mca_coll_gpu_help(const char *topic, ...);

/* The same, for a fault that every rank may have, and then ends the job. */
_Noreturn void mca_coll_gpu_abort_start_up(const char *topic, ...);

/* Records why something failed on this thread, and returns OMPI_ERROR. */
__attribute__((format(printf, 1, 2))) int mca_coll_gpu_fail(const char *format, ...);

/* What mca_coll_gpu_fail recorded last on this thread. */
const char *mca_coll_gpu_cause(void);

typedef enum {
    MCA_COLL_GPU_WARN_SHARED_MEMORY,
    MCA_COLL_GPU_WARN_GPU,
    MCA_COLL_GPU_WARN_IPC,
    MCA_COLL_GPU_WARN_RELAY,
    MCA_COLL_GPU_WARN_SELF_TEST,
    MCA_COLL_GPU_WARN_GRAPHS,
    MCA_COLL_GPU_WARN_WORKSPACE,
} mca_coll_gpu_warning_t;

/* All ranks that fall back together call this, and the one with a `cause` prints for them. A
 * process takes part in each warning once. */
void mca_coll_gpu_warn(mca_coll_gpu_warning_t warning, const char *cause);

#endif
