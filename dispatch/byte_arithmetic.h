/*
 * The warning about arithmetic on MPI_BYTE in device memory. MPI does not define it, but Open MPI
 * accepts it, and programs pass 16-bit floats that way because MPI has no type for them.
 */
#ifndef MCA_COLL_GPU_DISPATCH_BYTE_ARITHMETIC_H
#define MCA_COLL_GPU_DISPATCH_BYTE_ARITHMETIC_H

#include "call/call.h"

void mca_coll_gpu_check_byte_reduction(const mca_coll_gpu_call_t *call);

/* For a call that has ended. */
static inline void mca_coll_gpu_warn_of_byte_arithmetic(const mca_coll_gpu_call_t *call)
{
    if (OPAL_UNLIKELY(MPI_BYTE == call->args.receive.type
                      && mca_coll_gpu_is_reduction(&call->args))) {
        mca_coll_gpu_check_byte_reduction(call);
    }
}

#endif
