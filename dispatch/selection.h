/*
 * Checks that Open MPI has selected the component where it must have: on all ranks or on none, and
 * above every component that would be handed device buffers in its place.
 */
#ifndef MCA_COLL_GPU_DISPATCH_SELECTION_H
#define MCA_COLL_GPU_DISPATCH_SELECTION_H

#include "base/compat.h"

void mca_coll_gpu_selection_register(const mca_base_component_t *component);

/* Publishes whether this process takes part, and how. */
void mca_coll_gpu_selection_publish(void);

/* Each process compares that with the next process of its job, and ends the job if they differ. */
void mca_coll_gpu_selection_check_job(void);

/* The same for a new communicator that joins several jobs. For any other it does nothing. */
void mca_coll_gpu_selection_check_joined(ompi_communicator_t *comm);

/* Once MPI_COMM_WORLD has its modules: warns if another component has taken a collective of ours.
 */
void mca_coll_gpu_selection_check_priority(void);

#endif
