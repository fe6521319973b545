/* What a test can tell the mock of libucp, and what it can learn of the calls made to it. */
#ifndef UNIT_MOCK_UCP_H
#define UNIT_MOCK_UCP_H

#include <stdint.h>

typedef struct {
    uint64_t types;     /* of a context that has the plain configuration */
    uint64_t mpi_types; /* of one whose configuration was read with the prefix "MPI" */
    const char *fails;  /* the name of a function, or NULL */
    int starts;         /* calls of ucp_init_version */
    int open;           /* configurations and contexts */
} mock_ucp_t;

#endif
