/*
 * Memory that cannot be a GPU's: the calling thread's stack, the program's static data, and the
 * main heap. Short host collectives mostly use these, and the runtime takes over 100 ns to say so.
 */
#ifndef MCA_COLL_GPU_HOST_MEMORY_H
#define MCA_COLL_GPU_HOST_MEMORY_H

#include <stdbool.h>

/* Once, before any thread asks. */
void mca_coll_gpu_host_memory_init(void);

/* False says nothing. */
bool mca_coll_gpu_are_plain_host(const void *one, const void *other);

#endif
