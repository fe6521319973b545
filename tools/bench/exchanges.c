/*
 * The size of an all-to-all is what one rank sends, and with skewed counts rank r receives a part
 * of that which grows as r + 1. The size of a gather or a scatter is the total of all shares.
 */
#include "coll_gpu_bench.h"

#include <stdlib.h>

enum {
    TRANSPOSED_RUN = 256 / sizeof(float)
};

static void blocks_create(blocks_t *blocks)
{
    const size_t most = job.ranks + NEIGHBOURS;

    *blocks = (blocks_t){0,
                         job_malloc(most * sizeof(int)),
                         job_malloc(most * sizeof(int)),
                         job_malloc(most * sizeof(int)),
                         job_malloc(most * sizeof(int)),
                         job_malloc(most * sizeof(MPI_Aint)),
                         job_malloc(most * sizeof(int)),
                         job_malloc(most * sizeof(MPI_Datatype))};
    blocks->counts[0] = 0;
}

void blocks_destroy(blocks_t *blocks)
{
    for (int i = 0; i < blocks->count; ++i) {
        if (MPI_FLOAT != blocks->types[i]) {
            MPI_Type_free(&blocks->types[i]);
        }
    }
    free(blocks->peers);
    free(blocks->counts);
    free(blocks->displs);
    free(blocks->origins);
    free(blocks->offsets);
    free(blocks->byte_displs);
    free(blocks->types);
}

static void add_block(blocks_t *blocks, int peer, int count, int at, int origin)
{
    const int i = blocks->count++;

    blocks->peers[i] = peer;
    blocks->counts[i] = count;
    blocks->displs[i] = at;
    blocks->origins[i] = origin;
    blocks->offsets[i] = at * (MPI_Aint) sizeof(float);
    blocks->types[i] = MPI_FLOAT;
}

static void begin(problem_t *problem)
{
    blocks_create(&problem->sent);
    blocks_create(&problem->received);
}

static void send_block(problem_t *problem, int peer, int count, int at)
{
    add_block(&problem->sent, peer, count, at, 0);
    problem->send_count = at + count;
}

/* They lie end to end. */
static void receive_block(problem_t *problem, int peer, int count, int origin)
{
    add_block(&problem->received, peer, count, problem->recv_count, origin);
    problem->recv_count += count;
}

/* Without counts, all shares are as long as the shortest. */
static int share_of(const problem_t *problem, int rank)
{
    return problem->collective->has_counts ? problem->counts[rank] : problem->total / job.ranks;
}

static int start_of(const problem_t *problem, int rank)
{
    return problem->collective->has_counts ? problem->displs[rank] : rank * share_of(problem, rank);
}

static void alltoall_shape(problem_t *problem)
{
    if (COUNTS_ONE_OWNER == problem->spread) {
        job_abort("--counts one-owner is not measured for %s", problem->collective->name);
    }
    begin(problem);
    for (int rank = 0; rank < job.ranks; ++rank) {
        send_block(problem, rank, share_of(problem, rank), start_of(problem, rank));
        receive_block(problem, rank, share_of(problem, job.rank), start_of(problem, job.rank));
    }
}

/* Both buffers are matrices, with a band of columns for each rank. */
static void transpose_shape(problem_t *problem)
{
    const int block = problem->total / job.ranks;
    const int width = problem->width = block < TRANSPOSED_RUN ? block : TRANSPOSED_RUN;
    const int rows = 0 == block ? 0 : block / width;

    begin(problem);
    problem->send_count = problem->recv_count = rows * width * job.ranks;
    for (int i = 0; i < 2 * job.ranks; ++i) {
        blocks_t *blocks = i % 2 ? &problem->sent : &problem->received;

        add_block(blocks, i / 2, 0 != rows, 0, 0);
        blocks->byte_displs[i / 2] = 0;
        if (0 != rows) {
            MPI_Type_create_subarray(2, (int[]){rows, width * job.ranks}, (int[]){rows, width},
                                     (int[]){0, i / 2 * width}, MPI_ORDER_C, MPI_FLOAT,
                                     &blocks->types[i / 2]);
            MPI_Type_commit(&blocks->types[i / 2]);
        }
    }
}

static void gather_shape(problem_t *problem)
{
    begin(problem);
    send_block(problem, 0, share_of(problem, job.rank), 0);
    for (int rank = 0; rank < job.ranks && 0 == job.rank; ++rank) {
        receive_block(problem, rank, share_of(problem, rank), 0);
    }
}

static void scatter_shape(problem_t *problem)
{
    begin(problem);
    for (int rank = 0; rank < job.ranks && 0 == job.rank; ++rank) {
        send_block(problem, rank, share_of(problem, rank), start_of(problem, rank));
    }
    receive_block(problem, 0, share_of(problem, job.rank), start_of(problem, job.rank));
}

/* The size is what a rank receives, in equal blocks. In a gather they all come from the start of a
 * buffer. */
static void halo_shape(problem_t *problem)
{
    const int count = problem->total / NEIGHBOURS;
    const bool gathers =
        &neighbor_allgather == problem->collective || &neighbor_allgatherv == problem->collective;

    begin(problem);
    for (int block = 0; block < NEIGHBOURS; ++block) {
        send_block(problem, rank_at(halo_distance(block)), count, gathers ? 0 : block * count);
        receive_block(problem, rank_at(-halo_distance(block)), count, gathers ? 0 : block * count);
    }
}

static void blocks_expected(const problem_t *problem, unsigned seed, int first, int count,
                            float *to)
{
    const blocks_t *blocks = &problem->received;

    for (int i = 0; i < blocks->count; ++i) {
        const int begin = blocks->displs[i] > first ? blocks->displs[i] : first;
        const int last = blocks->displs[i] + blocks->counts[i],
                  end = last < first + count ? last : first + count;

        if (begin < end) {
            input_of(blocks->peers[i], seed, blocks->origins[i] + begin - blocks->displs[i],
                     end - begin, to + (begin - first));
        }
    }
}

static void transpose_expected(const problem_t *problem, unsigned seed, int first, int count,
                               float *to)
{
    const int width = problem->width;

    for (int at = first, length; at < first + count; at += length) {
        const int rank = at / width % job.ranks;

        length = width - at % width < first + count - at ? width - at % width : first + count - at;
        input_of(rank, seed, at + (job.rank - rank) * width, length, to + (at - first));
    }
}

static double alltoall_traffic(void)
{
    return 2.0 * job.sharers;
}

static double rooted_traffic(void)
{
    return 1.0 + (double) job.sharers / job.ranks;
}

static double halo_gather_traffic(void)
{
    return (1.0 + 1.0 / NEIGHBOURS) * job.sharers;
}

static void blocks_nccl(problem_t *problem, const float *send, float *recv)
{
    const blocks_t *sent = &problem->sent, *received = &problem->received;

    nccl_group_start();
    for (int i = 0; i < sent->count; ++i) {
        nccl_send(send + sent->displs[i], sent->counts[i], sent->peers[i]);
    }
    for (int i = 0; i < received->count; ++i) {
        nccl_receive(recv + received->displs[i], received->counts[i], received->peers[i]);
    }
    nccl_group_end();
}

#define EQUAL(buffer, side) buffer, problem->side.counts[0], MPI_FLOAT
#define COUNTED(buffer, side) buffer, problem->side.counts, problem->side.displs, MPI_FLOAT
#define TYPED(buffer, side, places)                                                                \
    buffer, problem->side.counts, problem->side.places, problem->side.types

static void alltoall_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Alltoall, Ialltoall, EQUAL(send, sent), EQUAL(recv, received));
}

static void alltoallv_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Alltoallv, Ialltoallv, COUNTED(send, sent), COUNTED(recv, received));
}

static void alltoallw_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Alltoallw, Ialltoallw, TYPED(send, sent, byte_displs),
          TYPED(recv, received, byte_displs));
}

static void gather_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Gather, Igather, EQUAL(send, sent), EQUAL(recv, received), 0);
}

static void gatherv_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Gatherv, Igatherv, EQUAL(send, sent), COUNTED(recv, received), 0);
}

static void scatter_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Scatter, Iscatter, EQUAL(send, sent), EQUAL(recv, received), 0);
}

static void scatterv_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Scatterv, Iscatterv, COUNTED(send, sent), EQUAL(recv, received), 0);
}

static void neighbor_allgather_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Neighbor_allgather, Ineighbor_allgather, EQUAL(send, sent), EQUAL(recv, received));
}

static void neighbor_allgatherv_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Neighbor_allgatherv, Ineighbor_allgatherv, EQUAL(send, sent), COUNTED(recv, received));
}

static void neighbor_alltoall_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Neighbor_alltoall, Ineighbor_alltoall, EQUAL(send, sent), EQUAL(recv, received));
}

static void neighbor_alltoallv_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Neighbor_alltoallv, Ineighbor_alltoallv, COUNTED(send, sent), COUNTED(recv, received));
}

static void neighbor_alltoallw_mpi(problem_t *problem, const float *send, float *recv)
{
    START(Neighbor_alltoallw, Ineighbor_alltoallw, TYPED(send, sent, offsets),
          TYPED(recv, received, offsets));
}

const collective_t alltoall = {"alltoall",     false,           false,
                               alltoall_shape, blocks_expected, alltoall_traffic,
                               alltoall_mpi,   blocks_nccl,     .on_one_node = true};
const collective_t alltoallv = {
    "alltoallv",      true,          false,       alltoall_shape,     blocks_expected,
    alltoall_traffic, alltoallv_mpi, blocks_nccl, .on_one_node = true};
const collective_t gather = {"gather",     false,           false,
                             gather_shape, blocks_expected, rooted_traffic,
                             gather_mpi,   blocks_nccl,     .on_one_node = true};
const collective_t gatherv = {"gatherv",          true,           false,       gather_shape,
                              blocks_expected,    rooted_traffic, gatherv_mpi, blocks_nccl,
                              .on_one_node = true};
const collective_t scatter = {"scatter",     false,           false,
                              scatter_shape, blocks_expected, rooted_traffic,
                              scatter_mpi,   blocks_nccl,     .on_one_node = true};
const collective_t scatterv = {"scatterv",         true,           false,        scatter_shape,
                               blocks_expected,    rooted_traffic, scatterv_mpi, blocks_nccl,
                               .on_one_node = true};
const collective_t alltoallw = {
    "alltoallw",      false,         false, transpose_shape,    transpose_expected,
    alltoall_traffic, alltoallw_mpi, NULL,  .on_one_node = true};
const collective_t neighbor_allgather = {"neighbor_allgather",
                                         false,
                                         false,
                                         halo_shape,
                                         blocks_expected,
                                         halo_gather_traffic,
                                         neighbor_allgather_mpi,
                                         blocks_nccl,
                                         .on_one_node = true,
                                         .on_halo = true};
const collective_t neighbor_allgatherv = {"neighbor_allgatherv",
                                          false,
                                          false,
                                          halo_shape,
                                          blocks_expected,
                                          halo_gather_traffic,
                                          neighbor_allgatherv_mpi,
                                          blocks_nccl,
                                          .on_one_node = true,
                                          .on_halo = true};
const collective_t neighbor_alltoall = {"neighbor_alltoall",
                                        false,
                                        false,
                                        halo_shape,
                                        blocks_expected,
                                        alltoall_traffic,
                                        neighbor_alltoall_mpi,
                                        blocks_nccl,
                                        .on_one_node = true,
                                        .on_halo = true};
const collective_t neighbor_alltoallv = {"neighbor_alltoallv",
                                         false,
                                         false,
                                         halo_shape,
                                         blocks_expected,
                                         alltoall_traffic,
                                         neighbor_alltoallv_mpi,
                                         blocks_nccl,
                                         .on_one_node = true,
                                         .on_halo = true};
const collective_t neighbor_alltoallw = {"neighbor_alltoallw",
                                         false,
                                         false,
                                         halo_shape,
                                         blocks_expected,
                                         alltoall_traffic,
                                         neighbor_alltoallw_mpi,
                                         blocks_nccl,
                                         .on_one_node = true,
                                         .on_halo = true};
