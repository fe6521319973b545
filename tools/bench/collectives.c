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

void input_of(int rank, unsigned seed, int position, int count, float *to)
{
    generate(1, weight(rank), seed, position, count, to);
}

void problem_input(const problem_t *problem, unsigned seed, int first, int count, float *to)
{
    input_of(job.rank, seed, problem->send_offset + first, count, to);
}

static const void *or_in_place(const float *send)
{
    return NULL != send ? send : MPI_IN_PLACE;
}

static void prefix_expected(int ranks, unsigned seed, int first, int count, float *to)
{
    int weights = 0;
    for (int rank = 0; rank < ranks; ++rank) {
        weights += weight(rank);
    }
    generate(ranks, weights, seed, first, count, to);
}

static void sum_expected(const problem_t *problem, unsigned seed, int first, int count, float *to)
{
    prefix_expected(job.ranks, seed, problem->recv_offset + first, count, to);
}

static void gather_expected(const problem_t *problem, unsigned seed, int first, int count,
                            float *to)
{
    for (int rank = 0; rank < job.ranks; ++rank) {
        int begin = problem->displs[rank], end = begin + problem->counts[rank];
        begin = begin > first ? begin : first;
        end = end < first + count ? end : first + count;
        if (begin < end) {
            input_of(rank, seed, begin, end - begin, to + (begin - first));
        }
    }
}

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

static void divide(problem_t *problem, counts_t spread)
{
    for (int rank = 0; rank < job.ranks; ++rank) {
        problem->displs[rank] = share_start(spread, problem->total, rank);
        problem->counts[rank] =
            share_start(spread, problem->total, rank + 1) - problem->displs[rank];
    }
}

static void divide_equally(problem_t *problem)
{
    problem->total -= problem->total % job.ranks;
    divide(problem, COUNTS_EVEN);
}

static void allreduce_shape(problem_t *problem)
{
    problem->send_count = problem->recv_count = problem->total;
}

static double allreduce_traffic(void)
{
    return 2.0 * job.sharers;
}

static void allreduce_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Allreduce, Iallreduce, or_in_place(send), recv, problem->total, MPI_FLOAT, MPI_SUM);
}

static void allreduce_nccl(problem_t *problem, const float *send, float *recv)
{
    nccl_allreduce(NULL != send ? send : recv, recv, problem->total);
}

static void allgatherv_shape(problem_t *problem)
{
    problem->send_count = problem->counts[job.rank];
    problem->send_offset = problem->displs[job.rank];
    problem->recv_count = problem->total;
}

/* In place, a rank's own share needs no writing. */
static double gather_traffic(void)
{
    return 1.0 + job.sharers - (options.in_place ? (double) job.sharers / job.ranks : 0);
}

static void allgatherv_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Allgatherv, Iallgatherv, or_in_place(send), problem->send_count, MPI_FLOAT, recv,
          problem->counts, problem->displs, MPI_FLOAT);
}

static void allgatherv_nccl(problem_t *problem, const float *send, float *recv)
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

static void allgather_shape(problem_t *problem)
{
    divide_equally(problem);
    allgatherv_shape(problem);
}

static void allgather_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Allgather, Iallgather, or_in_place(send), problem->send_count, MPI_FLOAT, recv,
          problem->send_count, MPI_FLOAT);
}

static void allgather_nccl(problem_t *problem, const float *send, float *recv)
{
    nccl_allgather(NULL != send ? send : recv + problem->send_offset, recv, problem->send_count);
}

static void bcast_shape(problem_t *problem)
{
    divide(problem, COUNTS_ONE_OWNER);
    allgatherv_shape(problem);
    problem->in_place = true;
}

static double bcast_traffic(void)
{
    return job.sharers;
}

static void bcast_mpi(problem_t *problem, const float *send, float *recv)
{
    (void) send;
    START(Bcast, Ibcast, recv, problem->total, MPI_FLOAT, 0);
}

static void bcast_nccl(problem_t *problem, const float *send, float *recv)
{
    (void) send;
    nccl_broadcast(recv, recv, problem->total, 0);
}

static void scatter_shape(problem_t *problem)
{
    problem->send_count = problem->total;
    problem->recv_count = problem->counts[job.rank];
    problem->recv_offset = problem->displs[job.rank];
}

static double scatter_traffic(void)
{
    return job.sharers + (double) job.sharers / job.ranks;
}

static void scatter_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Reduce_scatter, Ireduce_scatter, send, recv, problem->counts, MPI_FLOAT, MPI_SUM);
}

static void scatter_nccl(problem_t *problem, const float *send, float *recv)
{
    nccl_group_start();
    for (int root = 0; root < job.ranks; ++root) {
        if (problem->counts[root] > 0) {
            nccl_reduce(send + problem->displs[root], recv, problem->counts[root], root);
        }
    }
    nccl_group_end();
}

static void block_shape(problem_t *problem)
{
    divide_equally(problem);
    scatter_shape(problem);
}

static void block_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Reduce_scatter_block, Ireduce_scatter_block, send, recv, problem->recv_count, MPI_FLOAT,
          MPI_SUM);
}

static void block_nccl(problem_t *problem, const float *send, float *recv)
{
    nccl_reduce_scatter(send, recv, problem->recv_count);
}

static void reduce_shape(problem_t *problem)
{
    divide(problem, COUNTS_ONE_OWNER);
    scatter_shape(problem);
}

static double reduce_traffic(void)
{
    return job.sharers + 1.0;
}

static void reduce_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Reduce, Ireduce, send, recv, problem->total, MPI_FLOAT, MPI_SUM, 0);
}

static void reduce_nccl(problem_t *problem, const float *send, float *recv)
{
    nccl_reduce(send, recv, problem->total, 0);
}

static void scan_expected(const problem_t *problem, unsigned seed, int first, int count, float *to)
{
    (void) problem;
    prefix_expected(job.rank + 1, seed, first, count, to);
}

static void scan_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Scan, Iscan, or_in_place(send), recv, problem->total, MPI_FLOAT, MPI_SUM);
}

static void exscan_shape(problem_t *problem)
{
    problem->send_count = problem->total;
    problem->recv_count = 0 == job.rank ? 0 : problem->total;
}

static void exscan_expected(const problem_t *problem, unsigned seed, int first, int count,
                            float *to)
{
    (void) problem;
    prefix_expected(job.rank, seed, first, count, to);
}

static void exscan_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Exscan, Iexscan, send, recv, problem->total, MPI_FLOAT, MPI_SUM);
}

static const collective_t allreduce = {"allreduce",     false,          true,
                                       allreduce_shape, sum_expected,   allreduce_traffic,
                                       allreduce_mpi,   allreduce_nccl, .on_one_node = false};
static const collective_t allgatherv = {
    "allgatherv",        true,           true,           allgatherv_shape,
    gather_expected,     gather_traffic, allgatherv_mpi, allgatherv_nccl,
    .on_one_node = false};
static const collective_t allgather = {"allgather",     false,           true,
                                       allgather_shape, gather_expected, gather_traffic,
                                       allgather_mpi,   allgather_nccl,  .on_one_node = false};
static const collective_t bcast = {"bcast",     false,           true,
                                   bcast_shape, gather_expected, bcast_traffic,
                                   bcast_mpi,   bcast_nccl,      .on_one_node = false};
static const collective_t reduce = {"reduce",     false,        false,
                                    reduce_shape, sum_expected, reduce_traffic,
                                    reduce_mpi,   reduce_nccl,  .on_one_node = false};
static const collective_t reduce_scatter = {"reduce_scatter", true,         false,
                                            scatter_shape,    sum_expected, scatter_traffic,
                                            scatter_mpi,      scatter_nccl, .on_one_node = false};
static const collective_t reduce_scatter_block = {
    "reduce_scatter_block", false,     false,      block_shape,         sum_expected,
    scatter_traffic,        block_mpi, block_nccl, .on_one_node = false};
static const collective_t scan = {"scan",          false,         true,
                                  allreduce_shape, scan_expected, allreduce_traffic,
                                  scan_mpi,        NULL,          .on_one_node = true};
static const collective_t exscan = {
    "exscan",          false,      false, exscan_shape,       exscan_expected,
    allreduce_traffic, exscan_mpi, NULL,  .on_one_node = true};

const collective_t *const collectives[] = {&allreduce,
                                           &allgatherv,
                                           &allgather,
                                           &bcast,
                                           &reduce,
                                           &reduce_scatter,
                                           &reduce_scatter_block,
                                           &alltoall,
                                           &alltoallv,
                                           &alltoallw,
                                           &gather,
                                           &gatherv,
                                           &scatter,
                                           &scatterv,
                                           &scan,
                                           &exscan,
                                           &neighbor_allgather,
                                           &neighbor_allgatherv,
                                           &neighbor_alltoall,
                                           &neighbor_alltoallv,
                                           &neighbor_alltoallw};
const int collective_count = LENGTH(collectives);
_Static_assert(LENGTH(collectives) <= MAX_COLLECTIVES, "options_t needs a place for each");

problem_t problem_create(const collective_t *collective, counts_t spread, int form, size_t bytes)
{
    const MPI_Comm plain = collective->on_halo ? job.halo : job.world;
    const MPI_Comm bound = collective->on_halo ? job.bound_halo : job.bound;
    problem_t problem = {.collective = collective,
                         .total = (int) (bytes / sizeof(float)),
                         .spread = spread,
                         .counts = job_malloc(job.ranks * sizeof(int)),
                         .displs = job_malloc(job.ranks * sizeof(int)),
                         .in_place = options.in_place,
                         .form = form < FORMS ? (form_t) form : BLOCKING,
                         .chosen_form = form,
                         .comm = form < FORMS ? plain : bound,
                         .request = MPI_REQUEST_NULL};
    divide(&problem, spread);
    collective->shape(&problem);
    return problem;
}

void problem_destroy(problem_t *problem)
{
    free_persistent(&problem->request);
    free(problem->counts);
    free(problem->displs);
    blocks_destroy(&problem->sent);
    blocks_destroy(&problem->received);
}
