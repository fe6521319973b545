/*
 * Network staging: a process's memory for data that is on its way between nodes, and a launcher of
 * its own. It has an area for each GPU that it uses, which all its calls share. Long calls reserve
 * parts of the room there (net/reservation.h).
 */
#ifndef MCA_COLL_GPU_NET_STAGING_H
#define MCA_COLL_GPU_NET_STAGING_H

#include "base/compat.h"
#include "device/backoff.h"
#include "device/launcher.h"
#include "device/local_copy.h"

enum {
    MCA_COLL_GPU_NET_ROOM = 20 << 20
};

/* A local copy that waits for the launcher, or has it. Zero all but `copy`. */
typedef struct {
    mca_coll_gpu_local_copy_t copy;
    bool launched, ended;
    int rc;
} mca_coll_gpu_net_job_t;

typedef struct {
    opal_mutex_t lock;
    int users;
    mca_coll_gpu_backoff_t backoff; /* of setting it up in another context */

    /* The room, and then `net_short_room` bytes for a short call. That part is used under a claim
     * of the pools, or by an exclusive call. */
    char *host;

    /* These are there if `device` has a context. */
    mca_coll_gpu_memory_t device; /* the room again */
    mca_coll_gpu_gpu_info_t gpu_info;
    char *host_on_device;
    mca_coll_gpu_launcher_t launcher;
    mca_coll_gpu_net_job_t *running; /* or NULL */
    mca_coll_gpu_running_t kernel;
} mca_coll_gpu_net_staging_t;

/* In the caller's context, which may be 0. *on_gpu tells whether the area could be set up there.
 * Returns NULL if there is no host memory either. */
mca_coll_gpu_net_staging_t *mca_coll_gpu_net_staging_acquire(mca_coll_gpu_context_t context,
                                                             bool *on_gpu);
void mca_coll_gpu_net_staging_release(mca_coll_gpu_net_staging_t *staging);

/* Poll it until it is true. Jobs run one at a time. */
bool mca_coll_gpu_net_staging_run(mca_coll_gpu_net_staging_t *staging, mca_coll_gpu_net_job_t *job);

void mca_coll_gpu_net_staging_close(void);

#endif
