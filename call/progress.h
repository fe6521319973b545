/* Drives the active requests from Open MPI's progress loop, on one thread at a time. */
#ifndef MCA_COLL_GPU_PROGRESS_H
#define MCA_COLL_GPU_PROGRESS_H

#include "call/request.h"

/* Takes a request as far as it can go now, and later to its completion. */
void mca_coll_gpu_activate(mca_coll_gpu_request_t *request);

bool mca_coll_gpu_any_request_active(void);

void mca_coll_gpu_progress_close(void);

#endif
