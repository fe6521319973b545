/* Calls a collective in any of MPI's three forms. The tools and the tests share this. */
#ifndef COLL_GPU_FORMS_H
#define COLL_GPU_FORMS_H

#include <mpi.h>

#include <mpi-ext.h>

#if OMPI_MAJOR_VERSION < 5
#    include <dlfcn.h>

/* A benchmark that was built with 4.1 also runs on 5, which has only the standard's names. */
static inline void *either_symbol(const char *extension, const char *standard)
{
    void *found = dlsym(RTLD_DEFAULT, extension);

    return NULL != found ? found : dlsym(RTLD_DEFAULT, standard);
}

#    define PERSISTENT_NAME(Name)                                                                  \
        ((__typeof__(&MPIX_##Name##_init)) either_symbol("MPIX_" #Name "_init",                    \
                                                         "MPI_" #Name "_init"))
#else
#    define PERSISTENT_NAME(Name) MPI_##Name##_init
#endif

typedef enum {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORMS
} form_t;

/* Returns MPI's status. A persistent *request is created if it is MPI_REQUEST_NULL, and started. */
#define START_IN_FORM(form, request, Name, Iname, ...)                                             \
    (BLOCKING == (form) ? MPI_##Name(__VA_ARGS__)                                                  \
     : NONBLOCKING == (form)                                                                       \
         ? MPI_##Iname(__VA_ARGS__, request)                                                       \
         : start_created(MPI_REQUEST_NULL != *(request)                                            \
                             ? MPI_SUCCESS                                                         \
                             : PERSISTENT_NAME(Name)(__VA_ARGS__, MPI_INFO_NULL, request),         \
                         request))

static inline int start_created(int status, MPI_Request *request)
{
    return MPI_SUCCESS == status ? MPI_Start(request) : status;
}

static inline void free_persistent(MPI_Request *request)
{
    if (MPI_REQUEST_NULL != *request) {
        MPI_Request_free(request);
    }
}

#endif
