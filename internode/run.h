/* Runs a call whose ranks are on several nodes. internode/chunks.h describes how. */
#ifndef MCA_COLL_GPU_INTERNODE_RUN_H
#define MCA_COLL_GPU_INTERNODE_RUN_H

#include "internode/chunks.h"

/* For a node that is open. Returns NULL if there is no memory. */
mca_coll_gpu_internode_t *mca_coll_gpu_internode_new(mca_coll_gpu_intranode_t *intranode);
void mca_coll_gpu_internode_free(mca_coll_gpu_internode_t *internode);

/* Resumable, in the call's context. The outcome is like that of mca_coll_gpu_intranode_run. It uses
 * MCA_COLL_GPU_NET_TRANSFERS tags, counting down from `tag`. */
bool mca_coll_gpu_internode_run(mca_coll_gpu_internode_t *internode, mca_coll_gpu_call_t *call,
                                int tag);

#endif
