/* Binds a communicator to a stream. The tools, the examples and the tests share this. */
#ifndef COLL_GPU_STREAMS_H
#define COLL_GPU_STREAMS_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>

#include "device/vendor.h"
#include "include/mpix_stream.h"

static inline MPI_Info stream_info(hipStream_t stream)
{
    char handle[32];
    MPI_Info info;

    snprintf(handle, sizeof(handle), "%p", (void *) stream);
    MPI_Info_create(&info);
    MPI_Info_set(info, COLL_GPU_STREAM_KEY, handle);
    return info;
}

/* Returns whether the duplicate is bound. */
static inline bool dup_on_stream(MPI_Comm comm, hipStream_t stream, MPI_Comm *bound)
{
    MPI_Info info = stream_info(stream);

    MPI_Comm_dup_with_info(comm, info, bound);
    const bool honoured = coll_gpu_is_honoured(*bound, info);

    MPI_Info_free(&info);
    return honoured;
}

#endif
