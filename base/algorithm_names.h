/* The algorithms as users name them in parameters and rules, and read them in the report. */
#ifndef MCA_COLL_GPU_BASE_ALGORITHM_NAMES_H
#define MCA_COLL_GPU_BASE_ALGORITHM_NAMES_H

/* Users may give an algorithm by its number, so these keep their values. */
typedef enum {
    MCA_COLL_GPU_AUTO,
    MCA_COLL_GPU_ONESHOT,
    MCA_COLL_GPU_DIRECT,
    MCA_COLL_GPU_HOST,
    MCA_COLL_GPU_RING,
    MCA_COLL_GPU_BCAST,
    MCA_COLL_GPU_BELOW, /* the next component; not a value of a parameter */
    MCA_COLL_GPU_ALGORITHMS,
} mca_coll_gpu_algorithm_t;

extern const char *const mca_coll_gpu_algorithm_names[MCA_COLL_GPU_ALGORITHMS];

#endif
