/*
 * Open MPI calls a collective through a table in the communicator, which holds a function and the
 * module that owns it. These read and write that table for any collective, given its offsets.
 */
#ifndef MCA_COLL_GPU_BASE_ENTRY_POINTS_H
#define MCA_COLL_GPU_BASE_ENTRY_POINTS_H

#include "base/compat.h"

#include <string.h>

typedef void (*mca_coll_gpu_function_t)(void);

typedef struct {
    const char *name;                 /* Open MPI's, such as "iallreduce"; NULL if there is none */
    mca_coll_gpu_function_t function; /* ours */
    size_t function_at, module_at;    /* in a communicator's table */
    size_t offered_at;                /* in a module, from which Open MPI 4 and 5 fill the table */
} mca_coll_gpu_entry_point_t;

/* The conditional expression makes the compiler check the function's type. */
#define MCA_COLL_GPU_ENTRY_POINT(name, function)                                                   \
    {                                                                                              \
#        name,                                                                                     \
            (mca_coll_gpu_function_t) (1 ? (function)                                              \
                                         : ((mca_coll_base_module_t *) NULL)->coll_##name),        \
            offsetof(mca_coll_base_comm_coll_t, coll_##name),                                      \
            offsetof(mca_coll_base_comm_coll_t, coll_##name##_module),                             \
            offsetof(mca_coll_base_module_t, coll_##name)                                          \
    }

/* What a table holds for one entry point. */
typedef struct {
    mca_coll_gpu_function_t function;
    mca_coll_base_module_t *module;
} mca_coll_gpu_handler_t;

static inline mca_coll_gpu_handler_t mca_coll_gpu_handler(const mca_coll_base_comm_coll_t *table,
                                                          const mca_coll_gpu_entry_point_t *entry)
{
    mca_coll_gpu_handler_t handler;

    memcpy(&handler.function, (const char *) table + entry->function_at, sizeof(handler.function));
    memcpy(&handler.module, (const char *) table + entry->module_at, sizeof(handler.module));
    return handler;
}

static inline void mca_coll_gpu_set_handler(mca_coll_base_comm_coll_t *table,
                                            const mca_coll_gpu_entry_point_t *entry,
                                            mca_coll_gpu_handler_t handler)
{
    memcpy((char *) table + entry->function_at, &handler.function, sizeof(handler.function));
    memcpy((char *) table + entry->module_at, &handler.module, sizeof(handler.module));
}

/* Whether an enabled module serves an entry point. Before release 6 that can be told even if a
 * later module has taken its place in the table. */
static inline bool mca_coll_gpu_serves(const ompi_communicator_t *comm,
                                       const mca_coll_base_module_t *module,
                                       const mca_coll_gpu_entry_point_t *entry)
{
    mca_coll_gpu_function_t offered;

    memcpy(&offered, (const char *) module + entry->offered_at, sizeof(offered));
    return MCA_COLL_GPU_MODULES_FILL_TABLE
               ? module == mca_coll_gpu_handler(comm->c_coll, entry).module
               : NULL != offered;
}

/* Makes the module serve an entry point of the communicator, while the module is enabled. */
static inline void mca_coll_gpu_install(ompi_communicator_t *comm, mca_coll_base_module_t *module,
                                        const mca_coll_gpu_entry_point_t *entry)
{
    if (MCA_COLL_GPU_MODULES_FILL_TABLE) {
        mca_coll_gpu_set_handler(comm->c_coll, entry,
                                 (mca_coll_gpu_handler_t){entry->function, module});
    } else {
        memcpy((char *) module + entry->offered_at, &entry->function, sizeof(entry->function));
    }
}

#endif
