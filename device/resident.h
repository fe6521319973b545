/*
 * Some runtime calls wait for every kernel on the GPU. Beside a kernel that stays resident, and
 * that may be waiting for this very collective, they would never return. These make such calls
 * only if the GPU falls idle within a moment, and put them off otherwise. They work in the context
 * that the caller has pushed.
 */
#ifndef MCA_COLL_GPU_DEVICE_RESIDENT_H
#define MCA_COLL_GPU_DEVICE_RESIDENT_H

#include "device/device.h"

/* Whether the GPU has ended all its work, or does so within a moment. If that cannot be found out
 * without breaking a graph capture, the answer is yes, except on the helper thread. */
bool mca_coll_gpu_falls_idle(void);

/* Whether our kernels can be launched without such a wait, since they are loaded or now have been.
 */
bool mca_coll_gpu_kernels_ready(void);

/* Closes a mapping of a peer's memory, now or in a later mca_coll_gpu_close_put_off. */
void mca_coll_gpu_unimport(char *base);

/* Frees our own device memory, and returns true; or returns false, and leaves it as it is. */
bool mca_coll_gpu_free_unless_busy(mca_coll_gpu_memory_t *memory);

/* Closes those that were put off in a context, which it pushes, if the GPU is idle now. It costs
 * nothing if there are none. */
void mca_coll_gpu_close_put_off(mca_coll_gpu_context_t context);

/* Call this after creating or instantiating a graph, so that it is not taken for the program's. */
void mca_coll_gpu_count_own_graph(bool instantiated);

#endif
