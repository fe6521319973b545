#include "coll_gpu_bench.h"

#include <stdint.h>
#include <stdlib.h>

/* A rank's element is a(position) + weight * b(position), so the sum over ranks has a closed form.
 * These are whole numbers, whose sum a float holds exactly, in any order, up to 8192 ranks. */
static void generate(int terms, int weights, unsigned seed, int position, int count, float *to)
{
    for (int i = 0; i < count; ++i) {
        uint32_t hash = ((uint32_t) (position + i) + seed) * 2654435761u;
        to[i] = (float) (terms * (int) (hash >> 22) + weights * (int) (1 + (hash >> 18 & 15)));
    }
}

static int weight(int rank)
{
    return 1 + rank % 64;
}

void problem_input(const problem_t *problem, unsigned seed, int first, int count, float *to)
{
    generate(1, weight(job.rank), seed, problem->send_offset + first, count, to);
}

static const void *or_in_place(const float *send)
{
    return NULL != send ? send : MPI_IN_PLACE;
}

static void allreduce_shape(problem_t *problem)
{
    problem->send_count = problem->recv_count = problem->total;
}

static void allreduce_expected(const problem_t *problem, unsigned seed, int first, int count,
                               float *to)
{
    (void) problem;
    int weights = 0;
    for (int rank = 0; rank < job.ranks; ++rank) {
        weights += weight(rank);
    }
    generate(job.ranks, weights, seed, first, count, to);
}

static double allreduce_traffic(void)
{
    return 2.0 * job.sharers;
}

static void allreduce_mpi(const problem_t *problem, const float *send, float *recv)
{
    MPI_Allreduce(or_in_place(send), recv, problem->total, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void allreduce_nccl(const problem_t *problem, const float *send, float *recv)
{
    nccl_allreduce(NULL != send ? send : recv, recv, problem->total);
}

static void allgatherv_shape(problem_t *problem)
{
    problem->send_count = problem->counts[job.rank];
    problem->send_offset = problem->displs[job.rank];
    problem->recv_count = problem->total;
}

static void allgatherv_expected(const problem_t *problem, unsigned seed, int first, int count,
                                float *to)
{
    for (int rank = 0; rank < job.ranks; ++rank) {
        int begin = problem->displs[rank], end = begin + problem->counts[rank];
        begin = begin > first ? begin : first;
        end = end < first + count ? end : first + count;
        if (begin < end) {
            generate(1, weight(rank), seed, begin, end - begin, to + (begin - first));
        }
    }
}

/* In place, a rank's own share needs no writing. */
static double allgatherv_traffic(void)
{
    return 1.0 + job.sharers - (options.in_place ? (double) job.sharers / job.ranks : 0);
}

static void allgatherv_mpi(const problem_t *problem, const float *send, float *recv)
{
    MPI_Allgatherv(or_in_place(send), problem->send_count, MPI_FLOAT, recv, problem->counts,
                   problem->displs, MPI_FLOAT, MPI_COMM_WORLD);
}

static void allgatherv_nccl(const problem_t *problem, const float *send, float *recv)
{
    nccl_group_start();
    for (int root = 0; root < job.ranks; ++root) {
        float *share = recv + problem->displs[root];
        if (problem->counts[root] > 0) {
            nccl_broadcast(root == job.rank && NULL != send ? send : share, share,
                           problem->counts[root], root);
        }
    }
    nccl_group_end();
}

const collective_t collectives[] = {
    {"allreduce", false, allreduce_shape, allreduce_expected, allreduce_traffic, allreduce_mpi,
     allreduce_nccl},
    {"allgatherv", true, allgatherv_shape, allgatherv_expected, allgatherv_traffic, allgatherv_mpi,
     allgatherv_nccl},
};
const int collective_count = LENGTH(collectives);
_Static_assert(LENGTH(collectives) <= MAX_COLLECTIVES, "options_t needs a place for each");

/* How many of the total's elements belong to the ranks below this one. */
static int share_start(counts_t spread, int64_t total, int64_t rank)
{
    int64_t ranks = job.ranks;
    switch (spread) {
    case COUNTS_SKEWED:
        return (int) (total * rank * (rank + 1) / (ranks * (ranks + 1)));
    case COUNTS_ONE_OWNER:
        return rank > 0 ? (int) total : 0;
    default:
        return (int) (total * rank / ranks);
    }
}

problem_t problem_create(const collective_t *collective, counts_t spread, size_t bytes)
{
    problem_t problem = {.collective = collective,
                         .total = (int) (bytes / sizeof(float)),
                         .counts = job_malloc(job.ranks * sizeof(int)),
                         .displs = job_malloc(job.ranks * sizeof(int))};
    for (int rank = 0; rank < job.ranks; ++rank) {
        problem.displs[rank] = share_start(spread, problem.total, rank);
        problem.counts[rank] = share_start(spread, problem.total, rank + 1) - problem.displs[rank];
    }
    collective->shape(&problem);
    return problem;
}

void problem_destroy(problem_t *problem)
{
    free(problem->counts);
    free(problem->displs);
}
