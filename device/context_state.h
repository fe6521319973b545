/* The streams and other objects that we keep in each context that the program has used. */
#ifndef MCA_COLL_GPU_DEVICE_CONTEXT_STATE_H
#define MCA_COLL_GPU_DEVICE_CONTEXT_STATE_H

#include "device/device.h"

typedef struct {
    mca_coll_gpu_context_t context;
    void *side_stream;     /* it waits for no other stream */
    void *blocking_stream; /* it waits for the default stream; NULL until it is needed */

    /* The runtime does not say whether a device reset has destroyed a stream, and may crash on one
     * that it has. It does say whether this tiny allocation is still there. */
    mca_coll_gpu_memory_t reset_probe;

    void *spare_events[8];
    int spare_count;

    /* Of device/resident.c. */
    bool kernels_loaded;
    void *all_work; /* an event, or NULL */
    struct mca_coll_gpu_put_off_t *put_off;
} mca_coll_gpu_context_state_t;

/* Made on first use, and again after a device reset. NULL if the runtime has no stream to give. */
mca_coll_gpu_context_state_t *mca_coll_gpu_state_of(mca_coll_gpu_context_t context);

/* In the context, which the caller has pushed. NULL likewise. */
void *mca_coll_gpu_blocking_stream(mca_coll_gpu_context_t context);

/* An event of the context, which the caller has pushed; or NULL. They are reused, so that the warm
 * path creates none. */
void *mca_coll_gpu_take_event(mca_coll_gpu_context_t context);
void mca_coll_gpu_return_event(mca_coll_gpu_context_t context, void *event);

/* Whether the test holds in every context that has a state. Each is current while it is tested. */
bool mca_coll_gpu_in_every_context(bool (*test)(void));

void mca_coll_gpu_context_states_close(void);

#endif
