/* What the examples share: giving up, memory, and the choice of a GPU. */
#ifndef EXAMPLES_SUPPORT_H
#define EXAMPLES_SUPPORT_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "device/vendor.h"

static inline void require(int condition, const char *cause)
{
    if (!condition) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, cause);
        exit(EXIT_FAILURE);
    }
}

static inline void check(hipError_t status)
{
    require(hipSuccess == status, hipGetErrorString(status));
}

/* A rank may have no rows, so neither of these asks for zero bytes. */
static inline void *host_array(int count, size_t size)
{
    void *array = calloc((size_t) count + 1, size);
    require(NULL != array, "out of host memory");
    return array;
}

static inline double *device_zeros(int count)
{
    size_t bytes = ((size_t) count + 1) * sizeof(double);
    void *array = NULL;
    check(hipMalloc(&array, bytes));
    check(hipMemset(array, 0, bytes));
    return array;
}

/* Before MPI_Init, as GPU-aware MPI libraries ask. */
static inline void choose_gpu(void)
{
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    int count = 0;

    require(hipSuccess == hipGetDeviceCount(&count) && count > 0, "no GPU found");
    check(hipSetDevice(NULL != local_rank ? (int) strtol(local_rank, NULL, 10) % count : 0));
    check(hipDeviceSynchronize());
}

#endif
