/* Random datatypes and topologies for exchange.h. */
#include "exchange.h"

static MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype vector(int count, int length, int stride, MPI_Datatype of)
{
    MPI_Datatype type;
    MPI_Type_vector(count, length, stride, of, &type);
    return committed(type);
}

static void make_types(MPI_Datatype types[8])
{
    types[0] = MPI_INT;
    types[1] = vector(3, 2, 5, MPI_INT);
    types[2] = vector(2, 4, 8, MPI_INT);
    types[3] = vector(2, 3, 5, MPI_BYTE);
    types[4] = vector(2, 1, 3, vector(3, 2, 4, MPI_INT));
    MPI_Type_create_subarray(3, (int[]){3, 4, 5}, (int[]){2, 2, 3}, (int[]){1, 1, 1}, MPI_ORDER_C,
                             MPI_INT, &types[5]);
    MPI_Type_create_resized(MPI_INT, 0, 3 * sizeof(int), &types[6]);
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 3}, MPI_INT, &types[7]);
    for (int i = 5; i < 8; i++) {
        MPI_Type_commit(&types[i]);
    }
}

MPI_Datatype any_type(types_t types, random_t *random)
{
    static MPI_Datatype all[8];

    if (types <= INTS) {
        return BYTES == types ? MPI_BYTE : MPI_INT;
    }
    if (NULL == all[0]) {
        make_types(all);
    }
    return all[random_below(random, LENGTH(all) - (ANY_TYPES != types))];
}

static MPI_Comm any_cartesian(random_t *shared)
{
    const int dimensions = 1 + (int) random_below(shared, 3);
    int sizes[3] = {0}, periodic[3];
    MPI_Comm comm;

    MPI_Dims_create(job.ranks, dimensions, sizes);
    for (int i = 0; i < dimensions; i++) {
        periodic[i] = !random_one_in(shared, 3);
    }
    MPI_Cart_create(job.comm, dimensions, sizes, periodic, 0, &comm);
    return comm;
}

/* Each pair of ranks has up to two edges each way. */
static int edges_between(uint64_t seed, int from, int to, bool symmetric)
{
    random_t random =
        random_stream(seed, symmetric && from > to ? to * MAX_RANKS + from : from * MAX_RANKS + to);
    return (int) random_below(&random, 4) % 3;
}

/* A rank's list does not rise, and keeps the edges of a pair apart. */
static int list_edges(uint64_t seed, int rank, bool outgoing, bool symmetric, int *list)
{
    int count = 0;

    for (int i = 0; i < 2 * job.ranks; i++) {
        const int other = (rank + 2 * job.ranks - i) % job.ranks;

        if (edges_between(seed, outgoing ? rank : other, outgoing ? other : rank, symmetric)
            > i / job.ranks) {
            list[count++] = other;
        }
    }
    return count;
}

MPI_Comm any_topology(random_t *shared)
{
    const uint64_t seed = random_next(shared), kind = random_below(shared, 3);
    int ends[job.ranks], edges[2 * job.ranks * job.ranks], sources[2 * job.ranks],
        weights[2 * job.ranks];
    MPI_Comm comm;

    if (0 == kind) {
        return any_cartesian(shared);
    }
    if (1 == kind) {
        for (int rank = 0, count = 0; rank < job.ranks; rank++) {
            ends[rank] = count += list_edges(seed, rank, true, true, edges + count);
        }
        MPI_Graph_create(job.comm, job.ranks, ends, edges, 0, &comm);
        return comm;
    }
    memset(weights, 0, sizeof(weights));
    MPI_Dist_graph_create_adjacent(job.comm, list_edges(seed, job.rank, false, false, sources),
                                   sources, weights, list_edges(seed, job.rank, true, false, edges),
                                   edges, weights, MPI_INFO_NULL, 0, &comm);
    return comm;
}
