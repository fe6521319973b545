#include "dispatch/neighbours.h"

#include "base/limits.h"
#include "base/messages.h"
#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>
#include <string.h>

static void count_neighbours(ompi_communicator_t *comm, int *sources, int *destinations)
{
    int weighted;

    if (OMPI_COMM_IS_CART(comm)) {
        PMPI_Cartdim_get(comm, sources);
        *destinations = *sources *= 2;
    } else if (OMPI_COMM_IS_GRAPH(comm)) {
        PMPI_Graph_neighbors_count(comm, ompi_comm_rank(comm), sources);
        *destinations = *sources;
    } else {
        PMPI_Dist_graph_neighbors_count(comm, sources, destinations, &weighted);
    }
}

static void list_neighbours(ompi_communicator_t *comm, int in, int *sources, int out,
                            int *destinations, int *weights)
{
    if (OMPI_COMM_IS_DIST_GRAPH(comm)) {
        PMPI_Dist_graph_neighbors(comm, in, sources, weights, out, destinations, weights + in);
        return;
    }
    for (int block = 0; OMPI_COMM_IS_CART(comm) && block < in; block += 2) {
        PMPI_Cart_shift(comm, block / 2, 1, &sources[block], &sources[block + 1]);
    }
    if (OMPI_COMM_IS_GRAPH(comm)) {
        PMPI_Graph_neighbors(comm, ompi_comm_rank(comm), in, sources);
    }
    memcpy(destinations, sources, in * sizeof(*sources));
}

static int *take(int **arrays, int count)
{
    *arrays += count;
    return *arrays - count;
}

/* With `crossed`, the two blocks of each dimension of a Cartesian topology change places. */
static mca_coll_gpu_neighbours_t sort(int **arrays, int size, int blocks, const int *ranks,
                                      bool crossed)
{
    int *order = take(arrays, blocks), *starts = take(arrays, size + 1);

    for (int rank = 0; rank < size; ++rank) {
        starts[rank + 1] = starts[rank];
        for (int i = 0; i < blocks; ++i) {
            if (rank == ranks[i ^ crossed]) {
                order[starts[rank + 1]++] = i ^ crossed;
            }
        }
    }
    return (mca_coll_gpu_neighbours_t){blocks, ranks, order, starts};
}

mca_coll_gpu_neighbourhood_t *mca_coll_gpu_neighbourhood_new(ompi_communicator_t *comm)
{
    const int size = ompi_comm_size(comm) <= MCA_COLL_GPU_MAX_RANKS ? ompi_comm_size(comm) : 0;
    int in = 0, out = 0;

    count_neighbours(comm, &in, &out);

    /* The ranks of both sides, three orders with their starts, the zeros, and room for weights. */
    mca_coll_gpu_neighbourhood_t *all =
        calloc(1, sizeof(*all) + (3 * in + 5 * out + 3 * (size + 1)) * sizeof(int));

    if (NULL == all) {
        mca_coll_gpu_help("call failed", "a neighbourhood collective", ompi_comm_rank(comm),
                          ompi_process_info.nodename, "out of host memory");
        ompi_mpi_abort(comm, MPI_ERR_NO_MEM);
        abort();
    }
    int *arrays = all->arrays, *sources = take(&arrays, in), *destinations = take(&arrays, out);

    list_neighbours(comm, in, sources, out, destinations, take(&arrays, in + out));
    all->sources = sort(&arrays, size, in, sources, false);
    all->destinations[MCA_COLL_GPU_BLOCKING] =
        sort(&arrays, size, out, destinations, OMPI_COMM_IS_CART(comm));
    all->destinations[MCA_COLL_GPU_NONBLOCKING] = all->destinations[MCA_COLL_GPU_PERSISTENT] =
        sort(&arrays, size, out, destinations, OMPI_COMM_IS_CART(comm) && OMPI_MAJOR_VERSION >= 6);
    all->all_destinations = (mca_coll_gpu_neighbours_t){
        0 != out, NULL, take(&arrays, out), all->destinations[MCA_COLL_GPU_BLOCKING].starts};
    return all;
}
