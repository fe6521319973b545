/* Open MPI's op.h includes a header of this name, which Debian does not install. It is found only
 * where the real one is missing, and has the one macro that op.h uses. */
#ifndef MCA_COLL_GPU_FINT_2_INT_H
#define MCA_COLL_GPU_FINT_2_INT_H

#define OMPI_INT_2_FINT(value) ((MPI_Fint) (value))

#endif
