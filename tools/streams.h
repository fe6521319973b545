/* Binds a communicator to a stream. The tools, the examples and the tests share this. */
#ifndef COLL_GPU_STREAMS_H
#define COLL_GPU_STREAMS_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "device/vendor.h"

static inline MPI_Info stream_info(hipStream_t stream)
{
    char handle[32];
    MPI_Info info;

    snprintf(handle, sizeof(handle), "%p", (void *) stream);
    MPI_Info_create(&info);
    MPI_Info_set(info, "coll_gpu_stream", handle);
    return info;
}

static inline bool shows_stream(MPI_Comm comm)
{
    char key[MPI_MAX_INFO_KEY + 1];
    MPI_Info used;
    bool found = false;
    int keys;

    MPI_Comm_get_info(comm, &used);
    MPI_Info_get_nkeys(used, &keys);
    for (int i = 0; i < keys; ++i) {
        MPI_Info_get_nthkey(used, i, key);
        found |= 0 == strcmp(key, "coll_gpu_stream");
    }
    MPI_Info_free(&used);
    return found;
}

/* Returns whether the duplicate is bound. Open MPI 4.1 would show the key without the component
 * too, unless it is set a second time. */
static inline bool dup_on_stream(MPI_Comm comm, hipStream_t stream, MPI_Comm *bound)
{
    MPI_Info info = stream_info(stream);

    MPI_Comm_dup_with_info(comm, info, bound);
    MPI_Comm_set_info(*bound, info);
    MPI_Info_free(&info);
    return shows_stream(*bound);
}

#endif
