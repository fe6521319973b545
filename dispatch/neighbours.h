/* The neighbours of this rank in a communicator's topology, as each neighbourhood collective sees
 * them. */
#ifndef MCA_COLL_GPU_DISPATCH_NEIGHBOURS_H
#define MCA_COLL_GPU_DISPATCH_NEIGHBOURS_H

#include "call/args.h"

typedef struct {
    mca_coll_gpu_neighbours_t sources;
    mca_coll_gpu_neighbours_t all_destinations; /* of the one block of a gather */

    /* In a periodic dimension of one or two ranks, both neighbours are the same rank. A blocking
     * call then receives from each direction what was sent in the other, as MPI says. Before
     * release 6, Open MPI's requests match those blocks in order instead. We give the result that
     * the same call has on the host. */
    mca_coll_gpu_neighbours_t destinations[MCA_COLL_GPU_FORMS];

    int arrays[];
} mca_coll_gpu_neighbourhood_t;

/* The caller frees it. With no memory for it the job ends, since the other ranks cannot be told. */
mca_coll_gpu_neighbourhood_t *mca_coll_gpu_neighbourhood_new(ompi_communicator_t *comm);

#endif
