/* What the files of device/ share. */
#ifndef MCA_COLL_GPU_RUNTIME_H
#define MCA_COLL_GPU_RUNTIME_H

#include "base/messages.h"
#include "device/device.h"
#include "device/vendor.h"

/* Turns the runtime's answer into an OMPI code. An error becomes the cause, and is cleared. */
int mca_coll_gpu_checked(hipError_t error, const char *doing);

/* Clears an expected error, so that the program does not see it. */
void mca_coll_gpu_clear_error(hipError_t error);

/* Whether a stream is idle, or has failed and so set *rc. Then any kernel that waits is ended
 * through `abort`. */
bool mca_coll_gpu_stream_is_idle(hipStream_t stream, uint32_t *abort, int *rc);

#define MCA_COLL_GPU_TRY(call, doing)                                                              \
    do {                                                                                           \
        const int rc_ = mca_coll_gpu_checked(call, doing);                                         \
        if (OMPI_SUCCESS != rc_) {                                                                 \
            return rc_;                                                                            \
        }                                                                                          \
    } while (0)

/* From cuda.c or hip.c. */
hipError_t mca_coll_gpu_malloc_coherent(void **at, size_t bytes);
void mca_coll_gpu_read_uuid(int ordinal, mca_coll_gpu_gpu_id_t *name);

#endif
