/*
 * Steps that the host can resume. A resumable function returns false when it has to wait, and
 * carries on from there when it is called again. Local variables do not survive an AWAIT.
 *
 *     RESUMABLE (state->at) {
 *         AWAIT(something_is_ready());
 *     }
 *     return DONE;
 */
#ifndef MCA_COLL_GPU_RESUME_H
#define MCA_COLL_GPU_RESUME_H

#include "base/compat.h"
#include "opal/runtime/opal_progress.h"

#include <stdbool.h>

/* Whether this is the component's own thread (dispatch/helper.h). It must not change Open MPI's
 * state, nor run the program's code, so a step that would do either waits for another thread. */
extern _Thread_local bool mca_coll_gpu_on_helper_thread;

#define RESUMABLE(at)                                                                              \
    int *const resume_at = &(at);                                                                  \
    switch (*resume_at)                                                                            \
    case 0:

#define AWAIT(condition)                                                                           \
    do {                                                                                           \
        *resume_at = __LINE__;                                                                     \
        __attribute__((fallthrough));                                                              \
    case __LINE__:                                                                                 \
        if (!(condition)) {                                                                        \
            return false;                                                                          \
        }                                                                                          \
    } while (0)

/* The next call starts from the top. */
#define DONE (*resume_at = 0, true)

/* Polls a resumable step until it is done. Open MPI's progress costs more than a poll, so it is
 * driven only after every few. */
#define MCA_COLL_GPU_WAIT_UNTIL(step)                                                              \
    for (unsigned polls_ = 1; !(step); ++polls_) {                                                 \
        if (0 == polls_ % 8 || opal_progress_yield_when_idle) {                                    \
            opal_progress();                                                                       \
        }                                                                                          \
    }

#endif
