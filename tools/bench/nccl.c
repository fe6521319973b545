#include "coll_gpu_bench.h"

#include <dlfcn.h>

/* The part of the binary interface that is needed here, the same in NCCL 2 and RCCL. */
enum {
    NCCL_SUM = 0,
    NCCL_FLOAT = 7
};
typedef struct {
    char bytes[128];
} unique_id_t;

static struct {
    const char *(*GetErrorString)(int status);
    int (*GetUniqueId)(unique_id_t *id);
    int (*CommInitRank)(void **comm, int ranks, unique_id_t id, int rank);
    int (*CommDestroy)(void *comm);
    int (*AllReduce)(const void *send, void *recv, size_t count, int type, int op, void *comm,
                     hipStream_t stream);
    int (*Broadcast)(const void *send, void *recv, size_t count, int type, int root, void *comm,
                     hipStream_t stream);
    int (*AllGather)(const void *send, void *recv, size_t count, int type, void *comm,
                     hipStream_t stream);
    int (*Reduce)(const void *send, void *recv, size_t count, int type, int op, int root,
                  void *comm, hipStream_t stream);
    int (*ReduceScatter)(const void *send, void *recv, size_t count, int type, int op, void *comm,
                         hipStream_t stream);
    int (*Send)(const void *send, size_t count, int type, int peer, void *comm, hipStream_t stream);
    int (*Recv)(void *recv, size_t count, int type, int peer, void *comm, hipStream_t stream);
    int (*GroupStart)(void);
    int (*GroupEnd)(void);
} nccl;

static void *communicator;

#define LOAD(library, name) nccl.name = (__typeof__(nccl.name)) find(library, "nccl" #name)
#define NCCL(name, ...) require(nccl.name(__VA_ARGS__), "nccl" #name)

static void *find(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (NULL == symbol) {
        job_abort("%s. Is that NCCL 2 or RCCL?", dlerror());
    }
    return symbol;
}

static void require(int status, const char *call)
{
    if (0 != status) {
        job_abort("%s failed: %s", call, nccl.GetErrorString(status));
    }
}

void nccl_open(const char *path)
{
    unique_id_t id = {{0}};
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    if (NULL == library) {
        job_abort("%s. Name the library with --nccl-library", dlerror());
    }
    LOAD(library, GetErrorString);
    LOAD(library, GetUniqueId);
    LOAD(library, CommInitRank);
    LOAD(library, CommDestroy);
    LOAD(library, AllReduce);
    LOAD(library, Broadcast);
    LOAD(library, AllGather);
    LOAD(library, Reduce);
    LOAD(library, ReduceScatter);
    LOAD(library, Send);
    LOAD(library, Recv);
    LOAD(library, GroupStart);
    LOAD(library, GroupEnd);
    if (0 == job.rank) {
        NCCL(GetUniqueId, &id);
    }
    MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, job.control);
    NCCL(CommInitRank, &communicator, job.ranks, id, job.rank);
}

void nccl_close(void)
{
    NCCL(CommDestroy, communicator);
}

void nccl_allreduce(const float *send, float *recv, int count)
{
    NCCL(AllReduce, send, recv, count, NCCL_FLOAT, NCCL_SUM, communicator, job.stream);
}

void nccl_broadcast(const float *send, float *recv, int count, int root)
{
    NCCL(Broadcast, send, recv, count, NCCL_FLOAT, root, communicator, job.stream);
}

void nccl_allgather(const float *send, float *recv, int count)
{
    NCCL(AllGather, send, recv, count, NCCL_FLOAT, communicator, job.stream);
}

void nccl_reduce(const float *send, float *recv, int count, int root)
{
    NCCL(Reduce, send, recv, count, NCCL_FLOAT, NCCL_SUM, root, communicator, job.stream);
}

void nccl_reduce_scatter(const float *send, float *recv, int count)
{
    NCCL(ReduceScatter, send, recv, count, NCCL_FLOAT, NCCL_SUM, communicator, job.stream);
}

void nccl_send(const float *send, int count, int peer)
{
    NCCL(Send, send, count, NCCL_FLOAT, peer, communicator, job.stream);
}

void nccl_receive(float *recv, int count, int peer)
{
    NCCL(Recv, recv, count, NCCL_FLOAT, peer, communicator, job.stream);
}

void nccl_group_start(void)
{
    require(nccl.GroupStart(), "ncclGroupStart");
}

void nccl_group_end(void)
{
    require(nccl.GroupEnd(), "ncclGroupEnd");
}
