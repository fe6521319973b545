/* Open MPI's headers, and everything in which its releases differ. */
#ifndef MCA_COLL_GPU_COMPAT_H
#define MCA_COLL_GPU_COMPAT_H

#include "ompi_config.h"

#include "mpi.h"
#include "ompi/communicator/communicator.h"
#include "ompi/constants.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/datatype/ompi_datatype_internal.h"
#include "ompi/errhandler/errcode-internal.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/op/op.h"

#include <stdio.h>

/*
 * The runtime. Data that some release lacks is weak, so that the component loads there too, and can
 * say why it declines.
 */

#if OMPI_MAJOR_VERSION < 5
#    include "ompi/mca/rte/rte.h"
#    include "opal/mca/pmix/pmix.h"
#    include "opal/threads/mutex.h"
#    pragma weak opal_pmix
#    pragma weak opal_value_t_class
#    pragma weak orte_process_info
#    define MCA_COLL_GPU_PMIX_GLOBAL OPAL_PMIX_GLOBAL
#    define MCA_COLL_GPU_BASE_VERSION MCA_COLL_BASE_VERSION_2_0_0
typedef mca_coll_base_component_2_0_0_t mca_coll_gpu_base_component_t;
#else
#    include "ompi/runtime/ompi_rte.h"
#    include "opal/mca/pmix/pmix-internal.h"
#    include "opal/mca/threads/mutex.h"
#    define MCA_COLL_GPU_PMIX_GLOBAL PMIX_GLOBAL
#    if OMPI_MAJOR_VERSION < 6
#        define MCA_COLL_GPU_BASE_VERSION MCA_COLL_BASE_VERSION_2_4_0
#    else
#        define MCA_COLL_GPU_BASE_VERSION MCA_COLL_BASE_VERSION_3_0_0
#    endif
typedef mca_coll_base_component_t mca_coll_gpu_base_component_t;
#endif

/* Has the launcher remove a directory when this process ends, however it ends. */
static inline void mca_coll_gpu_remove_at_exit(char *directory)
{
#if OMPI_MAJOR_VERSION < 5
    if (NULL != opal_pmix.register_cleanup) {
        opal_pmix.register_cleanup(directory, true, false, false);
    }
#else
    opal_pmix_register_cleanup(directory, true, false, false);
#endif
}

/* Whether PMIx has been started, as it has in a job but not in ompi_info. */
static inline bool mca_coll_gpu_has_launcher(void)
{
#if OMPI_MAJOR_VERSION < 5
    return NULL != opal_pmix.initialized && 0 != opal_pmix.initialized();
#else
    return 0 != PMIx_Initialized();
#endif
}

/* From release 6, a program can promise that it passes no device memory to a communicator. */
static inline bool mca_coll_gpu_asserts_host_buffers(const ompi_communicator_t *comm)
{
#ifdef OMPI_COMM_ASSERT_NO_ACCEL_BUF
    return OMPI_COMM_CHECK_ASSERT_NO_ACCEL_BUF(comm);
#else
    (void) comm;
    return false;
#endif
}

/* Open MPI's 16-bit floating-point type, or NULL. */
static inline const ompi_datatype_t *mca_coll_gpu_short_float(void)
{
#if defined(OMPI_DATATYPE_MPI_SHORT_FLOAT) && defined(HAVE_OPAL_SHORT_FLOAT_T)
    return ompi_datatype_basicDatatypes[OMPI_DATATYPE_MPI_SHORT_FLOAT];
#else
    return NULL;
#endif
}

/* Counts and arrays of them, of which an absent one is 0. From release 6 a module writes its entry
 * points into the communicator's table; before, Open MPI copies them from the module. */

#if OMPI_MAJOR_VERSION < 6

typedef int mca_coll_gpu_count_t, mca_coll_gpu_displacement_t;
typedef const int *mca_coll_gpu_counts_t, *mca_coll_gpu_displacements_t;
typedef const MPI_Aint *mca_coll_gpu_wide_displacements_t; /* of MPI_Neighbor_alltoallw */

#    define MCA_COLL_GPU_COUNT_IN(counts, index) ((size_t) (counts)[index])
#    define MCA_COLL_GPU_DISPLACEMENT_IN(displacements, index) ((displacements)[index])
#    define MCA_COLL_GPU_COUNTS_OF(array) (array)
#    define MCA_COLL_GPU_DISPLACEMENTS_OF(array) (array)
#    define MCA_COLL_GPU_MODULES_FILL_TABLE false

#else

typedef size_t mca_coll_gpu_count_t;
typedef ptrdiff_t mca_coll_gpu_displacement_t;
typedef ompi_count_array_t mca_coll_gpu_counts_t;
typedef ompi_disp_array_t mca_coll_gpu_displacements_t, mca_coll_gpu_wide_displacements_t;

#    define MCA_COLL_GPU_COUNT_IN ompi_count_array_get
#    define MCA_COLL_GPU_DISPLACEMENT_IN ompi_disp_array_get
#    define MCA_COLL_GPU_COUNTS_OF ompi_count_array_create_c
#    define MCA_COLL_GPU_DISPLACEMENTS_OF ompi_disp_array_create_c
#    define MCA_COLL_GPU_MODULES_FILL_TABLE true

#endif

/* With `wide`, the array is really one of wide displacements. */
static inline ptrdiff_t mca_coll_gpu_displacement(mca_coll_gpu_displacements_t displacements,
                                                  bool wide, int index)
{
    return wide ? MCA_COLL_GPU_DISPLACEMENT_IN((mca_coll_gpu_wide_displacements_t) displacements,
                                               index)
                : MCA_COLL_GPU_DISPLACEMENT_IN(displacements, index);
}

/* Writes a name for a communicator, which its ranks share and none of their other ones has. */
static inline void mca_coll_gpu_context_name(ompi_communicator_t *comm, char *name, size_t size)
{
#if OMPI_MAJOR_VERSION < 5
    snprintf(name, size, "%u", ompi_comm_get_cid(comm));
#else
    snprintf(name, size, "%s", ompi_comm_print_cid(comm));
#endif
}

#ifndef MCA_BASE_COMPONENT_INIT
#    define MCA_BASE_COMPONENT_INIT(project, framework, name)
#endif

#endif
