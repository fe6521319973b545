/*
 * Puts off the start of a nonblocking call below, until its input is ready or until it is known
 * whether the call is needed there at all.
 *
 * Nonblocking collectives match by the order in which they are created, so a call must take its
 * place in that order at once. In libnbc that place is one tag. A persistent request takes the tag
 * when it is created, matches other ranks' nonblocking calls, and can be started later or never.
 */
#ifndef MCA_COLL_GPU_FALLBACK_LIBNBC_H
#define MCA_COLL_GPU_FALLBACK_LIBNBC_H

#include "fallback/below.h"

/* Whether libnbc serves the nonblocking and persistent form of every collective below us. */
bool mca_coll_gpu_below_can_defer(const mca_coll_gpu_below_t *below);

/* Starts a persistent request from below. With `once`, it will not be started again. */
int mca_coll_gpu_below_start(ompi_request_t **request, bool once);

/* Frees a request from below that is not under way. */
void mca_coll_gpu_below_free(ompi_request_t **request);

#endif
