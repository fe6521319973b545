/* Names the ranks that a call has long been waiting for, if coll_gpu_wait_notice asks for that. */
#ifndef MCA_COLL_GPU_BASE_WAIT_NOTICE_H
#define MCA_COLL_GPU_BASE_WAIT_NOTICE_H

#include "base/compat.h"

/* Zero it as a wait begins. */
typedef struct {
    double due; /* in microseconds */
    bool shown;
} mca_coll_gpu_wait_notice_t;

/* Call it repeatedly during the wait. It prints once, naming ranks[i] for each i in `missing`. */
void mca_coll_gpu_wait_notice(mca_coll_gpu_wait_notice_t *notice, const char *call_name,
                              ompi_communicator_t *comm, const int *ranks, uint64_t missing);

#endif
