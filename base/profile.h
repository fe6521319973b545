/* Where the time of a call on a node goes. It is meant for blocking calls of one size, on one
 * thread. */
#ifndef MCA_COLL_GPU_PROFILE_H
#define MCA_COLL_GPU_PROFILE_H

#include "base/params.h"

typedef enum {
    MCA_COLL_GPU_OUTSIDE,
    MCA_COLL_GPU_DESCRIBING,
    MCA_COLL_GPU_MEETING,
    MCA_COLL_GPU_PLANNING,
    MCA_COLL_GPU_LAUNCHING,
    MCA_COLL_GPU_IN_KERNEL,
    MCA_COLL_GPU_VOTING,
    MCA_COLL_GPU_PHASES,
} mca_coll_gpu_phase_t;

void mca_coll_gpu_profile_record(mca_coll_gpu_phase_t ended);
void mca_coll_gpu_profile_print(void);

static inline void mca_coll_gpu_profile_mark(mca_coll_gpu_phase_t ended)
{
    if (mca_coll_gpu_params.profile) {
        mca_coll_gpu_profile_record(ended);
    }
}

#endif
