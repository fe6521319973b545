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

/* Whether a stream of our own is idle, or has failed and so set *rc. Then any kernel that waits is
 * ended through `abort`. */
bool mca_coll_gpu_stream_is_idle(hipStream_t stream, uint32_t *abort, int *rc);

#define MCA_COLL_GPU_TRY(call, doing)                                                              \
    do {                                                                                           \
        const int rc_ = mca_coll_gpu_checked(call, doing);                                         \
        if (OMPI_SUCCESS != rc_) {                                                                 \
            return rc_;                                                                            \
        }                                                                                          \
    } while (0)

/* From cuda.c or hip.c. */
mca_coll_gpu_context_guard_t mca_coll_gpu_make_current(mca_coll_gpu_context_t context);
void mca_coll_gpu_restore_current(mca_coll_gpu_context_t previous);

/* Switches this thread to the relaxed capture mode, or back to the mode that it had. */
void mca_coll_gpu_relax_captures(bool relaxed);

/* Makes an event stand for the work on all streams of the current context. This may wait for it. */
hipError_t mca_coll_gpu_record_all_streams(hipEvent_t event);

/* On CUDA: whether the driver can do that without waiting. */
bool mca_coll_gpu_can_record_all_streams(void);

/* The id of the device allocation at that address, if there is one. */
bool mca_coll_gpu_buffer_id(const void *address, uint64_t *id);

void mca_coll_gpu_unregister(void *host);
hipError_t mca_coll_gpu_malloc_coherent(void **at, size_t bytes);
void mca_coll_gpu_read_uuid(int ordinal, mca_coll_gpu_gpu_id_t *name);
bool mca_coll_gpu_is_under_mps(int ordinal);

/* A function of CUDA's driver or of HSA, or NULL if this release lacks it. */
void *mca_coll_gpu_driver_function(const char *name);

#endif
