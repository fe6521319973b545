/* Names the ranks that a call has long been waiting for, if coll_gpu_wait_notice asks for that. */
#ifndef MCA_COLL_GPU_NOTICE_H
#define MCA_COLL_GPU_NOTICE_H

#include "call/call.h"

/* Zero it as a wait begins. */
typedef struct {
    double due;
    bool given;
} mca_coll_gpu_notice_t;

/* Polled during the wait, for those of `ranks` whose places are in a set. It speaks once. */
void mca_coll_gpu_notice(mca_coll_gpu_notice_t *notice, const mca_coll_gpu_call_t *call,
                         const int *ranks, uint64_t share_offsets);

#endif
