/* How the tools name their release. */
#ifndef COLL_GPU_TOOLS_VERSION_H
#define COLL_GPU_TOOLS_VERSION_H

#include "base/version.h"
#include "device/vendor.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Two steps, so that the arguments are expanded before they are quoted. */
#define QUOTE_DOTTED(major, minor, patch) #major "." #minor "." #patch
#define DOTTED(major, minor, patch) QUOTE_DOTTED(major, minor, patch)

#define COLL_GPU_VERSION                                                                           \
    DOTTED(MCA_COLL_GPU_VERSION_MAJOR, MCA_COLL_GPU_VERSION_MINOR, MCA_COLL_GPU_VERSION_PATCH)

/* Call it first in main(): --version has to work without mpirun and without a GPU. */
static inline void exit_if_asked_for_version(const char *tool, int argc, char **argv)
{
    if (argc < 2 || 0 != strcmp(argv[1], "--version")) {
        return;
    }
    printf("%s (coll/gpu) " COLL_GPU_VERSION "\nbuilt for " MCA_COLL_GPU_RUNTIME_NAME, tool);
#ifdef OPEN_MPI
    printf(" and Open MPI %d.%d.%d", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
#endif
    printf("\n");
    exit(EXIT_SUCCESS);
}

#endif
