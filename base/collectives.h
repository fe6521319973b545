/* The collectives that the component serves, and the forms of a call. */
#ifndef MCA_COLL_GPU_COLLECTIVES_H
#define MCA_COLL_GPU_COLLECTIVES_H

/* Each has all three forms. */
#define MCA_COLL_GPU_EACH_COLLECTIVE(X)                                                            \
    X(ALLREDUCE, allreduce)                                                                        \
    X(ALLGATHERV, allgatherv)                                                                      \
    X(ALLGATHER, allgather)                                                                        \
    X(BROADCAST, bcast)                                                                            \
    X(REDUCE_TO_ROOT, reduce)                                                                      \
    X(REDUCE_SCATTER, reduce_scatter)                                                              \
    X(REDUCE_SCATTER_BLOCK, reduce_scatter_block)

#define MCA_COLL_GPU_ENUMERATOR(NAME, name) MCA_COLL_GPU_##NAME,

typedef enum {
    MCA_COLL_GPU_EACH_COLLECTIVE(MCA_COLL_GPU_ENUMERATOR) MCA_COLL_GPU_REDUCE_LOCAL,
    MCA_COLL_GPU_COLLECTIVES,
} mca_coll_gpu_collective_t;

typedef enum {
    MCA_COLL_GPU_BLOCKING,
    MCA_COLL_GPU_NONBLOCKING,
    MCA_COLL_GPU_PERSISTENT,
    MCA_COLL_GPU_FORMS,
} mca_coll_gpu_form_t;

/* MPI's name for it in lower case, without the prefix. */
static inline const char *mca_coll_gpu_name_of(mca_coll_gpu_collective_t collective,
                                               mca_coll_gpu_form_t form)
{
#define MCA_COLL_GPU_NAMES(NAME, name) {#name, "i" #name, #name "_init"},
    static const char *const names[MCA_COLL_GPU_COLLECTIVES][MCA_COLL_GPU_FORMS] = {
        MCA_COLL_GPU_EACH_COLLECTIVE(MCA_COLL_GPU_NAMES){"reduce_local"}};

    return names[collective][form];
}

#endif
