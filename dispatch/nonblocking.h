/* Chooses the route of a nonblocking or persistent call, and creates its request. */
#ifndef MCA_COLL_GPU_DISPATCH_NONBLOCKING_H
#define MCA_COLL_GPU_DISPATCH_NONBLOCKING_H

#include "call/args.h"

/* It never waits for another rank. */
int mca_coll_gpu_dispatch_request(mca_coll_base_module_t *module, const mca_coll_gpu_args_t *args,
                                  ompi_request_t **request);

#endif
